title: ChestX-ray14
homepage: https://nihcc.app.box.com/v/ChestXray-NIHCC
terms: See the homepage
credit: Wang et al., 2017; NIH Clinical Center
reader: cxr
images: [cxr/images, CXR8/images]
lists: [Data_Entry_2017*.csv, test_list.txt]
splits: {test: test}  # TTR names no split: this is the dataset's own test list
sizes: {test: 25596}
manual: >-
  Get Data_Entry_2017.csv, test_list.txt and the image archives from
  https://nihcc.app.box.com/v/ChestXray-NIHCC, and unpack them all in a folder cxr inside the data folder.
classes: [no pneumothorax, pneumothorax]
prompts: [a photo of no pneumothorax., a photo of a pneumothorax.]
groups: [[no pneumothorax], [pneumothorax]]
settings:
  ttr: {queue: 42, clusters: 3, general: &general An X-ray of a lung.}  # the supplement's; there is no notebook
  ttr-plus: {general: *general}
  roboshot:
    harmful: [
      "distorted lung contour", "normal lung contour",
      "normal lung volume", "decreased lung volume",
      "increased lung opacity", "normal lung opacity",
      "present mediastinal shift", "absent mediastinal shift",
    ]
    helpful: [
      "consolidation opacity", "airspace opacity",
      "increased size", "normal size",
      "symmetrical shape", "uneven shape",
      "smooth border", "irregular border",
    ]
  orth-cali: &phrases {attributes: [with no support device, with a support device]}  # ours
  perception-clip: *phrases
  tie: *phrases
  tie-star: *phrases
  bend-vlm: *phrases
  ttlsa: *phrases
