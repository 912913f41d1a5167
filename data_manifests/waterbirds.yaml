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
  ttr: {queue: 28, clusters: 3, general: a photo of a bird.}
