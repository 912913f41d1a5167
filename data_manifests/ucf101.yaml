title: UCF101
homepage: https://www.crcv.ucf.edu/data/UCF101.php
terms: Third-party video frames; see the homepage
credit: Soomro, Zamir and Shah, 2012; frames and split by Zhou et al., 2022
reader: coop
images: [ucf101/UCF-101-midframes, UCF101]
lists: [split_zhou_UCF101.json]
splits: {test: test, validation: val, train: train}
sizes: {test: 3783, validation: 1898, train: 7639}
fingerprint: f87140e45d60b9890183669bb94d642146b82a4c5dfa3907c480d8f1c44cc7c3
downloads:
  - file: split_zhou_UCF101.json
    gives: list
    into: ucf101
    url: https://drive.usercontent.google.com/download?id=1I0S0q91hJfsV9Gf4xDIjgDq4AqBNJb1y&export=download&confirm=t
    mirror: https://raw.githubusercontent.com/Razaimam45/TTL-Test-Time-Low-Rank-Adaptation/HEAD/data/data_splits/split_zhou_UCF101.json
    unpack: false
  - file: UCF-101-midframes.zip
    gives: images
    into: ucf101
    url: https://drive.usercontent.google.com/download?id=10Jqome3vtUA2keJkNanAiFpgbyC9Hc2O&export=download&confirm=t
classes: [
  Apply_Eye_Makeup, Apply_Lipstick, Archery, Baby_Crawling, Balance_Beam, Band_Marching, Baseball_Pitch,
  Basketball, Basketball_Dunk, Bench_Press, Biking, Billiards, Blow_Dry_Hair, Blowing_Candles,
  Body_Weight_Squats, Bowling, Boxing_Punching_Bag, Boxing_Speed_Bag, Breast_Stroke, Brushing_Teeth,
  Clean_And_Jerk, Cliff_Diving, Cricket_Bowling, Cricket_Shot, Cutting_In_Kitchen, Diving, Drumming,
  Fencing, Field_Hockey_Penalty, Floor_Gymnastics, Frisbee_Catch, Front_Crawl, Golf_Swing, Haircut,
  Hammering, Hammer_Throw, Handstand_Pushups, Handstand_Walking, Head_Massage, High_Jump, Horse_Race,
  Horse_Riding, Hula_Hoop, Ice_Dancing, Javelin_Throw, Juggling_Balls, Jumping_Jack, Jump_Rope, Kayaking,
  Knitting, Long_Jump, Lunges, Military_Parade, Mixing, Mopping_Floor, Nunchucks, Parallel_Bars,
  Pizza_Tossing, Playing_Cello, Playing_Daf, Playing_Dhol, Playing_Flute, Playing_Guitar, Playing_Piano,
  Playing_Sitar, Playing_Tabla, Playing_Violin, Pole_Vault, Pommel_Horse, Pull_Ups, Punch, Push_Ups,
  Rafting, Rock_Climbing_Indoor, Rope_Climbing, Rowing, Salsa_Spin, Shaving_Beard, Shotput, Skate_Boarding,
  Skiing, Skijet, Sky_Diving, Soccer_Juggling, Soccer_Penalty, Still_Rings, Sumo_Wrestling, Surfing, Swing,
  Table_Tennis_Shot, Tai_Chi, Tennis_Swing, Throw_Discus, Trampoline_Jumping, Typing, Uneven_Bars,
  Volleyball_Spiking, Walking_With_Dog, Wall_Pushups, Writing_On_Board, Yo_Yo,
]
settings:
  tda: {alpha: 3, beta: 8, authors_template: "a photo of a person doing {}."}
  transclip: {authors_template: "a photo of a person doing {}."}
  stata: {authors_template: "a photo of a person doing {}."}
