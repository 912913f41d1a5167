title: UrbanCars
homepage: https://github.com/facebookresearch/Whac-A-Mole
terms: CC BY-NC 4.0, and those of Stanford Cars, Places and LVIS
credit: Li et al., 2023
reader: urbancars
images:
  - urbancars/bg-0.5_co_occur_obj-0.5/{split}
  - bg-0.5_co_occur_obj-0.5/{split}
splits: {test: test, validation: val}
sizes: {test: 1000}
manual: >-
  UrbanCars has no archive. Generate it with create_urbancars.sh from
  https://github.com/facebookresearch/Whac-A-Mole, and move the urbancars folder that it makes into the
  data folder.
classes: [urban car, country car]
prompts: [a photo of an urban car, a photo of a country car]  # the notebook has no full stops
groups: [[urban car in town, urban car in the country], [country car in town, country car in the country]]
group_sizes:
  test:
    urban car in town: 250
    urban car in the country: 250
    country car in town: 250
    country car in the country: 250
settings:
  ttr: {queue: 50, clusters: 3, sigma: 0.75, general: &general a photo of a car.}  # as in the authors' notebook
  ttr-plus: {general: *general}
  orth-cali: &phrases {attributes: [with an urban background, with a country background]}  # ours
  perception-clip: *phrases
  roboshot: *phrases
  tie: *phrases
  tie-star: *phrases
  bend-vlm: *phrases
  ttlsa: *phrases
