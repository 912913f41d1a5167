title: EuroSAT
homepage: https://github.com/phelber/EuroSAT
terms: MIT; Copernicus Sentinel-2 imagery
credit: Helber, Bischke, Dengel and Borth, 2019; split by Zhou et al., 2022
reader: coop
images: [eurosat/2750, eurosat]
lists: [split_zhou_EuroSAT.json]
splits: {test: test, validation: val, train: train}
sizes: {test: 8100, validation: 5400, train: 13500}
fingerprint: 7d7eb1aef9ec24d86c58d2aa43fa2694d2299dce93c340af8e8cb31ab68a6df0
downloads:
  - file: split_zhou_EuroSAT.json
    gives: list
    into: eurosat
    url: https://drive.usercontent.google.com/download?id=1Ip7yaCWFi0eaOFUGga0lUdVi_DDQth1o&export=download&confirm=t
    mirror: https://raw.githubusercontent.com/Razaimam45/TTL-Test-Time-Low-Rank-Adaptation/HEAD/data/data_splits/split_zhou_EuroSAT.json
    unpack: false
  - file: EuroSAT.zip
    gives: images
    into: eurosat
    url: https://huggingface.co/datasets/torchgeo/eurosat/resolve/c877bcd43f099cd0196738f714544e355477f3fd/EuroSAT.zip
    checksum: md5:c8fa014336c82ac7804f0398fcb19387
classes: [
  Annual Crop Land, Forest, Herbaceous Vegetation Land, Highway or Road, Industrial Buildings,
  Pasture Land, Permanent Crop Land, Residential Buildings, River, Sea or Lake,
]
settings:
  tda: {alpha: 4, beta: 8, authors_template: "a centered satellite photo of {}."}
  transclip: {authors_template: "a centered satellite photo of {}."}
  stata: {authors_template: "a centered satellite photo of {}."}
