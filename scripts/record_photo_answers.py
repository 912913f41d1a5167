"""Renew CLIP's stored answers to the views of a free photo.

    PYTHONPATH=notebooks python scripts/record_photo_answers.py

The chapter on weighting draws these views, and so needs no weights. This takes under a minute.
"""

import pandas as pd

import ttlkit
from bookkit.ttl import cat_scene
from ttlkit.entropy import entropy
from ttlkit.inputs.views import random_cut
from ttlkit.support.locations import bundled

CLASSES = ["cat", "dog", "fox", "squirrel", "owl", "rabbit", "lion"]


def main() -> None:
    model, scene = ttlkit.TTL(CLASSES, device="cpu", precision="fp32"), cat_scene()
    logits, seed = model.adapt(scene).view_logits, model.sample(scene).seed
    cuts = [
        (0, 0, *scene.size, False),
        *(random_cut(scene.size, seed, view) for view in range(1, len(logits))),
    ]
    table = pd.DataFrame(cuts, columns=["left", "top", "right", "bottom", "flipped"])
    table["answer"] = [CLASSES[best] for best in logits.argmax(-1)]
    table["entropy"] = entropy(logits).tolist()
    path = bundled("results") / "photo-views.csv"
    table.to_csv(path, index_label="view", float_format="%.3f", lineterminator="\n")


if __name__ == "__main__":
    main()
