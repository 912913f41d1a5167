# Every experiment behind the book, the most informative first. `make records` fills in what is missing.
#
# An experiment runs its `methods` on each of its `datasets`, `backbones` and `seeds`. The other entries are
# options of `ttlkit.evaluate`; without `limit`, the whole test set is scored. Methods in one list share their work.

lists:  # These only name what the experiments below repeat.
  - &four [flowers102, ucf101, caltech101, eurosat]
  - &five [imagenet, flowers102, ucf101, caltech101, eurosat]
  - &three [ViT-B-32/openai, ViT-B-16/openai, ViT-L-14/openai]
  - &shifts [imagenet, imagenet-a, imagenet-v2, imagenet-r, imagenet-sketch]
  - &cross [flowers102, dtd, pets, ucf101, caltech101, aircraft, eurosat, cars, food101, sun397]
  - &laion [ViT-L-14/laion2b_s32b_b82k]

# The book's records hold all of these. Its copy of ImageNet is the first 1,000 validation images, with one
# training image of each class.
published:
  - name: zero-shot
    datasets: *four
    methods: [clip, ensemble, calip]
  - name: zero-shot-imagenet
    datasets: [imagenet]
    methods: [clip, ensemble, calip]
    limit: 1000
  - name: photos-together
    datasets: *four
    methods: &together [clip, consensus, tda, "tda:prompts=authors", "tda:prompts=seven", transclip,
      "transclip:prompts=authors", "transclip:prompts=seven", stata, "stata:prompts=authors", "stata:prompts=seven"]
  - name: photos-together-imagenet
    datasets: [imagenet]
    methods: *together
    limit: 1000
  - name: backbones
    datasets: *four
    backbones: [ViT-B-32/openai, ViT-B-16/openai, ViT-L-14/openai, ViT-B-16-SigLIP/webli]
    methods: [clip, consensus]
    limit: 1000
  - name: ttl-and-rivals
    datasets: *five
    methods: [ttl, ttl-ablations, ttl-fast, "ttl-fast:sure=0.4", "ttl-fast:clear=0.75", "ttl-fast:checks=7", tpt,
      "tpt:weighted=true", zero, mta, view-mean, "view-mean:weighted=true"]
    limit: 1000
  - name: ttr-and-rivals
    datasets: [waterbirds]
    backbones: *three
    methods: [clip, ttr, ttr-plus, "ttr-plus:evidence=core", "ttr-plus:evidence=whole",
      orth-cali, "orth-cali:template=This is a picture of a {}.", perception-clip, roboshot,
      "roboshot:template=a {}", "ttlsa:head=prompts"]
  - name: ttl-whole-sets
    datasets: *four
    methods: [ttl, "ttl:weighted=false", tpt, view-mean]
  - name: ttr-settings
    datasets: [waterbirds]
    backbones: [ViT-B-32/openai]
    methods: ["ttr:fill=black", "ttr:fill=white", "ttr:fill=noise", "ttr:fill=blur", "ttr:rule=mean", "ttr:rule=cls",
      "ttr:rule=cls:pooling=end", "ttr:rule=random", "ttr:rule=centre", "ttr:pooling=end",
      "ttr:general=a photo of the background.", "ttr:queue=1", "ttr:queue=8", "ttr:queue=50", "ttr:clusters=2",
      "ttr:clusters=5", "ttr:segmenter=pca", "ttr:segmenter=kmeans", true-box]
  - name: ttr-fitted-rivals
    datasets: [waterbirds]
    backbones: [ViT-B-32/openai, ViT-B-16/openai]
    methods: [tie, tie-star, bend-vlm, ttlsa]
  - name: masks-and-backgrounds  # The first 1,000 images hold at least 118 of each group.
    datasets: [waterbirds]
    backbones: [ViT-L-14/openai]
    methods: ["detr:target=bird", "detr-sam:target=bird", "detr-sam:target=bird:fill=black",
      "detr-sam:target=bird:fill=white", true-box, "ttr:fill=black", "ttr:fill=white", "ttr:fill=noise", "ttr:fill=blur",
      "ttr:rule=cls", "ttr:rule=mean", "ttr:pooling=end", "ttr:segmenter=pca", "ttr:segmenter=kmeans",
      "ttr:segmenter=tsne", "ttr:segmenter=tsne-kmeans", "ttr:segmenter=umap", "ttr:segmenter=umap-kmeans"]
    limit: 1000
  - name: ttr-slow-segmenters
    datasets: [waterbirds]
    backbones: [ViT-B-32/openai]
    methods: ["ttr:segmenter=tsne", "ttr:segmenter=tsne-kmeans", "ttr:segmenter=umap", "ttr:segmenter=umap-kmeans"]
    limit: 800
  - name: what-to-adapt
    datasets: *four
    methods: ["ttl:steps=2", "ttl:steps=3", "tpt:steps=2", "tpt:steps=3", text-lora, visual-prompt, multimodal-prompt,
      promptalign, tpt-augmix]
    limit: 100
  - name: crops-on-eurosat
    datasets: [eurosat]
    methods: ["ttl:smallest_crop=0.25", "ttl:smallest_crop=0.5", "ttl:smallest_crop=0.9"]
    limit: 1000
  - name: crops-on-photos
    datasets: [imagenet, flowers102, ucf101, caltech101]
    methods: ["ttl:smallest_crop=0.5"]
    limit: 1000
  - name: small-objects
    datasets: [imagenet-small]
    methods: [clip, ttl, ttl-fast, zero, mta, view-mean, "view-mean:weighted=true"]
  - name: ttl-seeds
    datasets: *five
    methods: [ttl]
    seeds: [1, 2]
    limit: 1000
  - name: human-masks  # The book's copy of the Pets photos is a sample of 180.
    datasets: [cats-and-dogs]
    backbones: *three
    methods: [clip, ttr, ttr-plus, true-mask]
    limit: 180
  - name: human-masks-and-sam
    datasets: [cats-and-dogs]
    backbones: [ViT-L-14/openai]
    methods: ["detr-sam:target=cat+dog"]
    limit: 180
  - name: ttr-in-file-order
    datasets: [waterbirds]
    backbones: [ViT-B-32/openai]
    methods: [ttr]
    order: file
  - name: tent
    datasets: [waterbirds]
    backbones: [ViT-B-32/openai]
    methods: [tent]
    limit: 2000
  - name: views-on-waterbirds
    datasets: [waterbirds]
    methods: [ttl, zero, view-mean, tpt]
    limit: 1000
  # Neither paper has a general prompt for TTL's datasets. Ours were fixed before any of them was run.
  - {name: ttr-on-objects, datasets: [imagenet, caltech101], methods: ["ttr:general=a photo of an object."], limit: 1000}
  - {name: ttr-on-flowers, datasets: [flowers102], methods: ["ttr:general=a photo of a flower."], limit: 1000}
  - {name: ttr-on-actions, datasets: [ucf101], methods: ["ttr:general=a photo of a person."], limit: 1000}
  - {name: ttr-on-tiles, datasets: [eurosat], methods: ["ttr:general=a satellite photo of land."], limit: 1000}

