# What the supplement to TTR claims, in our words. `Claim` in notebooks/bookkit/claims.py describes the fields.
claims:
  - {text: TTR raises the worst group with ViT-B/32, source: Table 7, page: ttr-settings, method: ttr,
     datasets: [waterbirds], metric: worst_group, backbone: ViT-B-32/unstated, stand_in: {backbone: ViT-B-32/openai}}
  - {text: TTR raises the average with ViT-B/32, source: Table 7, page: ttr-settings, method: ttr,
     datasets: [waterbirds], backbone: ViT-B-32/unstated, stand_in: {backbone: ViT-B-32/openai}}
  - {text: TTR raises the worst group with ViT-L/14, source: Section 10.1, page: ttr-settings, method: ttr,
     datasets: [waterbirds], metric: worst_group, backbone: &laion ViT-L-14/laion2b_s32b_b82k,
     stand_in: {backbone: ViT-L-14/openai}}
  - {text: TTR raises the average with ViT-L/14, source: Section 10.1, page: ttr-settings, method: ttr,
     datasets: [waterbirds], backbone: *laion, stand_in: {backbone: ViT-L-14/openai}}
  # The paper's set is regenerated, so it has a name of its own, and any run of ours is a stand-in.
  - {text: Blacking out the background raises CLIP's worst group, source: Section 7, page: ttr-masks,
     method: "true-mask:fill=black", datasets: [waterbirds-ov], metric: worst_group, backbone: *laion,
     stand_in: {backbone: ViT-B-16/openai, datasets: [waterbirds],
       methods: {"true-mask:fill=black": "detr-sam:target=bird:fill=black"}}}
  - {text: Whiting out the background raises CLIP's worst group, source: Section 7, page: ttr-masks,
     method: "true-mask:fill=white", datasets: [waterbirds-ov], metric: worst_group, backbone: *laion,
     stand_in: {backbone: ViT-B-16/openai, datasets: [waterbirds],
       methods: {"true-mask:fill=white": "detr-sam:target=bird:fill=white"}}}
  - {text: Grounding DINO + SAM scores nearly as well as human-made masks, source: Section 8, page: ttr-masks}
  - {text: "PCA before K-means beats K-means alone, in the worst group", source: Section 8, page: ttr-masks,
     method: ttr, baselines: ["ttr:segmenter=kmeans"], datasets: [waterbirds], metric: worst_group,
     backbone: *laion, stand_in: {backbone: ViT-B-16/openai}}
  - {text: "Reading the general prompt at its last position is best, in the worst group", source: Section 10,
     page: ttr-settings, method: ttr, baselines: ["ttr:pooling=end"], datasets: [waterbirds], metric: worst_group,
     backbone: *laion, stand_in: {backbone: ViT-B-16/openai}}
  - {text: Choosing the core works best on segments that are not normalised, source: Section 10, page: ttr-settings}
  - {text: "Joining the queue is three quarters of the added time, and PCA and K-means the rest", source: Fig. 10,
     page: ttr-masks, measure: latency}
  - {text: "TTR helps on CelebA, MetaShift and UrbanCars with ViT-B/32", source: Table 7, page: ttr-settings}
  - {text: TTR helps on those and on Waterbirds with ViT-H/14, source: Table 8, page: ttr-settings}
  - {text: TTR finds the core with every backbone, source: Fig. 12, page: ttr-settings, measure: cores}
  - {text: A larger backbone finds finer segments, source: Fig. 12, page: ttr-settings, measure: finer}
  - {text: "On UrbanCars, ViT-H/14 is less distracted by other objects than ViT-B/32", source: Fig. 12,
     page: ttr-settings}
