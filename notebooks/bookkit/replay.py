"""`ttr-plus` on other streams and with other settings, from the looks in its records. No model runs.

An image's looks depend on no other image, so a replay gives what a run on that stream would.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ttlkit.evaluation.specs import parse_method
from ttlkit.methods.ttr_plus import TTRPlus
from ttlkit.records.packing import unpack
from ttlkit.segmentation.background_bias import Looks


@dataclass(frozen=True)
class Stream:
    """The proportion of each group, or of each class where there are no groups, and their order."""

    shares: Mapping[str, float] | Mapping[int, float]
    order: Literal["shuffled", "by class", "by class, reversed"] = "shuffled"
    length: float = np.inf  # or fewer, if the images run out; none is used twice


def looks_of(rows: pd.DataFrame) -> np.ndarray:
    """[images, looks, classes]."""
    flat = [unpack(json.loads(details)["looks"]) for details in rows.details]
    return np.array(flat, dtype=float).reshape(len(rows), len(Looks._fields), -1)


def predictions(looks: ArrayLike, method: str = "ttr-plus") -> np.ndarray:
    """The answers to a stream [images, looks, classes], or to several [images, looks, streams, classes]."""
    parsed, state = parse_method(method), dict[str, object]()
    assert isinstance(parsed, TTRPlus)
    return np.array([parsed.decide(Looks(*each), state).argmax(-1) for each in np.asarray(looks)], dtype=int)


def draw(groups: np.ndarray, labels: np.ndarray, stream: Stream, number: int) -> np.ndarray:
    """Row numbers of one such stream. Successive draws take a group in turns."""
    members = [(np.flatnonzero(groups == group), share) for group, share in stream.shares.items() if share]
    scale = min(len(rows) / share for rows, share in members)
    scale = min(scale, stream.length / sum(stream.shares.values()))
    counted = [(rows, max(1, round(scale * share))) for rows, share in members if len(rows)]
    chosen = [row for rows, count in counted for row in np.roll(rows, -number * count)[:count]]
    rows = np.random.default_rng(number).permutation(np.array(chosen, dtype=int))
    direction = {"shuffled": 0, "by class": 1, "by class, reversed": -1}[stream.order]
    return rows[np.argsort(direction * labels[rows], kind="stable")]


def replay(
    rows: pd.DataFrame, streams: Mapping[str, Stream], method: str = "ttr-plus", draws: int = 4
) -> pd.DataFrame:
    """A row for each stream and draw, from one run's records, with the method's and CLIP's percentages.

    `changed` is the share of answers that are not CLIP's.
    """
    rows = rows[rows.prediction >= 0]
    looks, labels = looks_of(rows), rows.label.to_numpy()
    groups = rows.group.to_numpy(str) if (rows.group != "").any() else labels
    clip = looks[:, Looks._fields.index("whole")].argmax(-1)
    orders = {(name, i): draw(groups, labels, streams[name], i) for name, i in product(streams, range(draws))}
    # No answer depends on later images, so short streams can be padded to run beside long ones.
    longest = max(map(len, orders.values()))
    padded = np.stack([np.resize(order, longest) for order in orders.values()], 1)
    answers = predictions(looks[padded].swapaxes(1, 2), method).T

    codes, table = pd.factorize(groups)[0], {}
    for (key, order), ours in zip(orders.items(), answers):
        if len(order):
            ours, theirs = ours[: len(order)], clip[order]
            scores = [_scores(each == labels[order], codes[order]) for each in (ours, theirs)]
            table[key] = [len(order), *scores[0], *scores[1], 100 * (ours != theirs).mean()]
    columns = ["n", "average", "worst", "clip_average", "clip_worst", "changed"]
    return pd.DataFrame(table.values(), pd.MultiIndex.from_tuples(table, names=["stream", "draw"]), columns)


def _scores(right: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
    """The average and the worst group."""
    return 100 * right.mean(), 100 * min(right[groups == group].mean() for group in np.unique(groups))
