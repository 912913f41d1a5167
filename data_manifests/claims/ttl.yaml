# What the text of TTL's paper claims, in our words. `Claim` in notebooks/bookkit/claims.py describes the fields.
datasets:
  shifts: &shifts [imagenet-a, imagenet-v2, imagenet-r, imagenet-sketch]
  cross: &cross [flowers102, dtd, pets, ucf101, caltech101, aircraft, eurosat, cars, food101, sun397]
  both: &both [imagenet-a, imagenet-v2, imagenet-r, imagenet-sketch,
    flowers102, dtd, pets, ucf101, caltech101, aircraft, eurosat, cars, food101, sun397]
  at_hand: &at_hand {datasets: [imagenet, flowers102, ucf101, caltech101, eurosat]}
  untrained: &untrained {methods: {promptalign: "promptalign:training=caltech101/train"}}
claims:
  - {text: "TTL beats {} on ImageNet's four shifts", source: Table 1, page: ttl-accuracy, method: ttl,
     baselines: [clip, tpt, calip, ensemble, coop, cocoop, promptalign], datasets: *shifts}
  - {text: "TTL beats {} on ImageNet-A", source: Table 1, page: ttl-small-objects, method: ttl,
     datasets: [imagenet-a], stand_in: {datasets: [imagenet-small]}}
  - {text: TTL is the best method on each of the four shifts, source: Table 1, page: ttl-accuracy}
  - {text: "TTL beats {} on ImageNet", source: Table 1, page: ttl-accuracy, method: ttl,
     baselines: [clip, tpt, calip], datasets: [imagenet]}
  - {text: "CoOp, trained on ImageNet, beats {} there", source: Table 1, page: ttl-accuracy, method: coop,
     baselines: [ttl], datasets: [imagenet]}
  - {text: "CoCoOp, trained on ImageNet, beats {} there", source: Table 1, page: ttl-accuracy, method: cocoop,
     baselines: [ttl], datasets: [imagenet]}
  - {text: "TTL beats {} across datasets", source: Table 2, page: ttl-accuracy, method: ttl,
     baselines: [clip, tpt, calip, ensemble, promptalign], datasets: *cross, stand_in: *untrained}
  - {text: "TTL beats {}, trained on ImageNet, across datasets", source: Table 2, page: ttl-accuracy, method: ttl,
     baselines: [coop, cocoop], datasets: *cross}
  - {text: TTL is the best method on six of the ten datasets, source: Table 2, page: ttl-accuracy}
  - {text: "PromptAlign, trained on ImageNet, beats {}", source: Table 2, page: ttl-accuracy,
     method: promptalign-trained, baselines: [clip, tpt], datasets: *cross}
  - {text: "CLIP beats untrained {}", source: Table 2, page: ttl-accuracy, method: clip,
     baselines: [promptalign], datasets: *cross, stand_in: *untrained}
  - {text: Weighting the entropy helps TTL, source: Table 3, page: ttl-weighting, method: ttl,
     baselines: ["ttl:weighted=false"], datasets: *cross}
  - {text: Weighting the entropy also helps on ImageNet's shifts, source: Section 5, page: ttl-weighting,
     method: ttl, baselines: ["ttl:weighted=false"], datasets: *shifts}
  - {text: Weighting the entropy raises TTL's confidence, source: Section 3.2, page: ttl-weighting, method: ttl,
     baselines: ["ttl:weighted=false"], datasets: *both, metric: confidence}
  - {text: Weighting the entropy helps TPT, source: Table 3, page: ttl-weighting, method: "tpt:weighted=true",
     baselines: [tpt], datasets: *cross}
  - {text: A view of low entropy can be wrong, source: Fig. 1a, page: ttl-weighting, measure: sure_views}
  - {text: Adapting on all views beats the surest eighth, source: Fig. 1a, page: ttl-weighting, method: ttl,
     baselines: ["ttl:octile=1"], datasets: [flowers102]}
  - {text: Tuning the text prompt beats CLIP, source: Fig. 4, page: ttl-what-to-adapt, method: tpt, datasets: *both}
  - {text: TTL beats visual prompts, source: Fig. 4, page: ttl-what-to-adapt, method: ttl,
     baselines: [visual-prompt], datasets: *both}
  - {text: TTL beats multi-modal prompts, source: Fig. 4, page: ttl-what-to-adapt, method: ttl,
     baselines: [multimodal-prompt], datasets: *both}
  - {text: CLIP beats untrained visual prompts, source: Fig. 4, page: ttl-what-to-adapt, method: clip,
     baselines: [visual-prompt], datasets: *both}
  - {text: CLIP beats untrained multi-modal prompts, source: Fig. 4, page: ttl-what-to-adapt, method: clip,
     baselines: [multimodal-prompt], datasets: *both}
  - {text: LoRA on the text beats tuning its prompt, source: Fig. 5a, page: ttl-what-to-adapt, method: text-lora,
     baselines: [tpt], datasets: [imagenet-a], stand_in: *at_hand}
  - {text: LoRA on the text beats visual prompts, source: Fig. 5a, page: ttl-what-to-adapt, method: text-lora,
     baselines: [visual-prompt], datasets: [imagenet-a], stand_in: *at_hand}
  - {text: LoRA on the image beats LoRA on the text, source: Fig. 5a, page: ttl-what-to-adapt, method: ttl,
     baselines: [text-lora], datasets: [imagenet-a], stand_in: *at_hand}
  - {text: "Adapting Q, K and V beats Q and V", source: Fig. 5b, page: ttl-what-to-adapt,
     method: "ttl:projections=qkv", baselines: [ttl], datasets: [imagenet-a], stand_in: *at_hand}
  - {text: Keeping all views beats keeping a tenth, source: Fig. 6a, page: ttl-compute, method: ttl,
     baselines: ["ttl:rho=0.1"], datasets: *cross}
  - {text: 64 views beat 8, source: Fig. 6b, page: ttl-compute, method: ttl,
     baselines: ["ttl:views=8"], datasets: *cross}
  - {text: More than 64 views add little, source: Fig. 6b, page: ttl-compute}
  - {text: Three steps of TTL beat one, source: Fig. 6c, page: ttl-compute, method: "ttl:steps=3",
     baselines: [ttl], datasets: *cross}
  - {text: One step of TPT beats three, source: Fig. 6c, page: ttl-compute, method: tpt,
     baselines: ["tpt:steps=3"], datasets: *cross}
  - {text: "With three steps each, TTL beats TPT", source: Fig. 6c, page: ttl-compute, method: "ttl:steps=3",
     baselines: ["tpt:steps=3"], datasets: *cross}
  - {text: TTL tunes under 0.1% of the model, source: Fig. 2c, page: ttl-compute, measure: parameter_share}
  - {text: "Text prompts tune 2K parameters, and multi-modal prompts 1.18M", source: Fig. 8a, page: ttl-compute,
     measure: prompt_parameters}
  - {text: TTL tunes 36K parameters, source: Fig. 8a, page: ttl-compute, measure: parameters}
  - {text: TTL takes no longer than TPT, source: Fig. 8b, page: ttl-compute, measure: one_step}
  - {text: TTL is faster than TPT as steps grow, source: Fig. 8b, page: ttl-compute, measure: three_steps}
  - {text: TTL moves test embeddings towards those of CLIP's training data, source: Fig. 1b, page: ttl-features,
     measure: alignment}
  - {text: TTL aligns test embeddings better than PromptAlign does, source: Fig. 1b, page: ttl-features}
  - {text: "TTL's embeddings separate the classes better than TPT's", source: Fig. 7, page: ttl-features,
     measure: separation}
  - {text: "TTL's embeddings separate the classes better than PromptAlign's", source: Fig. 7, page: ttl-features}
  - {text: The adapters draw the model's attention to the object, source: Section 3.2}
