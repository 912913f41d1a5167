# What the text of TTL's paper claims, in our words. notebooks/claims.ipynb reads this file.
# `source` is the place in the paper, and `see` is the table or figure of the book that has the evidence.

lists:
  - &cross [flowers102, dtd, pets, ucf101, caltech101, aircraft, eurosat, cars, food101, sun397]
  - &all [imagenet, imagenet-a, imagenet-v2, imagenet-r, imagenet-sketch,
    flowers102, dtd, pets, ucf101, caltech101, aircraft, eurosat, cars, food101, sun397]

# Each says that `method` is more accurate than `baseline`. It is tested on those of `datasets` that have records.
compared:
  - {text: TTL beats CLIP on ImageNet, source: Table 1, see: ttl-table-1, method: ttl, baseline: clip, datasets: [imagenet]}
  - {text: TTL beats TPT on ImageNet, source: Table 1, see: ttl-table-1, method: ttl, baseline: tpt, datasets: [imagenet]}
  - {text: TTL beats CALIP on ImageNet, source: Table 1, see: ttl-table-1, method: ttl, baseline: calip, datasets: [imagenet]}
  - {text: TTL beats CLIP across datasets, source: Table 2, see: ttl-table-2, method: ttl, baseline: clip, datasets: *cross}
  - {text: TTL beats TPT across datasets, source: Table 2, see: ttl-table-2, method: ttl, baseline: tpt, datasets: *cross}
  - {text: TTL beats CALIP across datasets, source: Table 2, see: ttl-table-2, method: ttl, baseline: calip, datasets: *cross}
  - {text: TTL beats an ensemble of prompts across datasets, source: Table 2, see: ttl-table-2,
     method: ttl, baseline: ensemble, datasets: *cross}
  - {text: TTL beats untrained PromptAlign across datasets, source: Table 2, see: ttl-figure-4,
     method: ttl, baseline: promptalign, datasets: *cross}
  - {text: Giving surer views more weight helps TTL, source: Table 3, see: ttl-table-3,
     method: ttl, baseline: "ttl:weighted=false", datasets: *cross}
  - {text: Giving surer views more weight helps TPT, source: Table 3, see: ttl-table-3,
     method: "tpt:weighted=true", baseline: tpt, datasets: *cross}
  - {text: Adapting on all views beats the surest eighth on Flowers102, source: Fig. 1a, see: ttl-figure-1a,
     method: ttl, baseline: "ttl:octile=1", datasets: [flowers102]}
  - {text: TPT beats CLIP, source: Fig. 4, see: ttl-figure-4, method: tpt, baseline: clip, datasets: *all}
  - {text: TTL beats visual prompts, source: Fig. 4, see: ttl-figure-4, method: ttl, baseline: visual-prompt, datasets: *all}
  - {text: TTL beats multi-modal prompts, source: Fig. 4, see: ttl-figure-4,
     method: ttl, baseline: multimodal-prompt, datasets: *all}
  - {text: CLIP beats untrained visual prompts, source: Fig. 4, see: ttl-figure-4,
     method: clip, baseline: visual-prompt, datasets: *all}
  - {text: CLIP beats untrained multi-modal prompts, source: Fig. 4, see: ttl-figure-4,
     method: clip, baseline: multimodal-prompt, datasets: *all}
  # The paper's Figure 5 is on ImageNet-A alone. The dagger tells the reader that ours is on other datasets.
  - {text: Adapting the text encoder beats TPT †, source: Fig. 5a, see: ttl-figure-4,
     method: text-lora, baseline: tpt, datasets: *all}
  - {text: Adapting the image encoder beats adapting the text encoder †, source: Fig. 5a, see: ttl-figure-4,
     method: ttl, baseline: text-lora, datasets: *all}
  - {text: Adapting attention's keys as well as its queries and values helps †, source: Fig. 5b, see: ttl-figure-5b,
     method: "ttl:projections=qkv", baseline: ttl, datasets: *all}
  - {text: Keeping all views beats keeping the surest tenth, source: Fig. 6a, see: ttl-figure-6a,
     method: ttl, baseline: "ttl:rho=0.1", datasets: *cross}
  - {text: 64 views beat 8, source: Fig. 6b, see: ttl-figure-6b, method: ttl, baseline: "ttl:views=8", datasets: *cross}
  - {text: Three steps of TTL beat one, source: Fig. 6c, see: ttl-figure-6c, method: "ttl:steps=3", baseline: ttl, datasets: *cross}
  - {text: One step of TPT beats three, source: Fig. 6c, see: ttl-figure-6c, method: tpt, baseline: "tpt:steps=3", datasets: *cross}
  - {text: "With three steps each, TTL beats TPT", source: Fig. 6c, see: ttl-figure-6c,
     method: "ttl:steps=3", baseline: "tpt:steps=3", datasets: *cross}

# These are not about a gain in accuracy. A chapter examines each, and its assertions guard what is `found`.
examined:
  - {text: A view of which CLIP is sure can still be wrong, source: Fig. 1a, see: ttl-figure-1a,
     found: "True, though sure views are right far more often than unsure ones"}
  - {text: TTL moves embeddings towards those of CLIP's training images, source: Fig. 1b, see: ttl-figure-1b,
     found: "We see no common direction, but we had to use ImageNet in place of the training images"}
  - {text: TTL's embeddings separate the classes better than TPT's, source: Fig. 7, see: ttl-figure-7,
     found: "Mostly not: TTL forms clusters of its own answers, right or wrong"}

untested:
  - text: TTL beats CLIP and every rival on ImageNet-A, V2, R and Sketch, and weighting the views helps there
    source: Table 1 and Section 5
    why: We lack these datasets
  - {text: TTL is the best method on six of ten datasets, source: Table 2, why: We have four of the ten}
  - text: TTL beats CoOp and CoCoOp across datasets, but they beat it on ImageNet
    source: Tables 1 and 2
    why: Those methods need ImageNet's training images
  - text: PromptAlign beats CLIP if its prompts are trained first
    source: Table 2
    why: That needs ImageNet's training images
  - {text: TTL's embeddings are better than PromptAlign's, source: Figs. 1b and 7, why: ttlkit does not record PromptAlign's}
  - {text: More than 64 views add little, source: Fig. 6b, why: We ran at most 64}
  - {text: The adapters draw the model's attention to the object, source: Section 3.2, why: Its text gives no measure of this}
