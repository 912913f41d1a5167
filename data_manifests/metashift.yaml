title: MetaShift
homepage: https://github.com/Wuyxin/DISC
terms: Those of Visual Genome, whose photos it uses
credit: Liang and Zou, 2022; cat and dog subset by Wu, Yuksekgonul, Zhang and Zou, 2023
reader: metashift
images: [metashifts/MetaDatasetCatDog, metashifts/metashifts/MetaDatasetCatDog, MetaDatasetCatDog]
splits: {test: test, train: train}
sizes: {test: 541}
downloads:
  - file: metashifts.zip
    gives: images
    into: metashifts/MetaDatasetCatDog
    url: https://drive.usercontent.google.com/download?id=11ekqHZcYcTRsWoChXPvEje4ShDGKNsnl&export=download&confirm=t
    keep: MetaDatasetCatDog
template: a photo of a {}  # the notebook has no full stop
classes: [cat, dog]
groups: [[cat], [dog]]
group_sizes:
  test: {cat: 235, dog: 306}
settings:
  ttr: {queue: 24, clusters: 3, sigma: 0.71, general: a photo of pet.}  # as in the authors' MetaShift notebook
  ttr-plus: {general: a photo of a pet.}
  orth-cali: &phrases {attributes: [indoors, outdoors]}  # ours
  perception-clip: *phrases
  roboshot: *phrases
  tie: *phrases
  tie-star: *phrases
  bend-vlm: *phrases
  ttlsa: *phrases
