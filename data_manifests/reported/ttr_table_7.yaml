# Supplement to "Think Twice" (ICCV 2025). It names the architecture but not the weights, so no report
# shows these numbers beside a run. "accuracy" is its "Avg".
paper: TTR supplement
table: Table 7
kind: paper
backbone: ViT-B-32/unstated
rows:
  - {dataset: waterbirds, method: clip, worst_group: 43.68, accuracy: 69.85, gap: 26.17}
  - {dataset: waterbirds, method: ttr,  worst_group: 61.84, accuracy: 77.88, gap: 16.04}
  - {dataset: celeba,     method: clip, worst_group: 78.89, accuracy: 84.27, gap: 5.38}
  - {dataset: celeba,     method: ttr,  worst_group: 81.11, accuracy: 85.02, gap: 3.91}
  - {dataset: metashift,  method: clip, worst_group: 88.56, accuracy: 89.83, gap: 1.27}
  - {dataset: metashift,  method: ttr,  worst_group: 90.21, accuracy: 91.50, gap: 1.29}
  - {dataset: urbancars,  method: clip, worst_group: 16.80, accuracy: 51.70, gap: 34.90}
  - {dataset: urbancars,  method: ttr,  worst_group: 22.80, accuracy: 56.90, gap: 34.10}
