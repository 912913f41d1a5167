# Imam, Gani, Huzaifa and Nandakumar, arXiv 2407.15913: top-1 accuracy under natural distribution shifts.
paper: TTL
table: Table 1
kind: paper
backbone: ViT-B-16/openai
datasets: [imagenet, imagenet-a, imagenet-v2, imagenet-r, imagenet-sketch, shift-average, ood-average]
averages:
  shift-average: [imagenet, imagenet-a, imagenet-v2, imagenet-r, imagenet-sketch]
  ood-average: [imagenet-a, imagenet-v2, imagenet-r, imagenet-sketch]
methods:
  clip:        [67.30, 47.14, 59.90, 71.20, 43.00, 57.71, 55.31]
  ensemble:    [68.50, 48.44, 62.70, 73.50, 45.50, 59.73, 57.53]
  coop:        [72.30, 49.25, 65.70, 71.50, 47.60, 61.27, 58.51]
  cocoop:      [71.40, 50.05, 63.80, 73.10, 46.70, 61.01, 58.41]
  promptalign: [60.02, 45.52, 54.53, 72.84, 37.72, 54.13, 52.65]
  tpt:         [68.90, 54.59, 63.13, 77.05, 47.99, 62.33, 60.69]
  calip:       [66.74, 47.76, 60.76, 73.99, 46.12, 59.07, 57.16]
  ttl:         [70.23, 60.51, 64.55, 77.54, 48.61, 64.29, 62.80]
