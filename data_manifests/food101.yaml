title: Food101
homepage: https://data.vision.ee.ethz.ch/cvl/datasets_extra/food-101/
terms: Foodspotting images; scientific fair use
credit: Bossard, Guillaumin and Van Gool, 2014; split by Zhou et al., 2022
reader: coop
images: [food-101/images, Food101/images]
lists: [split_zhou_Food101.json]
splits: {test: test, validation: val, train: train}
sizes: {test: 30300}
downloads:
  - file: split_zhou_Food101.json
    gives: list
    into: food-101
    url: https://drive.usercontent.google.com/download?id=1QK0tGi096I0Ba6kggatX1ee6dJFIcEJl&export=download&confirm=t
    mirror: https://raw.githubusercontent.com/Razaimam45/TTL-Test-Time-Low-Rank-Adaptation/HEAD/data/data_splits/split_zhou_Food101.json
    unpack: false
  - file: food-101.tar.gz
    gives: images
    into: .
    url: http://data.vision.ee.ethz.ch/cvl/food-101.tar.gz
    checksum: sha256:d97d15e438b7f4498f96086a4f7e2fa42a32f2712e87d3295441b2b6314053a4
# In the split's order: cheese_plate is 16 and cheesecake 17. TPT's and TTL's code swap the two.
classes: [
  apple_pie, baby_back_ribs, baklava, beef_carpaccio, beef_tartare, beet_salad, beignets, bibimbap,
  bread_pudding, breakfast_burrito, bruschetta, caesar_salad, cannoli, caprese_salad, carrot_cake, ceviche,
  cheese_plate, cheesecake, chicken_curry, chicken_quesadilla, chicken_wings, chocolate_cake,
  chocolate_mousse, churros, clam_chowder, club_sandwich, crab_cakes, creme_brulee, croque_madame,
  cup_cakes, deviled_eggs, donuts, dumplings, edamame, eggs_benedict, escargots, falafel, filet_mignon,
  fish_and_chips, foie_gras, french_fries, french_onion_soup, french_toast, fried_calamari, fried_rice,
  frozen_yogurt, garlic_bread, gnocchi, greek_salad, grilled_cheese_sandwich, grilled_salmon, guacamole,
  gyoza, hamburger, hot_and_sour_soup, hot_dog, huevos_rancheros, hummus, ice_cream, lasagna,
  lobster_bisque, lobster_roll_sandwich, macaroni_and_cheese, macarons, miso_soup, mussels, nachos,
  omelette, onion_rings, oysters, pad_thai, paella, pancakes, panna_cotta, peking_duck, pho, pizza,
  pork_chop, poutine, prime_rib, pulled_pork_sandwich, ramen, ravioli, red_velvet_cake, risotto, samosa,
  sashimi, scallops, seaweed_salad, shrimp_and_grits, spaghetti_bolognese, spaghetti_carbonara,
  spring_rolls, steak, strawberry_shortcake, sushi, tacos, takoyaki, tiramisu, tuna_tartare, waffles,
]
settings:
  tda: {alpha: 1, beta: 1}
