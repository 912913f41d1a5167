"""Renew the numbers behind TTL's Figures 1b and 7: python scripts/record_features.py VIEW_CACHE

It needs ttlkit[umap] and the images of the book's records. VIEW_CACHE is the `--cache` of the run that made
those. With it this takes about a minute; an image that it lacks has its 64 views encoded again.
"""

import argparse

import ttlkit
from bookkit import cells, features

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", metavar="VIEW_CACHE")
    cache = parser.parse_args().cache
    records = ttlkit.evaluate("ttl", cells.TTL_DATASETS, limit=300, scale="published")
    table = features.measure(records, cache)
    table.to_csv(features.STORED, index=False, float_format="%.5g", lineterminator="\n")
