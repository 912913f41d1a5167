title: ImageNet with small objects
homepage: https://image-net.org
terms: Those of ImageNet, from which it is made
credit: Deng et al., 2009; Russakovsky et al., 2015
shrunk_from: imagenet
# Mountain, cliff, coral reef, geyser, lakeshore, promontory, sandbar, beach, valley and volcano. Their photos
# are the backgrounds, so they are left out of the classes: naming the landscape would not be a mistake.
scenes: [n09193705, n09246464, n09256479, n09288635, n09332890, n09399592, n09421951, n09428293, n09468604,
  n09472597]
splits: {test: test}
sizes: {test: 500}
manual: It is made from the first 500 objects of your copy of ImageNet; run `ttlkit data download imagenet` for more.
classes: classes/imagenet
settings:
  promptalign: {lr: 0.04}
  promptalign-trained: {lr: 0.04}
