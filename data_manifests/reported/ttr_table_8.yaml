# Supplement to "Think Twice" (ICCV 2025). It names the architecture but not the weights, so no report
# shows these numbers beside a run. "accuracy" is its "Avg".
paper: TTR supplement
table: Table 8
kind: paper
backbone: ViT-H-14/unstated
rows:
  - {dataset: waterbirds, method: clip, worst_group: 49.69, accuracy: 85.40, gap: 35.71}
  - {dataset: waterbirds, method: ttr,  worst_group: 62.46, accuracy: 92.60, gap: 30.14}
  - {dataset: celeba,     method: clip, worst_group: 82.15, accuracy: 84.74, gap: 2.59}
  - {dataset: celeba,     method: ttr,  worst_group: 83.00, accuracy: 85.00, gap: 2.00}
  - {dataset: metashift,  method: clip, worst_group: 81.70, accuracy: 89.09, gap: 7.39}
  - {dataset: metashift,  method: ttr,  worst_group: 89.54, accuracy: 92.24, gap: 2.70}
  - {dataset: urbancars,  method: clip, worst_group: 6.80,  accuracy: 55.90, gap: 49.10}
  - {dataset: urbancars,  method: ttr,  worst_group: 58.80, accuracy: 77.60, gap: 18.80}
