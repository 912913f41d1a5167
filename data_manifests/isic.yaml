title: ISIC
homepage: https://github.com/Wuyxin/DISC
terms: Those of the ISIC 2018 challenge
credit: Codella et al., 2019; trap sets by Bissoto, Valle and Avila, 2020
reader: isic
images: [isic/ISIC2018_Task1-2_Training_Input, ISIC/isic/ISIC2018_Task1-2_Training_Input]
lists: ["trap-sets/isic_annotated_{split}1.csv"]
splits: {test: test, validation: test, train: train}
sizes: {test: 618}
downloads:
  - file: isic.zip
    gives: images
    into: isic
    url: https://drive.usercontent.google.com/download?id=1Os34EapIAJM34DrwZMw2rRRJij3HAUDV&export=download&confirm=t
    keep: isic
template: A photo of {}.
classes: [benign melanoma, malignant melanoma]
groups: [[benign without patch, benign with patch], [malignant without patch, malignant with patch]]
group_sizes:  # inferred from the accuracies stored in TTR's notebook; no malignant test image has a patch
  test: {benign without patch: 437, benign with patch: 55, malignant without patch: 126}
settings:
  ttr:  # as in the authors' ISIC notebook, which also shows the masked images to BiomedCLIP (see `classifier`)
    general: &general A photo of melanoma.
    queue: 32
    clusters: 3
    sigma: 0.85
    centred: true
    rule: cls
    pooling: end
  ttr-plus: {general: *general}
  tie: &tie {prompts: [There exists no color patch, There exists a color patch]}
  tie-star: *tie
  orth-cali: &phrases {attributes: [with no color patch, with a color patch]}  # ours
  perception-clip: *phrases
  roboshot: *phrases
  bend-vlm: *phrases
  ttlsa: *phrases
