# Imam, Gani, Huzaifa and Nandakumar, arXiv 2407.15913: top-1 accuracy with and without weighted entropy.
paper: TTL
table: Table 3
kind: paper
backbone: ViT-B-16/openai
datasets: [flowers102, dtd, pets, ucf101, caltech101, aircraft, eurosat, cars, food101, sun397, average]
averages:
  average: [flowers102, dtd, pets, ucf101, caltech101, aircraft, eurosat, cars, food101, sun397]
methods:
  clip:               [67.94, 44.10, 85.71, 63.37, 90.29, 24.70, 40.64, 66.58, 85.05, 61.88, 63.03]
  tpt:                [69.31, 46.23, 86.49, 66.44, 92.49, 24.90, 37.15, 66.50, 86.93, 63.48, 63.99]
  tpt:weighted=true:  [69.56, 46.69, 88.58, 69.18, 93.55, 23.14, 41.96, 66.37, 84.92, 64.96, 64.89]
  ttl:weighted=false: [68.78, 45.57, 88.91, 68.09, 94.04, 24.72, 42.07, 66.75, 83.65, 62.59, 64.52]
  ttl:                [70.48, 46.69, 88.72, 69.20, 93.63, 23.82, 42.02, 67.96, 85.05, 66.32, 65.39]
differences:  # to CLIP, as printed in brackets beside each cell, with the sign of its arrow
  tpt:                [1.37, 2.13, 0.78, 3.07, 2.20,  0.20, -3.49, -0.08,  1.88, 1.60, 0.96]
  tpt:weighted=true:  [1.62, 2.59, 2.87, 5.81, 3.26, -1.56,  1.32, -0.21, -0.13, 3.08, 1.86]
  ttl:weighted=false: [0.84, 1.47, 3.20, 4.72, 3.75, -0.88,  1.43,  0.17, -1.40, 0.71, 1.40]
  ttl:                [2.54, 2.59, 3.01, 5.83, 3.34, -1.78,  1.38,  1.38,  0.00, 4.44, 2.36]
