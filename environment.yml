# conda env create -f environment.yml && conda activate ttlkit && python scripts/tasks.py book --here
# The dependencies are listed once, in pyproject.toml; conda-forge's open_clip lags behind PyPI's.
name: ttlkit
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - -e .[test]
