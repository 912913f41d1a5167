"""Choose the settings of `ttr-plus` on Waterbirds' validation images.

    python scripts/tuning/ttr_plus_settings.py

It replays the looks in results/ttr-plus-development.csv, which it computes if the file is missing, on streams
with every mix of the four groups in steps of a fifth. A stream keeps the promise if its average falls less
than 5 points below CLIP's, or its worst group rises by more than the average falls. So that no setting passes
by luck, each draw resamples the images, and two thirds of the draws move the bias of the patches a little.

`spare` is the number of points by which a draw's closest stream keeps the promise, as a mean over the draws.
`spare_at_N` takes the mean over the draws first, on the first N images, and `gain_at_N` is the mean rise of
the worst group there. Each backbone's column is its worst group at the test set's proportions.

The search runs `GRID`, and then changes one setting of its winner at a time. The most points to spare win,
among the settings that cost no backbone more than a point of the worst group that `START` has, and that keep
half of its gain on the shortest streams. Every result goes to results/ttr-plus-search.csv.
"""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import ttlkit
from ttlkit import data
from ttlkit.methods.ttr_plus import TTRPlus
from ttlkit.sample import Batch
from ttlkit.segmentation.background_bias import Looks

RESULTS = Path(__file__).resolve().parents[2] / "results"
BACKBONES = ["ViT-B-32/openai", "ViT-B-16/openai", "ViT-L-14/openai"]
START = {"leak": 0.3, "reach": 2.25, "largest_bias": 0.6, "one_sided": 1.0, "matched": 0.3, "narrowest": 0.0}
GRID = {"narrowest": (0.0, 1.0, 1.05, 1.1), "leak": (0.3, 0.25), "matched": (0.3, 0.25, 0.2)}
ONE_AT_A_TIME = {
    "leak": (0.2, 0.35),
    "reach": (0.0, 2.0, 2.5),
    "largest_bias": (0.5, 0.75),
    "one_sided": (0.9, 1.2),
    "matched": (0.15, 0.4),
    "narrowest": (1.2,),
}
LENGTHS = (60, 200, 1000)
SHIFTS = np.tile([0, -0.3, 0.3], 3)  # one for each draw, added to the margins of the core and the background

WATERBIRDS = data.describe("waterbirds")
GROUPS, LABELS = list(WATERBIRDS.group_sizes["test"]), np.array([0, 0, 1, 1])
_TEST, _TRAIN = (list(WATERBIRDS.group_sizes[split].values()) for split in ("test", "train"))
_COUNTS = [_TEST, _TEST, _TEST, _TRAIN, [1, 1, 0, 0], [0, 0, 1, 1]]  # the second and third get sorted
_COUNTS += [list(mix) for mix in product(range(6), repeat=4) if sum(mix) == 5]
MIXES = np.array(_COUNTS) / np.sum(_COUNTS, 1, keepdims=True)


def measure() -> pd.DataFrame:
    """For each image, how far each look favours "waterbird" over "landbird", in logits."""
    examples, rows = data.load("waterbirds", split="validation").examples, []
    method = TTRPlus(WATERBIRDS.settings["ttr-plus"]["general"])
    for backbone in BACKBONES:
        model = ttlkit.ZeroShot(list(WATERBIRDS.classes), backbone=backbone)
        for example in examples:
            _, (looks,) = method.look(Batch([model.sample(example.path)]), model.task)
            rows.append([backbone, example.group, *(looks[:, 1] - looks[:, 0]).tolist()])
    return pd.DataFrame(rows, columns=["backbone", "group", *Looks._fields])


