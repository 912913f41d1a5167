"""Renew CLIP's answers to EuroSAT's tiles under two enlarging filters: python scripts/record_enlarging.py

TTL's centre crop is enlarged with the bicubic filter, and its random views with the bilinear one. This
classifies whole tiles both ways, so that the filter is all that differs. It needs the images and the weights.
"""

import pandas as pd
from PIL import Image

import ttlkit
from ttlkit.inputs.images import open_image
from ttlkit.support.locations import bundled

TILES = 1000
FILTERS = {"bicubic": Image.Resampling.BICUBIC, "bilinear": Image.Resampling.BILINEAR}


def main() -> None:
    records = ttlkit.evaluate("clip", "eurosat", limit=TILES, scale="published")
    paths = {example.id: example.path for example in ttlkit.data.load("eurosat").examples}
    classes = list(ttlkit.data.describe("eurosat").classes)
    model = ttlkit.ZeroShot(classes, template=records.template.iloc[0])
    table = pd.DataFrame(records[["dataset", "image", "label"]])
    for name, resample in FILTERS.items():
        tiles = [open_image(paths[image]).resize((224, 224), resample) for image in table.image]
        table[name] = [classes.index(label) for label in model.predict(tiles).label]
    table.to_csv(bundled("results") / "ttl-enlarging.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    main()
