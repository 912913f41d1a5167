"""The odd folders that `scripts/record_odd_folders.py` recorded, and each method's accuracy on them."""

import pandas as pd

from ttlkit.records.statistics import calibration_error, mean_of_strata
from ttlkit.support.backbone_names import DEFAULT_BACKBONE
from ttlkit.support.locations import bundled

_NOT_ANSWERS = ["dataset", "kind", "folder", "photo", "label"]


def read_folders(backbone: str = DEFAULT_BACKBONE) -> pd.DataFrame:
    """A row for each photo of each folder, and a column of answers for each method."""
    suffix = "" if backbone == DEFAULT_BACKBONE else "-" + backbone.replace("/", "-")
    return pd.read_parquet(bundled("results") / f"consensus-folders{suffix}.parquet")


def folder_accuracies(photos: pd.DataFrame) -> pd.DataFrame:
    """By kind, dataset and folder: each method's accuracy in percent on the photos whose class is listed."""
    known = photos[photos.label >= 0]
    methods = [column for column in known.columns.drop(_NOT_ANSWERS) if not column.endswith("confidence")]
    right = 100 * known[methods].eq(known.label, axis=0)
    return right.groupby([known.kind, known.dataset, known.folder], sort=False).mean()


def folder_gains(accuracies: pd.DataFrame, method: str = "consensus") -> pd.DataFrame:
    """By kind and dataset: the mean gain over CLIP, with a 95% interval for the choice of folders."""
    gains, rows = (accuracies[method] - accuracies["clip"]) / 100, {}
    for key, part in gains.groupby(level=["kind", "dataset"], sort=False):
        found = mean_of_strata([part.to_numpy()])
        rows[key] = {"gain": found.value, "low": found.low, "high": found.high}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["kind", "dataset"])


def miscalibration(answers: pd.Series, labels: pd.Series, confidence: pd.Series) -> float:
    """The calibration error in points, for confidences from 0 to 1."""
    return calibration_error((answers == labels).to_numpy(float), confidence.to_numpy(float))
