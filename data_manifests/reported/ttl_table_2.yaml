# Imam, Gani, Huzaifa and Nandakumar, arXiv 2407.15913: top-1 accuracy across datasets.
# null: garbled or missing in the text transcribed. Table 3 repeats the rows of TPT and TTL in full.
# Five cells of Cars are printed in two pieces, such as 67 and .60. Joined, each gives its row's average.
paper: TTL
table: Table 2
kind: paper
backbone: ViT-B-16/openai
datasets: [flowers102, dtd, pets, ucf101, caltech101, aircraft, eurosat, cars, food101, sun397, average]
averages:
  average: [flowers102, dtd, pets, ucf101, caltech101, aircraft, eurosat, cars, food101, sun397]
methods:
  clip:                [67.94, 44.10, 85.71, 63.37, 90.29, 24.70, 40.64, 66.58, 85.05, 61.88, 63.03]
  ensemble:            [67.65, 44.87, 86.20, 64.36, 90.89, 24.40, 47.01, 67.60, 85.35, 64.65, 64.30]
  coop:                [66.08, 42.17, 89.00, 66.04, 91.69, 18.00, 35.36, 63.44, 85.15, 61.54, 61.85]
  cocoop:              [70.88, 44.78, 88.71, 68.42, 92.49, 24.20, 39.23, 65.22, 86.53, 64.65, 64.51]
  promptalign:         [51.60, 27.60, 75.82, 57.31, 87.18,  6.96, 35.57, 58.70, 82.23, 57.84, 54.08]
  promptalign-trained: [70.56, 45.57, 88.96, 69.10, 92.86, 23.70, 34.91, 67.43, 86.85, 67.73, 64.76]
  tpt:                 [69.31, 46.23, 86.49, 66.44, 92.49, 24.90,  null,  null,  null,  null,  null]
  calip:               [67.64, 44.44, 87.82, 64.05, 93.27, 24.12,  null,  null,  null,  null,  null]
  ttl:                 [70.48, 46.69, 88.72, 69.20, 93.63, 23.82,  null,  null,  null,  null,  null]
