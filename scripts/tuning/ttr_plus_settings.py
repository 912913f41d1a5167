"""Choose the settings of `ttr-plus` on Waterbirds' validation images.

    python scripts/tuning/ttr_plus_settings.py

It replays the looks in results/ttr-plus-development.csv, which it computes if the file is missing, on streams
with every mix of the four groups in steps of a fifth. A stream keeps the promise if its average falls less
than 5 points below CLIP's, or its worst group rises by more than the average falls. `spare` is the number of
points by which the closest stream keeps it, as a mean over resamples of the images, so that no setting passes
by the luck of one sample. Of the settings with points to spare, the one with the best worst group at the test
set's proportions wins. Every setting's result goes to results/ttr-plus-search.csv.
"""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import ttlkit
from ttlkit import data
from ttlkit.methods.ttr_plus import TTRPlus
from ttlkit.sample import Batch
from ttlkit.segmentation.background_bias import Looks

RESULTS = Path(__file__).resolve().parents[2] / "results"
IMAGES = {"ViT-B-32/openai": 133, "ViT-B-16/openai": 133, "ViT-L-14/openai": 60}  # of each group
GRID = {"reach": (0, 2.25, 2.5), "largest_bias": (0.6, 0.75), "one_sided": (0.8, 1.0)}
LENGTH, DRAWS = 600, 4  # each draw is one resample of the images

WATERBIRDS = data.describe("waterbirds")
GROUPS, LABELS = list(WATERBIRDS.group_sizes["test"]), np.array([0, 0, 1, 1])
_COUNTS = [list(WATERBIRDS.group_sizes[split].values()) for split in ("test", "train")]
_COUNTS += [[1, 1, 0, 0], [0, 0, 1, 1], *(list(mix) for mix in product(range(6), repeat=4) if sum(mix) == 5)]
MIXES = np.array(_COUNTS) / np.sum(_COUNTS, 1, keepdims=True)  # the test set's comes first


def measure() -> pd.DataFrame:
    """For each image, how far each look favours "waterbird" over "landbird", in logits."""
    examples, rows = data.load("waterbirds", split="validation").examples, []
    method = TTRPlus(WATERBIRDS.settings["ttr-plus"]["general"])
    for backbone, count in IMAGES.items():
        model = ttlkit.ZeroShot(list(WATERBIRDS.classes), backbone=backbone)
        for group in GROUPS:
            for example in [each for each in examples if each.group == group][:count]:
                _, (looks,) = method.look(Batch([model.sample(example.path)]), model.task)
                rows.append([backbone, group, *(looks[:, 1] - looks[:, 0]).tolist()])
    return pd.DataFrame(rows, columns=["backbone", "group", *Looks._fields])


def streams(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Looks [images, looks, backbones, mixes, draws, classes] and groups [images, mixes, draws]."""
    rng = np.random.default_rng(0)
    ordered = [mix.cumsum().searchsorted((np.arange(LENGTH) + 0.5) / LENGTH) for mix in MIXES]
    groups = rng.permuted(np.array(ordered).T[..., None].repeat(DRAWS, -1), axis=0)
    margins = np.zeros((len(IMAGES), *groups.shape, len(Looks._fields)))
    for (b, backbone), (g, group) in product(enumerate(IMAGES), enumerate(GROUPS)):
        own = table[(table.backbone == backbone) & (table.group == group)][list(Looks._fields)].to_numpy()
        resamples = rng.choice(own, (DRAWS, len(own)))
        for mix, draw in np.ndindex(groups.shape[1:]):
            places = np.flatnonzero(groups[:, mix, draw] == g)
            margins[b, places, mix, draw] = resamples[draw, np.resize(rng.permutation(len(own)), len(places))]
    margins = margins.transpose(1, 4, 0, 2, 3)
    return np.stack([-margins, margins], -1) / 2, groups


def accuracies(answers: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The average and the worst group in percent, each [backbones, mixes, draws]."""
    right, members = answers == LABELS[groups][:, None], np.eye(len(GROUPS))[groups]
    sizes = members.sum(0)
    by_group = 100 * np.einsum("ibmd,imdg->bmdg", right, members) / sizes.clip(1)
    return (by_group * MIXES[:, None]).sum(-1), np.where(sizes > 0, by_group, np.inf).min(-1)


def main() -> None:
    if not (path := RESULTS / "ttr-plus-development.csv").exists():
        measure().to_csv(path, index=False, float_format="%.2f", lineterminator="\n")
    looks, groups = streams(pd.read_csv(path))
    clip_average, clip_worst = accuracies(looks[:, Looks._fields.index("whole")].argmax(-1), groups)
    rows = []
    for values in product(*GRID.values()):
        settings, state = dict(zip(GRID, values, strict=True)), {}
        method = TTRPlus(**settings)
        answers = np.array([method.decide(Looks(*image), state).argmax(-1) for image in looks])
        average, worst = accuracies(answers, groups)
        spare = average - clip_average + np.maximum(5, worst - clip_worst)
        # The test set is ten times as long as these streams, so its first images hardly count.
        settled = accuracies(answers[LENGTH // 3 :], groups[LENGTH // 3 :])[1][:, 0].mean(-1)
        rows.append(settings | {"spare": spare.min((0, 1)).mean(), "worst_group": settled.mean()})
        rows[-1] |= dict(zip(IMAGES, settled, strict=True))
    table = pd.DataFrame(rows).round(2)
    table.to_csv(RESULTS / "ttr-plus-search.csv", index=False, lineterminator="\n")
    print(table[table.spare > 0].nlargest(3, "worst_group").to_string(index=False))


if __name__ == "__main__":
    main()
