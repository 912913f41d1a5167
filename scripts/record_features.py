"""Renew the numbers behind TTL's Figures 1b and 7.

    PYTHONPATH=notebooks python scripts/record_features.py FOLDER

It needs ttlkit[umap] and the images. The published records keep too few embeddings, so this runs TTL on 300
images of each dataset, which takes over an hour on a CPU. The run is kept in FOLDER, and resumes from there.
"""

import argparse
from pathlib import Path

import ttlkit
from bookkit import features

DATASETS = ["imagenet", "flowers102", "ucf101", "caltech101", "eurosat"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", metavar="FOLDER", type=Path)
    folder = parser.parse_args().folder
    records = ttlkit.evaluate("ttl", DATASETS, limit=300, out=folder / "records", cache=folder / "views")
    table = features.measure(records, folder / "views")
    table.to_csv(features.STORED, index=False, float_format="%.5g", lineterminator="\n")
