"""Tables that need the masks in records: their quality, and the paper's background study."""

import json
from collections.abc import Iterator

import numpy as np
import pandas as pd

from bookkit.verdicts import Gain
from ttlkit.records import statistics
from ttlkit.segmentation.masks import central, dice, unpack
from ttlkit.support.errors import InputError

# The supplement's OV: four birds in five are on their usual background.
OV_WEIGHTS = {
    "landbird on land": 40,
    "landbird on water": 10,
    "waterbird on land": 10,
    "waterbird on water": 40,
}
# By preference.
_MASK_MAKERS = {"true-mask": "human-made", "gdino-sam": "model-made", "detr-sam": "model-made"}
_VARIANTS = {"black": "Core Blk", "white": "Core Wht"}


def mask_quality(records: pd.DataFrame, reference: str) -> pd.DataFrame:
    """Each method's mean DICE against the masks of the method `reference`, with a 95% interval.

    Images in which the reference's detector found nothing are left out. `area` is the mean share of the
    image kept, in percent, and `not_found` counts the images in which a method's own detector found nothing.
    """
    runs = list(_runs(records[records.details.str.contains('"mask":', regex=False)]))
    truths = {run.dataset.iloc[0]: run for run in runs if run.method.iloc[0] == reference}
    if not truths:
        known = ", ".join(sorted({run.method.iloc[0] for run in runs})) or "none"
        raise InputError(f"The records hold no masks of {reference!r}; methods with masks: {known}.")
    rows = []
    for run in runs:
        first = run.iloc[0]
        if first.method == reference or first.dataset not in truths:
            continue
        both = run.merge(truths[first.dataset][["image", "details"]], on="image", suffixes=("", "_true"))
        pairs = list(zip(*(both[c].map(json.loads) for c in ("details", "details_true"))))
        if not (pairs := [(ours, truth) for ours, truth in pairs if truth.get("found", True)]):
            continue
        scores = [dice(unpack(ours["mask"]), unpack(truth["mask"])) for ours, truth in pairs]
        mean, low, high = _mean(scores)
        rows.append(
            first[["dataset", "backbone", "method", "stream"]].to_dict()
            | {"n": len(pairs), "dice": mean, "dice_low": low, "dice_high": high}
            | {"area": 100 * np.mean([ours["area"] for ours, _ in pairs])}
            | {"not_found": sum(not ours.get("found", True) for ours, _ in pairs)}
        )
    return pd.DataFrame(rows)


def core_dice(records: pd.DataFrame, reference: str, backbone: str, disc: bool = False) -> pd.Series:
    """By image, the DICE in percent of TTR's core on Waterbirds, or of a central disc of its area."""
    rows = records[(records.dataset == "waterbirds") & (records.prediction >= 0)]
    own = rows[(rows.method == "ttr") & (rows.backbone == backbone) & (rows.stream != "file")]
    cores, scores = dict(zip(own.image, own.details)), {}
    for row in rows[rows.method == reference].itertuples():
        if row.image in cores and (truth := json.loads(row.details)).get("found", True):
            core = unpack(json.loads(cores[row.image])["mask"])
            scores[row.image] = 100 * dice(central(core) if disc else core, unpack(truth["mask"]))
    return pd.Series(scores, dtype=float)


def dice_gain(ours: pd.Series, theirs: pd.Series) -> Gain:
    """One `core_dice` minus another, on the images that they share."""
    differences = (ours - theirs).dropna()
    if len(differences) < 2:
        return Gain("ttr", "ttr")
    value, low, high = _mean(differences.tolist())
    return Gain("ttr", "ttr", value, low, high, len(differences), score=ours[differences.index].mean())


def background_study(records: pd.DataFrame) -> pd.DataFrame:
    """Waterbirds as it is (OV), and its birds on black and on white: three rows for each backbone.

    It reads `clip`, and `fill=black` and `fill=white` of `true-mask` if they are there, else of a detector
    with SAM. All three rows use the same images, those with a mask, and `average` has OV's group weights.
    """
    rows = []
    for backbone, part in records[records.dataset == "waterbirds"].groupby("backbone", observed=True):
        runs = {(r.name.iloc[0], json.loads(r.settings.iloc[0]).get("fill")): r for r in _runs(part)}
        maker = next((name for name in _MASK_MAKERS if all((name, f) in runs for f in _VARIANTS)), None)
        if maker is None or ("clip", None) not in runs:
            continue
        variants = {"OV": runs["clip", None]} | {name: runs[maker, fill] for fill, name in _VARIANTS.items()}
        shared = set.intersection(
            *(
                set(run.image[[json.loads(d).get("found", True) for d in run.details]])
                for run in variants.values()
            )
        )
        for variant, run in variants.items():
            run = run[run.image.isin(shared)]
            groups = [(run.prediction == run.label)[run.group == g].to_numpy(float) for g in OV_WEIGHTS]
            row = {"backbone": backbone, "variant": variant, "n": len(run)}
            row["masks"] = "" if variant == "OV" else f"{_MASK_MAKERS[maker]} ({maker})"
            for name, found in (
                ("worst_group", statistics.worst_group(groups)),
                ("average", statistics.weighted_accuracy(groups, list(OV_WEIGHTS.values()))),
            ):
                row |= {name: found.value, f"{name}_low": found.low, f"{name}_high": found.high}
            rows.append(row)
    if not rows:
        raise InputError(
            "The background study needs Waterbirds records of clip, and of true-mask, gdino-sam or detr-sam "
            "with fill=black and with fill=white; run those first."
        )
    return pd.DataFrame(rows)


def _mean(values: list[float]) -> tuple[float, float, float]:
    """With Student's 95% interval."""
    from scipy.stats import sem, t

    mean = float(np.mean(values))
    margin = t.ppf(0.975, len(values) - 1) * sem(values) if len(values) > 1 else np.nan
    return mean, mean - margin, mean + margin


def _runs(records: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """The scored rows of each key."""
    return (run for _, run in records[records.prediction >= 0].groupby("key", observed=True, sort=False))
