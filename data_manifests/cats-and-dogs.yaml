# Not a benchmark of either paper. Its human-made masks show how well TTR finds an object.
title: Oxford-IIIT Pet, as cats and dogs
homepage: https://www.robots.ox.ac.uk/~vgg/data/pets/
terms: CC BY-SA 4.0
credit: Parkhi, Vedaldi, Zisserman and Jawahar, 2012
reader: pet_species
images: [oxford_pets/images, oxford-iiit-pet/images]
lists: [annotations/list.txt]
splits: {test: test}
sizes: {test: 7349}
manual: Unpack images.tar.gz and annotations.tar.gz from its homepage into oxford_pets in the data folder.
classes: [cat, dog]
settings:
  ttr: {general: &general a photo of a pet.}
  ttr-plus: {general: *general}