# The papers' remaining cells. They need a GPU, the whole datasets with their training splits, and LAION's weights.
not_run:
  - name: ttl-table-1
    datasets: *shifts
    methods: [clip, ensemble, calip, ttl, "ttl:weighted=false", tpt, coop, cocoop, promptalign]
  - name: ttl-tables-2-and-3
    datasets: *cross
    methods: [clip, ensemble, calip, ttl, "ttl:weighted=false", tpt, "tpt:weighted=true", tpt-augmix, coop, cocoop,
      promptalign, promptalign-trained]
  - name: ttl-figure-4
    datasets: [imagenet-a, imagenet-v2, imagenet-r, imagenet-sketch,
      flowers102, dtd, pets, ucf101, caltech101, aircraft, eurosat, cars, food101, sun397]
    methods: [visual-prompt, multimodal-prompt]
  - name: ttl-figure-5
    datasets: [imagenet-a]
    methods: [text-lora, ttl-ablations]
  - name: ttl-figure-6
    datasets: *cross
    methods: [ttl-ablations, "ttl:views=128", "ttl:steps=2", "ttl:steps=3", "tpt:steps=2", "tpt:steps=3"]
  - name: ttr-tables-7-and-8  # The supplement names the architectures but not their weights. These are LAION's.
    datasets: [waterbirds, celeba, metashift, urbancars]
    backbones: [ViT-B-32/laion2b_s34b_b79k, ViT-H-14/laion2b_s32b_b79k]
    methods: [clip, ttr]
  - name: ttr-notebooks
    datasets: [waterbirds, celeba, metashift, urbancars]
    backbones: *laion
    methods: [clip, ttr]
    order: file
  - name: ttr-medical
    datasets: [isic, cxr]
    backbones: *laion
    methods: [clip, "ttr:rule=cls:classifier=hf-hub:microsoft/BiomedCLIP-PubMedBERT_256-vit_base_patch16_224"]
  - name: ttr-background-study
    datasets: [waterbirds]
    backbones: *laion
    methods: [clip, "true-mask:fill=black", "true-mask:fill=white", "gdino:target=bird", "gdino-sam:target=bird",
      "ttr:rule=cls", "ttr:rule=cls:segmenter=kmeans", "ttr:rule=cls:segmenter=pca", "ttr:rule=cls:segmenter=tsne",
      "ttr:rule=cls:segmenter=tsne-kmeans", "ttr:rule=cls:segmenter=umap", "ttr:rule=cls:segmenter=umap-kmeans"]
  # TTR's rivals. UrbanCars has no training split, MetaShift no attribute labels, and ChestX-ray14 neither.
  - {name: rivals-waterbirds, datasets: [waterbirds], backbones: *laion, methods: [perception-clip, tent, tie, tie-star,
      bend-vlm, ttlsa, "orth-cali:template=This is a picture of a {}.", "roboshot:template=a {}"]}
  - {name: rivals-celeba, datasets: [celeba], backbones: *laion, methods: [perception-clip, tent, tie-star, bend-vlm, ttlsa,
      orth-cali, "roboshot:template=person with {}"]}
  - {name: rivals-isic, datasets: [isic], backbones: *laion, methods: [perception-clip, tent, tie-star, bend-vlm, ttlsa,
      orth-cali, roboshot]}
  - {name: rivals-urbancars, datasets: [urbancars], backbones: *laion, methods: [perception-clip, tent, orth-cali, roboshot,
      "tie-star:training=validation", "bend-vlm:training=validation", "ttlsa:training=validation"]}
  - {name: rivals-metashift, datasets: [metashift], backbones: *laion, methods: [perception-clip, tent, orth-cali, roboshot,
      tie-star, "ttlsa:head=prompts"]}
  - {name: rivals-cxr, datasets: [cxr], backbones: *laion, methods: [perception-clip, tent, orth-cali,
      "roboshot:template={}", "ttlsa:head=prompts"]}

# Bulky details are published only for the first images, which the figures read. The first rule that fits counts.
details:
  - {field: view_predictions, images: 300}
  - {field: view_entropies, images: 300}
  - {field: embedding, images: 100}
  - {field: mask, images: 1000, where: "backbone == 'ViT-L-14/openai' and name != 'ttr-plus' and not method.str.contains('fill')"}
  - {field: mask, images: 1000, where: "method == 'ttr' or dataset == 'cats-and-dogs'"}
  - {field: mask, images: 300, where: "method in ['ttr:general=a photo of the background.', 'ttr:rule=mean', 'ttr-plus']"}
  - {field: mask, images: 0}
