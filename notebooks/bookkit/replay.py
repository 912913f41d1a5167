"""`ttr-plus` on other streams and with other settings, from the looks in its records. No model runs.

An image's looks depend on no other image, so a replay gives what a run on that stream would.
"""

import base64
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ttlkit.data import describe
from ttlkit.evaluation.specs import parse_method
from ttlkit.methods.ttr_plus import TTRPlus
from ttlkit.records import statistics
from ttlkit.segmentation.background_bias import Looks

DRAWS = 8


@dataclass(frozen=True)
class Stream:
    """The proportion of each group, or of each class where there are no groups, and their order."""

    shares: Mapping[str, float] | Mapping[int, float]
    order: Literal["shuffled", "by class", "by class, reversed"] = "shuffled"


@dataclass(frozen=True)
class Replayed:
    """For each group, how often each image was right, and whether CLIP was."""

    ours: list[statistics.Scores]
    clip: list[statistics.Scores]
    weights: list[float]

    @property
    def n(self) -> int:
        return sum(map(len, self.ours))

    def worst(self, clip: bool = False) -> statistics.Estimate:
        return statistics.worst_group(self.clip if clip else self.ours)

    def average(self, clip: bool = False) -> statistics.Estimate:
        return statistics.weighted_accuracy(self.clip if clip else self.ours, self.weights)

    def worst_gain(self) -> statistics.Estimate:
        return statistics.worst_group_difference(self.ours, self.clip)

    def average_gain(self) -> statistics.Estimate:
        return statistics.difference([a - b for a, b in zip(self.ours, self.clip)], self.weights)


def looks_of(rows: pd.DataFrame) -> np.ndarray:
    """[images, looks, classes]."""
    packed = (base64.b64decode(json.loads(details)["looks"]) for details in rows.details)
    return np.array([np.frombuffer(each, "<f2").reshape(4, -1) for each in packed], dtype=float)


def predictions(looks: ArrayLike, method: str = "ttr-plus") -> np.ndarray:
    """The answers to a stream [images, looks, classes], or to several [images, looks, streams, classes]."""
    parsed, state = parse_method(method), dict[str, object]()
    assert isinstance(parsed, TTRPlus)
    return np.array([parsed.decide(Looks(*each), state).argmax(-1) for each in np.asarray(looks)], dtype=int)


def draw(groups: np.ndarray, labels: np.ndarray, stream: Stream, number: int) -> np.ndarray:
    """Row numbers of the longest stream with those proportions. Successive draws take a group in turns."""
    members = [(np.flatnonzero(groups == group), share) for group, share in stream.shares.items()]
    scale = min(len(rows) / share for rows, share in members)
    counted = [(rows, max(1, round(scale * share))) for rows, share in members if len(rows)]
    chosen = [row for rows, count in counted for row in np.roll(rows, -number * count)[:count]]
    rows = np.random.default_rng(number).permutation(np.array(chosen, dtype=int))
    direction = {"shuffled": 0, "by class": 1, "by class, reversed": -1}[stream.order]
    return rows[np.argsort(direction * labels[rows], kind="stable")]


def replay(rows: pd.DataFrame, stream: Stream, method: str = "ttr-plus") -> Replayed:
    """`rows` are one run's records. An image's score is its mean over the `DRAWS` streams that hold it."""
    rows = rows[rows.prediction >= 0]
    looks, labels = looks_of(rows), rows.label.to_numpy()
    groups = rows.group.to_numpy() if (rows.group != "").any() else labels
    orders = np.stack([draw(groups, labels, stream, number) for number in range(DRAWS)], 1)
    right, seen, clip = np.zeros((3, len(rows)))
    if len(orders):
        np.add.at(right, orders, predictions(looks[orders].swapaxes(1, 2), method) == labels[orders])
        np.add.at(seen, orders, 1)
        clip += looks[:, Looks._fields.index("whole")].argmax(-1) == labels
    parts = [(groups == group) & (seen > 0) for group in stream.shares]
    ours = [right[part] / seen[part] for part in parts]
    return Replayed(ours, [clip[part] for part in parts], list(stream.shares.values()))


def waterbirds(split: str = "test") -> Stream:
    """A stream with the group proportions of one of Waterbirds' splits."""
    return Stream(describe("waterbirds").group_sizes[split])
