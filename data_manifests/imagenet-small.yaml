title: ImageNet with small objects
homepage: https://image-net.org
terms: Those of ImageNet, from which it is made
credit: Deng et al., 2009; Russakovsky et al., 2015
shrunk_from: imagenet
splits: {test: test}
sizes: {test: 100}
manual: It is made from the first 100 images of your copy of ImageNet; run `ttlkit data download imagenet` for more.
classes: classes/imagenet
settings:
  promptalign: {lr: 0.04}
  promptalign-trained: {lr: 0.04}
