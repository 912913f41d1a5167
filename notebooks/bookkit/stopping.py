"""What `ttl-fast` spends and how often it answers as TTL does, from their records."""

import json
from math import nan

import pandas as pd

from bookkit import costs


def side_by_side(records: pd.DataFrame, method: str = "ttl-fast") -> pd.DataFrame:
    """A row for each image of all three methods: `label`, the answers `clip`, `ttl` and `fast`, `views`."""
    scored = records[records.prediction >= 0].astype({"dataset": str}).set_index(["dataset", "image"])
    clip, ttl, fast = (scored[scored.method == each] for each in ("clip", "ttl", method))
    columns = {
        "label": fast.label,
        "clip": clip.prediction,
        "ttl": ttl.prediction,
        "fast": fast.prediction,
        "views": pd.Series([json.loads(details)["views"] for details in fast.details], fast.index, int),
    }
    return pd.concat(columns, axis=1, join="inner")


def with_other_seed(table: pd.DataFrame, reseeded: pd.DataFrame) -> pd.DataFrame:
    """The rows of `side_by_side` that TTL also scored under another seed, with that answer as `again`."""
    rows = reseeded[reseeded.prediction >= 0].astype({"dataset": str}).set_index(["dataset", "image"])
    return table.join(rows.prediction.rename("again"), how="inner")


def speed_up() -> float:
    """TTL's time over `ttl-fast`'s, with equal weight on the datasets; NaN if it was not timed."""
    times = costs.fast_timings()
    return float(times["ttl seconds"].sum() / times.seconds.sum()) if len(times) else nan
