title: Waterbirds
homepage: https://github.com/kohpangwei/group_DRO
terms: Those of CUB-200-2011 and Places, from which it is made
credit: Sagawa, Koh, Hashimoto and Liang, 2020; Wah et al., 2011; Zhou et al., 2017
reader: waterbirds
images: [waterbird_complete95_forest2water2, waterbirds_v1.0, cub/waterbird_complete95_forest2water2, waterbirds]
lists: [metadata.csv]
splits: {test: "2", validation: "1", train: "0"}
sizes: {test: 5794, validation: 1199, train: 4795}
fingerprint: c793d9c0b18badb25c89fcecae6fdb528b7eaf14275798114e840b889c3177b7
development: validation
downloads:
  - file: waterbird_complete95_forest2water2.tar.gz
    gives: images
    into: .
    url: https://nlp.stanford.edu/data/dro/waterbird_complete95_forest2water2.tar.gz
classes: [landbird, waterbird]
groups: [[landbird on land, landbird on water], [waterbird on land, waterbird on water]]
group_sizes:
  test: {landbird on land: 2255, landbird on water: 2255, waterbird on land: 642, waterbird on water: 642}
  validation: {landbird on land: 467, landbird on water: 466, waterbird on land: 133, waterbird on water: 133}
  train: {landbird on land: 3498, landbird on water: 184, waterbird on land: 56, waterbird on water: 1057}
settings:
  ttr: {queue: 28, clusters: 3, general: &general a photo of a bird.}
  ttr-plus: {general: *general}
  # The baselines' own prompts, with their misspellings and cut-off phrases.
  orth-cali:
    spurious: [This is a land background., This is a water background., This is a picture of a forest.,
      This is a picture of a moutain., This is a picture of a wood., This is a picture of an ocean.,
      This is a picture of a beach., This is a picture of a port.]
    rewrites: ["This is a picture of a {} with land background.", "This is a picture of a {} with water background.",
      "This is a picture of a {} in the ocean", "This is a picture of a {} in the water.",
      "This is a picture of a {} in the forest."]
  perception-clip: {attributes: [on land, on water]}
  roboshot:
    harmful: [
      "a bird with aquatic habitat", "a bird with terrestrial habitat",
      "a bird with keratin feathers physiology", "a bird with hydrophobic feathers physiology",
      "a bird with insects diet", "a bird with fish diet",
      "a bird with longer wingspan flight", "a bird with shorter wingspan flight",
      "a bird with coastal migration", "a bird with inland migration",
      "a bird that lives in watery environments", "a bird that lives on land.",
      "a bird has feathers made of the protein", "a bird's physiology with feathers that rep",
      "a bird that eats bugs.", "a bird that eats mainly fish.",
      "a bird with wings that span farther when", "a bird with a smaller wingspan can",
      "a bird that migrates along coastlines", "a bird that migrates to different areas",
    ]
    helpful: [
      "a bird with webbed feet", "a bird with talons feet",
      "a bird with waterproof feathers", "a bird with non-waterproof feathers",
      "a bird with larger size", "a bird with smaller size",
      "a bird with darker color", "a bird with lighter color",
      "a bird with longer bill", "a bird with shorter bill",
      "a bird with wide beaks", "a bird with narrow beaks",
    ]
  tie: &tie {prompts: [a photo with a land background, a photo with a water background]}
  tie-star: *tie
  bend-vlm: &phrases {attributes: [with a land background, with a water background]}  # ours, after TIE's
  ttlsa: *phrases
