"""TPT against the plain implementation, from JPEG file to prediction, at the same precision."""

from functools import partial
from pathlib import Path

import pandas as pd

from ttlkit.backbone import Backbone
from ttlkit.bench.plain_tpt import PlainTPT
from ttlkit.bench.timing import one_by_one, per_photo
from ttlkit.classifier.models import Classifier


def compare(backbone: Backbone, photos: list[Path], classes: list[str], rounds: int) -> pd.DataFrame:
    """One row, with the median seconds an image."""
    ours, plain = Classifier(classes, "tpt", backbone=backbone), PlainTPT(backbone, classes)
    yardsticks = {"plain": one_by_one(plain.predict)}
    if backbone.device.type != "cpu":  # the most that any number of loading workers could give it
        views = plain.cut(photos[0]).to(backbone.device)
        yardsticks["ready"] = one_by_one(lambda _: plain.label(views))
    plain.predict(photos[0])
    predict = partial(ours.predict, progress=False)
    times = per_photo({"ours": predict}, yardsticks, photos, rounds, backbone.device)
    row = {
        "classes": len(classes),
        "precision": backbone.precision,
        "seconds": times["ours"],
        "plain seconds": times["plain"],
        "x plain, same precision": times["plain"] / times["ours"],
    }
    if "ready" in times:
        row["x plain, views ready"] = times["ready"] / times["ours"]
    return pd.DataFrame([row])