def streams(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Looks [images, looks, backbones, mixes, draws, classes] and groups [images, mixes, draws]."""
    rng, length = np.random.default_rng(0), max(LENGTHS)
    ordered = [mix.cumsum().searchsorted((np.arange(length) + 0.5) / length) for mix in MIXES]
    groups = rng.permuted(np.array(ordered).T[..., None].repeat(len(SHIFTS), -1), axis=0)
    for mix, direction in (1, 1), (2, -1):  # one class after the other, both ways round
        order = np.argsort(direction * LABELS[groups[:, mix]], axis=0, kind="stable")
        groups[:, mix] = np.take_along_axis(groups[:, mix], order, 0)
    margins = np.zeros((len(BACKBONES), *groups.shape, len(Looks._fields)))
    for (b, backbone), (g, group) in product(enumerate(BACKBONES), enumerate(GROUPS)):
        own = table[(table.backbone == backbone) & (table.group == group)][list(Looks._fields)].to_numpy()
        resamples = rng.choice(own, (len(SHIFTS), len(own)))
        for mix, draw in np.ndindex(groups.shape[1:]):
            places = np.flatnonzero(groups[:, mix, draw] == g)
            margins[b, places, mix, draw] = resamples[draw, np.resize(rng.permutation(len(own)), len(places))]
    margins += SHIFTS[:, None] * np.isin(Looks._fields, ["core", "background"])
    margins = margins.transpose(1, 4, 0, 2, 3)
    return np.stack([-margins, margins], -1) / 2, groups


def accuracies(answers: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The average and the worst group in percent, [2, backbones, mixes, draws]."""
    right, members = answers == LABELS[groups][:, None], np.eye(len(GROUPS))[groups]
    sizes = members.sum(0)
    by_group = np.einsum("ibmd,imdg->bmdg", right, members) / sizes.clip(1)
    return 100 * np.stack([right.mean(0), np.where(sizes > 0, by_group, np.inf).min(-1)])


def trial(settings: dict[str, Any], looks: np.ndarray, groups: np.ndarray) -> dict:
    """One row of the search."""
    method, state = TTRPlus(**settings), dict[str, Any]()
    answers = np.array([method.decide(Looks(*image), state).argmax(-1) for image in looks])
    clip, row = looks[:, Looks._fields.index("whole")].argmax(-1), dict(settings)
    for n in LENGTHS:
        average, worst = accuracies(answers[:n], groups[:n]) - accuracies(clip[:n], groups[:n])
        row[f"spare_at_{n}"] = (average.mean(-1) + np.maximum(5, worst.mean(-1))).min()
        row[f"gain_at_{n}"] = worst.mean()
    row["spare"] = (average + np.maximum(5, worst)).min((0, 1)).mean()
    # The test set is six times as long as these streams, so its first images hardly count.
    settled = accuracies(answers[len(looks) // 3 :], groups[len(looks) // 3 :])[1, :, 0]
    return row | dict(zip(BACKBONES, settled[:, SHIFTS == 0].mean(-1), strict=True))


def best(rows: list[dict] | pd.DataFrame) -> pd.Series:
    """The winning row. The first row must be that of `START`."""
    table = pd.DataFrame(rows)
    kept = (table[BACKBONES] >= table[BACKBONES].iloc[0] - 1).all(axis=1)
    early = table[f"gain_at_{min(LENGTHS)}"]
    kept &= early >= early.iloc[0] / 2
    return table.loc[table.spare[kept].idxmax()]


def main() -> None:
    if not (path := RESULTS / "ttr-plus-development.csv").exists():
        measure().to_csv(path, index=False, float_format="%.2f", lineterminator="\n")
    looks, groups = streams(pd.read_csv(path))
    grid = [START | dict(zip(GRID, values, strict=True)) for values in product(*GRID.values())]
    rows = [trial(settings, looks, groups) for settings in grid]
    winner = best(rows)[list(START)].to_dict()
    for name, values in ONE_AT_A_TIME.items():
        rows += [trial(winner | {name: value}, looks, groups) for value in values]
    pd.DataFrame(rows).round(2).to_csv(RESULTS / "ttr-plus-search.csv", index=False, lineterminator="\n")
    print(best(rows).to_string())


if __name__ == "__main__":
    main()
