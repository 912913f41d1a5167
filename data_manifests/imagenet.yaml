title: ImageNet
homepage: https://image-net.org
terms: Non-commercial research and education; each user must accept ImageNet's terms
credit: Deng et al., 2009; Russakovsky et al., 2015
reader: imagenet
images: ["imagenet/images/{split}", "ImageNet/{split}", "imagenet/{split}"]
lists: [ILSVRC2012_devkit_t12.tar.gz]  # needed only while the images are not in class folders
splits: {test: val, train: train}
sizes: {test: 50000, train: 1281167}
manual: >-
  Accept the terms at https://image-net.org, save ILSVRC2012_img_val.tar and ILSVRC2012_devkit_t12.tar.gz
  in the data folder, then run `ttlkit data download imagenet` to check and unpack them.
downloads:
  - file: ILSVRC2012_devkit_t12.tar.gz
    gives: list
    into: imagenet
    checksum: md5:fa75699e90414af021442c21a62c3abf
    unpack: false
  - file: ILSVRC2012_img_val.tar
    gives: images
    into: imagenet/images/val
    checksum: md5:29b22e2961454d5413ddabcf34fc5622
classes: classes/imagenet
settings:
  promptalign: {lr: 0.04}
  promptalign-trained: {lr: 0.04}
  tda: {alpha: 2, beta: 5, authors_template: seven}
  transclip: {authors_template: "a photo of a {}."}
  stata: {authors_template: "a photo of a {}."}
