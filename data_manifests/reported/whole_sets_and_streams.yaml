# Top-1 accuracy of TDA, TransCLIP and StatA on whole test sets, each with its authors' prompts.
# The tables of ADAPT (AIM-SKKU/ADAPT on GitHub) repeat these numbers from the three papers.
paper: ADAPT
table: its comparison of methods
kind: paper
backbone: ViT-B-16/openai
datasets: [flowers102, ucf101, caltech101, eurosat]
averages: {}
methods:
  "tda:prompts=authors":       [71.42, 70.66, 94.24, 58.00]
  "transclip:prompts=authors": [76.7,  74.4,  92.7,  65.1]
  "stata:prompts=authors":     [75.2,  73.5,  94.2,  67.3]
