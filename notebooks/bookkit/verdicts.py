"""Paired gains between two methods, and the one rule that turns a gain into a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from math import isnan, nan
from typing import Any, Literal

import numpy as np
import pandas as pd

from ttlkit.records import statistics
from ttlkit.reporting.reported import reported
from ttlkit.reporting.summary import over_datasets, per_dataset
from ttlkit.reporting.variants import Variant, variants_of
from ttlkit.support.backbone_names import DEFAULT_BACKBONE

Metric = Literal["accuracy", "worst_group", "confidence"]
NOT_RUN = "not run"

RULE = """\
A claim says that one method beats another. We score both on the same images, give each dataset the same
weight, and take the 95% interval of the gain.

| Verdict | The interval |
|---|---|
| **reproduced** | lies above zero. If it also lies below the paper's gain, we add "but smaller" |
| **not reproduced** | lies below zero, or holds zero and lies below the paper's gain |
| **inconclusive** | is any other. We give the smallest gain that this sample could show |
| **on a stand-in** | comes from other data or weights than the paper's, so it neither confirms nor refutes |
| **not run** | does not exist: no image has a record of both methods |

Where we have only some of a table's datasets, the paper's gain is taken from its cells for those same
datasets. If our copy lacks such a cell, or the cells show no gain, our datasets count as a stand-in.
No interval is corrected for the number of comparisons."""


@dataclass(frozen=True)
class Gain:
    """`method` minus `baseline` on the `n` images that both scored, in points, with its 95% interval."""

    method: str
    baseline: str
    value: float = nan
    low: float = nan
    high: float = nan
    n: int = 0
    datasets: tuple[str, ...] = ()
    score: float = nan  # the method's own, in percent, on those images
    paper: float = nan  # the paper's gain on the same datasets and weights

    def __bool__(self) -> bool:
        return not isnan(self.value)

    @property
    def seen(self) -> str:
        if not self:
            return NOT_RUN
        return "ahead" if self.low > 0 else "behind" if self.high < 0 else "no clear difference"


def verdict(gain: Gain, stand_in: bool = False) -> str:
    """`RULE`, for the claim that the gain is positive."""
    if not gain:
        return NOT_RUN
    if stand_in:
        return f"on a stand-in: {gain.seen}"
    if gain.low > 0:
        return "reproduced, but smaller" if gain.high < gain.paper else "reproduced"
    if gain.high < 0 or gain.high < gain.paper:
        return "not reproduced"
    return f"inconclusive: could show gains from {gain.value - gain.low:.1f}"


class Evidence:
    """The records of one chapter. Methods are spelt as in the records' `method` column.

    `features` is a rerun's table from `features.measure`, in place of the book's.
    """

    def __init__(self, records: pd.DataFrame, features: pd.DataFrame | None = None) -> None:
        self.records, self.features = records, features
        variants = sorted(variants_of(records), key=lambda v: v.created) if len(records) else []
        self._runs = {(m, v.dataset, v.backbone): v for v in variants for m in v.spellings if len(v.images)}

    def score(self, method: str, dataset: str, backbone: str = DEFAULT_BACKBONE) -> dict[str, Any] | None:
        """The method's row of `ttlkit.report`, if it was run."""
        run = self._runs.get((method, dataset, backbone))
        return per_dataset([run], method).to_dict("records")[0] if run else None

    def average(self, method: str, datasets: Sequence[str]) -> tuple[statistics.Estimate, int]:
        """Accuracy with equal weight on the datasets, and the count of images; NaN unless all were run."""
        runs = [self._runs.get((method, dataset, DEFAULT_BACKBONE)) for dataset in datasets]
        scores = [run.scores if run else np.empty(0) for run in runs]
        if len(scores) == 1:
            return statistics.accuracy(scores[0]), len(scores[0])
        return statistics.weighted_accuracy(scores, [1] * len(scores)), sum(map(len, scores))

    def gain(
        self,
        method: str,
        baseline: str = "clip",
        datasets: str | Sequence[str] | None = None,
        metric: Metric = "accuracy",
        backbone: str = DEFAULT_BACKBONE,
    ) -> Gain:
        """Pooled over those of `datasets` (all by default) in which the two methods share an image."""
        if datasets is None:
            datasets = sorted({dataset for _, dataset, _ in self._runs})
        names = [datasets] if isinstance(datasets, str) else datasets
        pairs = [pair for name in names if (pair := self._pair(method, baseline, name, backbone))]
        if not pairs:
            return Gain(method, baseline)
        if metric == "confidence":  # pooled as accuracy is, with an image's confidence as its score
            pairs = [[replace(run, correct=run.confidence) for run in pair] for pair in pairs]
        if metric == "worst_group":
            (pair,) = pairs  # worst groups are not pooled
            row = per_dataset(pair, baseline).iloc[1]
            column, used = "worst_group_difference", (row["dataset"],)
        else:
            row = over_datasets([run for pair in pairs for run in pair], baseline).iloc[0]
            column, used = "difference", tuple(row["datasets"].split(", "))
        value, low, high = (float(row[column + end]) for end in ("", "_low", "_high"))
        if isnan(value):  # a group has no image yet
            return Gain(method, baseline)
        score = float(row["accuracy" if metric == "confidence" else metric])
        found = Gain(method, baseline, value, low, high, int(row["n"]), used, score)
        return replace(found, paper=paper_gain(method, baseline, used, metric, backbone))

    def _pair(self, method: str, baseline: str, dataset: str, backbone: str) -> list[Variant]:
        ours, theirs = (self._runs.get((each, dataset, backbone)) for each in (method, baseline))
        if not (ours and theirs) or ours is theirs or not np.isin(ours.images, theirs.images).any():
            return []
        return [ours.on(theirs.images), theirs.on(ours.images)]


def same_images(records: pd.DataFrame, *methods: str) -> pd.DataFrame:
    """Keep the images that all these methods scored. One with no record of a dataset is ignored there."""
    records = records.reset_index(drop=True)
    keep = pd.Series(True, records.index)
    for _, part in records.groupby(["dataset", "backbone"], observed=True):
        for method in methods:
            if len(images := part.image[part.method == method]):
                keep[part.index] &= part.image.isin(images)
    return records[keep]


def paper_value(
    method: str, dataset: str, metric: str = "accuracy", backbone: str = DEFAULT_BACKBONE
) -> float:
    """What the authors report for this very experiment, or NaN."""
    return _paper_values().get((method, dataset, metric, backbone), nan)


def paper_gain(method: str, baseline: str, datasets: Sequence[str], metric: str, backbone: str) -> float:
    """The mean of the paper's differences; NaN if it lacks a cell of any of these datasets."""
    gains = [
        paper_value(method, name, metric, backbone) - paper_value(baseline, name, metric, backbone)
        for name in datasets
    ]
    return float(np.mean(gains))


@cache
def _paper_values() -> dict[tuple[str, str, str, str], float]:
    return reported().set_index(["method", "dataset", "metric", "backbone"])["value"].to_dict()
