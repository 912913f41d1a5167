"""Store the masks that the book draws on its free pictures.

    PYTHONPATH=notebooks python scripts/record_photo_masks.py

Each picture is clustered alone, in fp32. It needs ttlkit[detectors,notebooks], and takes about a minute once
the weights are downloaded.
"""

from pathlib import Path

import pandas as pd

import ttlkit
from bookkit.outlines import pictures
from ttlkit.evaluation.specs import parse_method
from ttlkit.methods.base import Scores
from ttlkit.sample import Batch

OUT = Path(__file__).resolve().parent.parent / "results" / "photo-masks.csv"
BACKBONES = ["ViT-B-32/openai", "ViT-B-16/openai", "ViT-L-14/openai"]
DETECTORS = ["detr", "detr-sam"]  # their masks do not depend on the backbone, so they run once, on the bird


def main() -> None:
    rows = []
    for backbone in BACKBONES:
        model = ttlkit.ZeroShot(list(pictures()), backbone=backbone, device="cpu", precision="fp32")
        for subject, picture in pictures().items():
            batch = Batch([model.sample(picture)])
            methods = {"ttr": f"ttr:general=a photo of a {subject}."}
            if (backbone, subject) == (BACKBONES[0], "bird"):
                methods |= {name: f"{name}:target=bird:threshold=0" for name in DETECTORS}
            for name, spec in methods.items():
                scores = parse_method(spec).scores(batch, model.task)
                assert isinstance(scores, Scores)  # and not bare logits, which hold no mask
                (details,) = scores.details
                rows.append([subject, "" if name in DETECTORS else backbone, name, details["mask"]])
    table = pd.DataFrame(rows, columns=["picture", "backbone", "method", "mask"])
    table.to_csv(OUT, index=False, lineterminator="\n")


if __name__ == "__main__":
    main()
