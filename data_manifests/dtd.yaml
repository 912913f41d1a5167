title: DTD
homepage: https://www.robots.ox.ac.uk/~vgg/data/dtd/
terms: See the homepage
credit: Cimpoi et al., 2014; split by Zhou et al., 2022
reader: coop
images: [dtd/images, DTD/images]
lists: [split_zhou_DescribableTextures.json]
splits: {test: test, validation: val, train: train}
sizes: {test: 1692}
downloads:
  - file: split_zhou_DescribableTextures.json
    gives: list
    into: dtd
    url: https://drive.usercontent.google.com/download?id=1u3_QfB467jqHgNXC00UIzbLZRQCg2S7x&export=download&confirm=t
    mirror: https://raw.githubusercontent.com/Razaimam45/TTL-Test-Time-Low-Rank-Adaptation/HEAD/data/data_splits/split_zhou_DescribableTextures.json
    unpack: false
  - file: dtd-r1.0.1.tar.gz
    gives: images
    into: .
    url: https://www.robots.ox.ac.uk/~vgg/data/dtd/download/dtd-r1.0.1.tar.gz
    checksum: md5:fff73e5086ae6bdbea199a49dfb8a4c1
classes: [
  banded, blotchy, braided, bubbly, bumpy, chequered, cobwebbed, cracked, crosshatched, crystalline,
  dotted, fibrous, flecked, freckled, frilly, gauzy, grid, grooved, honeycombed, interlaced, knitted,
  lacelike, lined, marbled, matted, meshed, paisley, perforated, pitted, pleated, polka-dotted, porous,
  potholed, scaly, smeared, spiralled, sprinkled, stained, stratified, striped, studded, swirly, veined,
  waffled, woven, wrinkled, zigzagged,
]
settings:
  tda: {alpha: 2, beta: 3, authors_template: "{} texture."}
  transclip: {authors_template: "{} texture"}
  stata: {authors_template: "{} texture"}
