"""Store the masks that the book draws on its free photos: python scripts/record_photo_masks.py

It needs ttlkit[detectors,notebooks,umap], and takes about a minute once the weights are downloaded.
"""

import json
from pathlib import Path

import pandas as pd

import ttlkit
from ttlkit.evaluation.specs import parse_method
from ttlkit.reporting.pictures import photos
from ttlkit.sample import Batch
from ttlkit.segmentation.segmenters import SEGMENTERS

OUT = Path(__file__).resolve().parent.parent / "results" / "photo-masks.csv"
OBJECTS = {"astronaut": "person", "coffee": "cup", "rocket": "rocket"}
BACKBONES = ["ViT-B-32/openai", "ViT-B-16/openai", "ViT-L-14/openai"]
# On the first photo with ViT-B/16 only.
VARIANTS = [
    *(f"ttr:segmenter={name}" for name in SEGMENTERS if name != "pca-kmeans"),
    *(f"ttr:rule={rule}" for rule in ("mean", "random", "centre")),
    "detr",
    "detr-sam",
]


def main() -> None:
    rows = []
    for backbone in BACKBONES:
        model = ttlkit.ZeroShot(list(OBJECTS.values()), backbone=backbone, device="cpu", precision="fp32")
        for number, (image, photo) in enumerate(photos("published").items()):
            batch = Batch([model.sample(photo)])  # each photo is a stream of its own
            more = ["ttr-plus", *(VARIANTS if number == 0 else [])] if "B-16" in backbone else []
            for method in ["ttr", *more]:
                prompt = "general=a photo of a {}." if method.startswith("ttr") else "target={}"
                prompt = prompt.format(OBJECTS[image])
                (details,) = parse_method(f"{method}:{prompt}").scores(batch, model.task).details
                rows.append([image, backbone, method, prompt, json.dumps(details)])
    table = pd.DataFrame(rows, columns=["image", "backbone", "method", "prompt", "details"])
    table.to_csv(OUT, index=False, lineterminator="\n")


if __name__ == "__main__":
    main()
