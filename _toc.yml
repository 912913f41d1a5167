format: jb-book
root: notebooks/index
parts:
  - caption: Start here
    chapters:
      - file: book/install
      - file: notebooks/quick-start
      - file: book/methods
      - file: notebooks/cost
      - file: notebooks/claims
  - caption: Manual
    chapters:
      - file: book/photos
      - file: book/inputs
      - file: book/backbones
      - file: book/datasets
      - file: book/runs
      - file: book/statistics
      - file: notebooks/rerun-one-cell
      - file: notebooks/own-method
      - file: notebooks/speed
  - caption: TTL
    chapters:
      - file: notebooks/how-ttl-works
      - file: notebooks/ttl-accuracy
      - file: notebooks/ttl-crops
      - file: notebooks/ttl-weighting
      - file: notebooks/ttl-what-to-adapt
      - file: notebooks/ttl-fast
      - file: notebooks/ttl-features
  - caption: TTR
    chapters:
      - file: notebooks/how-ttr-works
      - file: notebooks/ttr-accuracy
      - file: notebooks/ttr-masks
      - file: notebooks/ttr-settings
  - caption: Beyond the papers
    chapters:
      - file: notebooks/consensus
      - file: notebooks/ttr-plus
  - caption: Look it up
    chapters:
      - file: book/glossary
      - file: book/reference
      - file: book/records
      - file: book/figures
      - file: book/differences
      - file: book/ttr
      - file: book/baselines-ttl
      - file: book/baselines-ttr
      - file: book/baselines-modern
  - caption: About
    chapters:
      - file: book/citing
      - file: CHANGELOG
