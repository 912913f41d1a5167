title: ImageNet-Sketch
homepage: https://github.com/HaohanWang/ImageNet-Sketch
terms: Third-party images; see the homepage
credit: Wang, Ge, Lipton and Xing, 2019
reader: wnid_folders
images: [imagenet-sketch/images, imagenet-sketch/sketch, ImageNet-Sketch/sketch, ImageNet-Sketch]
splits: {test: test}
sizes: {test: 50889}
downloads:
  - file: ImageNet-Sketch.zip
    gives: images
    into: imagenet-sketch/images
    url: https://drive.usercontent.google.com/download?id=1Mj0i5HBthqH1p_yeXzsg22gZduvgoNeA&export=download&confirm=t
    checksum: sha256:4d3ce6b82a7c48aabf14aeac105eb533e75707f152cc858f55bfc022031a72ed
    keep: sketch
classes: classes/imagenet
settings:
  promptalign: {lr: 0.04}
  promptalign-trained: {lr: 0.04}
  tda: {alpha: 2.363, beta: 7.45}
