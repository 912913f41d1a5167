title: Flowers102
homepage: https://www.robots.ox.ac.uk/~vgg/data/flowers/102/
terms: See the homepage
credit: Nilsback and Zisserman, 2008; split by Zhou et al., 2022
reader: coop
images: [oxford_flowers/jpg, Flower102/jpg, flower102/jpg]
lists: [split_zhou_OxfordFlowers.json]
splits: {test: test, validation: val, train: train}
sizes: {test: 2463, validation: 1633, train: 4093}
fingerprint: bd93ba7e2fb9040f07775547f391bb55dc0956372d4c0b2c21b7bb279b1af287
downloads:
  - file: split_zhou_OxfordFlowers.json
    gives: list
    into: oxford_flowers
    url: https://drive.usercontent.google.com/download?id=1Pp0sRXzZFZq15zVOzKjKBu4A9i01nozT&export=download&confirm=t
    mirror: https://raw.githubusercontent.com/Razaimam45/TTL-Test-Time-Low-Rank-Adaptation/HEAD/data/data_splits/split_zhou_OxfordFlowers.json
    unpack: false
  - file: 102flowers.tgz
    gives: images
    into: oxford_flowers
    url: https://www.robots.ox.ac.uk/~vgg/data/flowers/102/102flowers.tgz
    checksum: md5:52808999861908f626f3c1f4e79d11fa
classes: [
  pink primrose, hard-leaved pocket orchid, canterbury bells, sweet pea, english marigold, tiger lily,
  moon orchid, bird of paradise, monkshood, globe thistle, snapdragon, colt's foot, king protea,
  spear thistle, yellow iris, globe-flower, purple coneflower, peruvian lily, balloon flower,
  giant white arum lily, fire lily, pincushion flower, fritillary, red ginger, grape hyacinth, corn poppy,
  prince of wales feathers, stemless gentian, artichoke, sweet william, carnation, garden phlox,
  love in the mist, mexican aster, alpine sea holly, ruby-lipped cattleya, cape flower, great masterwort,
  siam tulip, lenten rose, barbeton daisy, daffodil, sword lily, poinsettia, bolero deep blue, wallflower,
  marigold, buttercup, oxeye daisy, common dandelion, petunia, wild pansy, primula, sunflower, pelargonium,
  bishop of llandaff, gaura, geranium, orange dahlia, pink-yellow dahlia, cautleya spicata,
  japanese anemone, black-eyed susan, silverbush, californian poppy, osteospermum, spring crocus,
  bearded iris, windflower, tree poppy, gazania, azalea, water lily, rose, thorn apple, morning glory,
  passion flower, lotus, toad lily, anthurium, frangipani, clematis, hibiscus, columbine, desert-rose,
  tree mallow, magnolia, cyclamen, watercress, canna lily, hippeastrum, bee balm, ball moss, foxglove,
  bougainvillea, camellia, mallow, mexican petunia, bromelia, blanket flower, trumpet creeper,
  blackberry lily,
]
settings:
  tda: {alpha: 1, beta: 5, authors_template: "a photo of a {}, a type of flower."}
  transclip: {authors_template: "a photo of a {}, a type of flower."}
  stata: {authors_template: "a photo of a {}, a type of flower."}
