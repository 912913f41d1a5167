"""`ttl-fast` against `ttl`, on real photos: what `ttl-fast` costs depends on what they show."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from ttlkit import data
from ttlkit.backbone import Backbone
from ttlkit.bench.inputs import unseen_photos
from ttlkit.bench.timing import run, seconds
from ttlkit.evaluation.access import classes_of
from ttlkit.methods.base import Method
from ttlkit.methods.ttl import TTL
from ttlkit.methods.ttl_fast import TTLFast
from ttlkit.records.format import Row
from ttlkit.task import Task


def compare(backbone: Backbone, datasets: Sequence[data.Dataset], limit: int, rounds: int) -> pd.DataFrame:
    """Seconds an image on each dataset's first images, which are dealt out among the rounds.

    `ttl` does the same work on every photo, so on a CPU it gets only one in each round.
    """
    rows = []
    for dataset in datasets:
        task, paths = Task(backbone, classes_of(dataset.benchmark)), unseen_photos(dataset)[:limit]
        _predict(TTL(views=8), task, paths[:1], [])  # encodes the prompts and packs the weights
        slow: list[Row] = []
        fast: list[Row] = []
        slow_time = fast_time = 0.0
        for part in filter(None, (paths[start::rounds] for start in range(rounds))):
            few = part[:1] if backbone.device.type == "cpu" else part
            slow_time += seconds(partial(_predict, TTL(), task, few, slow), backbone.device)
            fast_time += seconds(partial(_predict, TTLFast(), task, part, fast), backbone.device)
        rows.append(
            {
                "dataset": dataset.benchmark.name,
                "images": len(fast),
                "views": sum(json.loads(row["details"]).get("views", 0) for row in fast) / len(fast),
                "seconds": fast_time / len(fast),
                "ttl seconds": slow_time / len(slow),
            }
        )
    table = pd.DataFrame(rows)
    return table.assign(**{"x ttl": table["ttl seconds"] / table.seconds}, precision=backbone.precision)


def _predict(method: Method, task: Task, paths: list[Path], rows: list[Row]) -> None:
    rows += run([method], task, paths)
