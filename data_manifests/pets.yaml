title: Pets
homepage: https://www.robots.ox.ac.uk/~vgg/data/pets/
terms: CC BY-SA 4.0
credit: Parkhi, Vedaldi, Zisserman and Jawahar, 2012; split by Zhou et al., 2022
reader: coop
images: [oxford_pets/images, OxfordPets/images, OxfordPets]
lists: [split_zhou_OxfordPets.json]
splits: {test: test, validation: val, train: train}
sizes: {test: 3669}
downloads:
  - file: split_zhou_OxfordPets.json
    gives: list
    into: oxford_pets
    url: https://drive.usercontent.google.com/download?id=1501r8Ber4nNKvmlFVQZ8SeUHTcdTTEqs&export=download&confirm=t
    mirror: https://raw.githubusercontent.com/Razaimam45/TTL-Test-Time-Low-Rank-Adaptation/HEAD/data/data_splits/split_zhou_OxfordPets.json
    unpack: false
  - file: images.tar.gz
    gives: images
    into: oxford_pets
    url: https://www.robots.ox.ac.uk/~vgg/data/pets/data/images.tar.gz
    checksum: md5:5c4f3ee8e5d25df40f4fd59a7f44e54c
classes: [
  abyssinian, american_bulldog, american_pit_bull_terrier, basset_hound, beagle, bengal, birman, bombay,
  boxer, british_shorthair, chihuahua, egyptian_mau, english_cocker_spaniel, english_setter,
  german_shorthaired, great_pyrenees, havanese, japanese_chin, keeshond, leonberger, maine_coon,
  miniature_pinscher, newfoundland, persian, pomeranian, pug, ragdoll, russian_blue, saint_bernard,
  samoyed, scottish_terrier, shiba_inu, siamese, sphynx, staffordshire_bull_terrier, wheaten_terrier,
  yorkshire_terrier,
]
settings:
  tda: {alpha: 2, beta: 7, authors_template: "a photo of a {}, a type of pet."}
  transclip: {authors_template: "a photo of a {}, a type of pet."}
  stata: {authors_template: "a photo of a {}, a type of pet."}
