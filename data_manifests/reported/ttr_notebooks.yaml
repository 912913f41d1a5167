# Outputs stored in the TTR authors' notebooks (GitHub, lu876/TTR). They are not a table of the paper.
paper: TTR
table: authors' notebooks
kind: notebook
backbone: ViT-L-14/laion2b_s32b_b82k
rows:
  - {dataset: waterbirds, method: ttr, worst_group: 74.14, accuracy: 87.21, train_weighted: 93.60,
     note: "read in file order, which is sorted by species"}
  - {dataset: celeba, method: ttr, worst_group: 83.33, accuracy: 86.00, note: read in file order}
  - {dataset: metashift, method: ttr, worst_group: 90.85, accuracy: 91.13}
  - {dataset: urbancars, method: ttr, worst_group: 34.0, accuracy: 56.3}
  - {dataset: isic, method: ttr, worst_group: 64.29, accuracy: 68.61, backbone: ViT-L-14 + BiomedCLIP,
     note: ViT-L-14 makes the clusters; BiomedCLIP picks the segment and classifies}
  - {dataset: waterbirds, method: gdino, worst_group: 66.80, accuracy: 82.22,
     note: "Grounding DINO's crop, on 5,769 of the 5,794 test images"}
  # The background study uses a regenerated set, not the Waterbirds test set.
  - {dataset: waterbirds-ov, method: clip, worst_group: 34.13, note: variant OV}
  - {dataset: waterbirds-core-blk, method: clip, worst_group: 91.39, note: variant Core Blk}
  - {dataset: waterbirds-core-wht, method: clip, worst_group: 90.96, note: variant Core Wht}
