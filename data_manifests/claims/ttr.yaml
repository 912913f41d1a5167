# What the supplement to TTR claims, in our words. notebooks/claims.ipynb reads this file.
# `source` is the place in the supplement, and `see` is the table or figure of the book that has the evidence.

# Each says that `method` beats `baseline` on Waterbirds: in the worst group, unless `average` is true.
# `backbone` is the one that we ran. The supplement uses LAION's ViT-L/14, and names no weights in its Table 7.
compared:
  - {text: TTR raises the worst group with ViT-B/32, source: Table 7, see: ttr-table-7,
     method: ttr, baseline: clip, backbone: ViT-B-32/openai}
  - {text: TTR raises the average with ViT-B/32, source: Table 7, see: ttr-table-7,
     method: ttr, baseline: clip, backbone: ViT-B-32/openai, average: true}
  - {text: TTR raises the worst group with ViT-L/14, source: Section 10.1, see: ttr-worst-group,
     method: ttr, baseline: clip, backbone: ViT-L-14/openai}
  - {text: TTR raises the average with ViT-L/14, source: Section 10.1, see: ttr-worst-group,
     method: ttr, baseline: clip, backbone: ViT-L-14/openai, average: true}
  - {text: PCA before K-means beats K-means alone with ViT-B/32, source: Section 8, see: ttr-segmenters-whole-set,
     method: ttr, baseline: "ttr:segmenter=kmeans", backbone: ViT-B-32/openai}
  - {text: The general prompt is best read at its last position with ViT-B/32, source: Section 10, see: ttr-supplement-rule,
     method: ttr, baseline: "ttr:pooling=end", backbone: ViT-B-32/openai}
  - {text: PCA before K-means beats K-means alone with ViT-L/14, source: Section 8, see: ttr-segmenters,
     method: ttr, baseline: "ttr:segmenter=kmeans", backbone: ViT-L-14/openai}
  - {text: The general prompt is best read at its last position with ViT-L/14, source: Section 10, see: ttr-supplement-rule,
     method: ttr, baseline: "ttr:pooling=end", backbone: ViT-L-14/openai}

# These need data that we lack, or are not about accuracy. A chapter examines each, and its assertions guard what is `found`.
examined:
  - {text: Removing the background raises CLIP's worst group, source: Section 7, see: ttr-background-study,
     found: "True, but by far less with our weights and model-made outlines"}
  - {text: "Joining the queue takes three quarters of TTR's added time", source: Fig. 10, see: ttr-latency,
     found: "On our CPU it takes even more, and the clustering is as cheap as claimed"}
  - {text: "TTR finds the object with every backbone, and a larger one finds it better", source: Fig. 12,
     see: ttr-dice-by-backbone,
     found: "True on Waterbirds, but on photos of pets the largest backbone does worst"}

untested:
  - {text: "TTR helps on CelebA, MetaShift and UrbanCars", source: Tables 7 and 8, why: We lack these datasets}
  - {text: "TTR helps with ViT-H/14, which other objects distract less", source: "Table 8, Fig. 12", why: We lack these weights}
  - {text: Grounding DINO with SAM scores nearly as well as true outlines, source: Section 8, why: We lack Grounding DINO's weights}
  - {text: The object is best chosen among segments that are not normalised, source: Section 10, why: Its text does not say what that means}
