"""What the chapters on TTL share: the paper's tables, the single views, and photos set apart from tiles."""

import json
from collections.abc import Sequence

import pandas as pd
from PIL import Image

from bookkit.comparisons import MEAN, gains, scores
from bookkit.names import name, title
from bookkit.scenes import pasted, photo
from ttlkit.reporting.reported import reported
from ttlkit.support.backbone_names import DEFAULT_BACKBONE
from ttlkit.support.locations import bundled

PHOTOS, TILES, SMALL = "Photos", "Satellite tiles", "Small objects"


def kind(dataset: str) -> str:
    """Crops do harm on EuroSAT's tiles, and help most on our small objects, so both are set apart."""
    return {"eurosat": TILES, "imagenet-small": SMALL}.get(dataset, PHOTOS)


def gains_by_kind(records: pd.DataFrame, baseline: str = "clip") -> pd.DataFrame:
    """A row for each kind of image and method: the mean of `gains` over the datasets of that kind."""
    kinds = records.groupby(records.dataset.astype(str).map(kind))
    means = {each: gains(rows, baseline).xs(MEAN, level="dataset") for each, rows in kinds}
    return pd.concat(means, names=["kind"])


def stored_answers(file: str) -> pd.DataFrame:
    """A file of `results/` with one column of answers for each method, in the shape of records."""
    table = pd.read_csv(bundled("results") / file, encoding="utf-8")
    rows = table.melt(["dataset", "image", "label"], var_name="method", value_name="prediction")
    return rows.assign(backbone=DEFAULT_BACKBONE)


def beside_paper(records: pd.DataFrame, methods: Sequence[str], datasets: Sequence[str]) -> pd.DataFrame:
    """One of the paper's tables as text: our accuracy, the paper's in brackets, and our number of images."""
    right = scores(records[records.dataset.isin(datasets)]).reindex(columns=methods)
    ours = 100 * right.groupby("dataset", sort=False).mean().T
    paper = reported().query("paper == 'TTL'").pivot_table("value", "method", "dataset").reindex_like(ours)
    table = ours.map("{:.1f}".format) + paper.map(" (*{:.1f}*)".format).replace(" (*nan*)", "")
    table = table.mask(ours.isna()).rename(columns=title).assign(Images=right.count())
    return table[table.Images > 0].rename(index=name).rename_axis("Method")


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
