"""What the chapters on TTL share: the views that its records describe, and photos set apart from tiles."""

import json

import pandas as pd
from PIL import Image

from bookkit.comparisons import MEAN, gains
from bookkit.scenes import pasted, photo

PHOTOS, TILES = "Photos", "Satellite tiles"


def kind(dataset: str) -> str:
    """Of the paper's datasets only EuroSAT shows land from above, and TTL behaves differently on it."""
    return TILES if dataset == "eurosat" else PHOTOS


def gains_by_kind(records: pd.DataFrame, baseline: str = "clip") -> pd.DataFrame:
    """A row for each kind of image and method: the mean of `gains` over the datasets of that kind."""
    kinds = records.groupby(records.dataset.astype(str).map(kind))
    means = {name: gains(rows, baseline).xs(MEAN, level="dataset") for name, rows in kinds}
    return pd.concat(means, names=["kind"])


def cat_scene() -> Image.Image:
    """A cat's face in the corner of a view of a palace, so that some crops hold it and others miss it."""
    return pasted(photo("chelsea").crop((75, 0, 375, 300)), photo("china"), width=0.27, centre=(0.82, 0.2))


def views_of(records: pd.DataFrame) -> pd.DataFrame:
    """A row for each view of each image in TTL's records, with plain CLIP's `answer` to it and its `entropy`.

    View 0 is the centre crop. The published records describe the views of each dataset's first images only.
    """
    rows = records[(records.method == "ttl") & records.details.str.contains("view_entropies")]
    details = [json.loads(text) for text in rows.details]
    views = rows[["dataset", "image", "label"]].astype({"dataset": str})
    views["answer"] = [each["view_predictions"] for each in details]
    views["entropy"] = [each["view_entropies"] for each in details]
    views = views.explode(["answer", "entropy"], ignore_index=True).astype({"answer": int, "entropy": float})
    return views.assign(
        view=views.groupby(["dataset", "image"]).cumcount(), right=views.answer == views.label
    )
