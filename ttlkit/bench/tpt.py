"""TPT against the plain implementation, from JPEG file to prediction, at the same precision."""

from itertools import cycle
from pathlib import Path

import pandas as pd

from ttlkit.backbone import Backbone
from ttlkit.bench.plain_tpt import PlainTPT
from ttlkit.bench.timing import interleave
from ttlkit.classifier import Classifier


def compare(backbone: Backbone, photos: list[Path], classes: list[str], rounds: int) -> pd.DataFrame:
    """One row, with the median seconds an image."""
    ours, plain = Classifier(classes, "tpt", backbone=backbone), PlainTPT(backbone, classes)
    for_ours, for_plain = cycle(photos), cycle(photos)
    contenders = {
        "ours": lambda: ours.predict(next(for_ours), progress=False),
        "plain": lambda: plain.predict(next(for_plain)),
    }
    for warm_up in contenders.values():
        warm_up()
    times = interleave(contenders, rounds, backbone.device)
    row = {
        "classes": len(classes),
        "precision": backbone.precision,
        "seconds": times["ours"],
        "plain seconds": times["plain"],
        "x plain, same precision": times["plain"] / times["ours"],
    }
    return pd.DataFrame([row])
