title: Caltech101
homepage: https://data.caltech.edu/records/mzrjq-6wc02
terms: CC BY 4.0
credit: Fei-Fei, Fergus and Perona, 2004; split by Zhou et al., 2022
reader: coop
images: [caltech-101/101_ObjectCategories, caltech101/101_ObjectCategories, Caltech101]
lists: [split_zhou_Caltech101.json]
splits: {test: test, validation: val, train: train}
sizes: {test: 2465, validation: 1649, train: 4128}
fingerprint: a14ca594e46a2adb25a2848b450c958604fcaec2ef26b05be2b3bc00584bd904
downloads:
  - file: split_zhou_Caltech101.json
    gives: list
    into: caltech-101
    url: https://drive.usercontent.google.com/download?id=1hyarUivQE36mY6jSomru6Fjd-JzwcCzN&export=download&confirm=t
    mirror: https://raw.githubusercontent.com/Razaimam45/TTL-Test-Time-Low-Rank-Adaptation/HEAD/data/data_splits/split_zhou_Caltech101.json
    unpack: false
  - file: caltech-101.zip
    gives: images
    into: caltech-101
    url: https://data.caltech.edu/records/mzrjq-6wc02/files/caltech-101.zip
    checksum: md5:3138e1922a9193bfa496528edbbc45d0
    inner: caltech-101/101_ObjectCategories.tar.gz
# CoOp leaves out the folders BACKGROUND_Google and Faces_easy, and renames four others.
classes: [
  face, leopard, motorbike, accordion, airplane, anchor, ant, barrel, bass, beaver, binocular, bonsai,
  brain, brontosaurus, buddha, butterfly, camera, cannon, car_side, ceiling_fan, cellphone, chair,
  chandelier, cougar_body, cougar_face, crab, crayfish, crocodile, crocodile_head, cup, dalmatian,
  dollar_bill, dolphin, dragonfly, electric_guitar, elephant, emu, euphonium, ewer, ferry, flamingo,
  flamingo_head, garfield, gerenuk, gramophone, grand_piano, hawksbill, headphone, hedgehog, helicopter,
  ibis, inline_skate, joshua_tree, kangaroo, ketch, lamp, laptop, llama, lobster, lotus, mandolin, mayfly,
  menorah, metronome, minaret, nautilus, octopus, okapi, pagoda, panda, pigeon, pizza, platypus, pyramid,
  revolver, rhino, rooster, saxophone, schooner, scissors, scorpion, sea_horse, snoopy, soccer_ball,
  stapler, starfish, stegosaurus, stop_sign, strawberry, sunflower, tick, trilobite, umbrella, watch,
  water_lilly, wheelchair, wild_cat, windsor_chair, wrench, yin_yang,
]
settings:
  tda: {alpha: 5, beta: 5, authors_template: seven}
  transclip: {authors_template: "a photo of a {}."}
  stata: {authors_template: "a photo of a {}."}
