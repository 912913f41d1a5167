title: ImageNet-V2
homepage: https://github.com/modestyachts/ImageNetV2
terms: Flickr licences; use as ImageNet
credit: Recht, Roelofs, Schmidt and Shankar, 2019
reader: numbered_folders
images: [imagenetv2/imagenetv2-matched-frequency-format-val, imagenetv2-matched-frequency-format-val]
splits: {test: test}
sizes: {test: 10000}
downloads:
  - file: imagenetv2-matched-frequency.tar.gz
    gives: images
    into: imagenetv2
    url: https://huggingface.co/datasets/vaishaal/ImageNetV2/resolve/main/imagenetv2-matched-frequency.tar.gz
    checksum: sha256:f0c37fdf925916b19ea1323cd9a2208cdb6959ba2c32eef2a7fc393835c9ca7c
classes: classes/imagenet
settings:
  promptalign: {lr: 0.04}
  promptalign-trained: {lr: 0.04}
  tda: {alpha: 1, beta: 8}
