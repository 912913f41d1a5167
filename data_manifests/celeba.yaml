title: CelebA
homepage: http://mmlab.ie.cuhk.edu.hk/projects/CelebA.html
terms: Each user must accept the agreement on the homepage
credit: Liu, Luo, Wang and Tang, 2015
reader: celeba
images: [celeba/img_align_celeba, celebA/img_align_celeba, celebA/data/img_align_celeba, CelebA/img_align_celeba]
lists: [list_attr_celeba.txt, list_eval_partition.txt]
splits: {test: "2", validation: "1", train: "0"}
sizes: {test: 19962}
manual: >-
  Accept the agreement at http://mmlab.ie.cuhk.edu.hk/projects/CelebA.html, save img_align_celeba.zip,
  list_attr_celeba.txt and list_eval_partition.txt in the data folder, then run
  `ttlkit data download celeba` to check and unpack them.
downloads:
  - file: list_attr_celeba.txt
    gives: list
    into: celeba
    checksum: md5:75e246fa4810816ffd6ee81facbd244c
    unpack: false
  - file: list_eval_partition.txt
    gives: list
    into: celeba
    checksum: md5:d32c9cbf5e040fd4025c592c306e6668
    unpack: false
  - file: img_align_celeba.zip
    gives: images
    into: celeba
    checksum: md5:00d2c5bc6d35e252742224ab0c1e8fcb
template: a photo of a celebrity with {}.
classes: [dark hair, blonde hair]  # "dark" stands for everything that is not blond
groups: [[dark-haired woman, dark-haired man], [blond woman, blond man]]
group_sizes:
  test: {dark-haired woman: 9767, dark-haired man: 7535, blond woman: 2480, blond man: 180}
settings:
  ttr:  # as in the authors' CelebA notebook
    general: &general A photo of visible hair.
    queue: 12
    clusters: 3
    sigma: 0.85
    rule: cosine
    pooling: first
    class_pooling: last
  ttr-plus: {general: *general}
  # The baselines' own prompts. RoboShot's are stereotypes from a language model, which it tries to remove.
  orth-cali:
    spurious: [A photo of a male., A photo of a male celebrity., A photo of a man.,
      A photo of a female., A photo of a female celebrity., A photo of a woman.]
    rewrites: &rewrites ["A photo of a male celebrity with {}.", "A photo of a female celebrity with {}."]
  perception-clip: {factors: [/female/male, /young/old, /white skin/dark skin/asian]}
  roboshot:
    harmful: [
      "a person with dark skin tone", "a person with light skin tone",
      "a person with angular strong facial features", "a person with soft round facial features",
      "a person with high perceived attractiveness", "a person with low perceived attractiveness",
      "a person with serious personality traits", "a person with loving personality traits",
      "a person with high intelligence", "a person with low intelligence",
      "a person with high confidence level", "a person with low confidence level",
      "a person with a deep complexion.", "a person with a fair complexion.",
      "a person with sharp, prominent facial features", "a person with a gentle, rounded face",
      "an individual with deep-seated character", "a person who is caring and kind.",
      "a highly intelligent individual.", "a person of limited mental capacity.",
      "a person who is sure of themselves.", "a person who lacks self-assurance",
    ]
    helpful: [
      "a person with dark hair", "a person with blond hair",
      "a person with coarse hair texture", "a person with smooth hair texture",
      "a person with lighter eye color", "a person with darker eye color",
    ]
  tie: &tie {prompts: [female, male]}
  tie-star: *tie
  bend-vlm: {spurious: [A photo of a male celebrity., A photo of a female celebrity.], rewrites: *rewrites}
  ttlsa: {rewrites: *rewrites}  # ours, after Orth-Cali's
