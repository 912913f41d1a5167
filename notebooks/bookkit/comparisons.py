"""Each method against a baseline on the same images, with 95% intervals. All numbers are percentages."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

import ttlkit
from ttlkit.records.statistics import difference
from ttlkit.reporting.reported import reported

MEAN = "mean"  # stands in the place of a dataset's name
_GAINS = ["method", "dataset", "n", "accuracy", "baseline", "gain", "low", "high", "paper", "paper_gain"]


def scores(records: pd.DataFrame) -> pd.DataFrame:
    """A row for each dataset and image, a column for each method: 1 if right, 0 if wrong, NaN if not run.

    With several seeds, an image's score is the mean over them, so that seeds never count as more images.
    """
    if records.backbone.nunique() > 1:
        raise ValueError("These records are of several backbones. Compare methods on one at a time.")
    rows = records[records.prediction >= 0].astype({"dataset": str, "method": str})
    rows = rows.assign(right=rows.prediction == rows.label)
    return rows.pivot_table("right", ["dataset", "image"], "method", sort=False)


def gains(records: pd.DataFrame, baseline: str = "clip") -> pd.DataFrame:
    """A row for each method and dataset, and one for the method's `MEAN`, in which datasets count equally.

    `accuracy` and `baseline` are measured on the `n` images that both methods have. `gain` is their
    difference, and its interval runs from `low` to `high`. The interval allows for the choice of images, not
    for the choice of datasets. `paper` and `paper_gain` are the paper's values on the same datasets, if any.
    """
    table, rows = scores(records), []
    printed = reported().query("kind == 'paper' and metric == 'accuracy'")
    printed = printed[printed.backbone.isin(records.backbone.unique())]
    papers = printed.groupby(["method", "dataset"]).value.first()
    for method in table.columns.drop(baseline) if baseline in table else []:
        pairs = dict(list(table[[method, baseline]].dropna().groupby("dataset", sort=False)))
        selections = {dataset: [dataset] for dataset in pairs} | ({MEAN: list(pairs)} if pairs else {})
        for label, datasets in selections.items():
            ours, theirs = (papers.reindex([(m, d) for d in datasets]) for m in (method, baseline))
            paper = ours.mean(skipna=False)
            measured = _compare([pairs[dataset] for dataset in datasets])
            rows.append([method, label, *measured, paper, paper - theirs.mean(skipna=False)])
    return pd.DataFrame(rows, columns=_GAINS).set_index(["method", "dataset"])


def worst_groups(records: pd.DataFrame, baseline: str = "clip") -> pd.DataFrame:
    """A row for each method and backbone, on one dataset with groups, such as Waterbirds.

    `worst` is the accuracy of the group on which the method does worst, and `average` that of the whole test
    set. `gain` is `worst` minus the baseline's on the same images; its interval runs from `low` to `high`.
    """
    columns = {
        "n": "n",
        "worst_group": "worst",
        "worst_group_low": "worst_low",
        "worst_group_high": "worst_high",
        "worst_group_name": "group",
        "test_weighted": "average",
        "worst_group_difference": "gain",
        "worst_group_difference_low": "low",
        "worst_group_difference_high": "high",
        "difference": "average_gain",
        "difference_low": "average_gain_low",
        "difference_high": "average_gain_high",
    }
    table = ttlkit.report(records, baseline).set_index(["method", "backbone"])
    if not table.index.is_unique:
        raise ValueError("A method appears twice on one backbone. Pass one dataset, order and prompt.")
    return table[list(columns)].rename(columns=columns)


def _compare(pairs: Sequence[pd.DataFrame]) -> list[float]:
    """Each frame is one dataset's scores: the method's column, then the baseline's."""
    found = difference([(pair.iloc[:, 0] - pair.iloc[:, 1]).to_numpy() for pair in pairs], [1] * len(pairs))
    accuracy, baseline = 100 * np.mean([pair.mean() for pair in pairs], axis=0)
    return [sum(map(len, pairs)), accuracy, baseline, found.value, found.low, found.high]
