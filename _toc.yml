format: jb-book
root: book/index
chapters:
  - file: notebooks/own-method
  - file: book/baselines-ttr
