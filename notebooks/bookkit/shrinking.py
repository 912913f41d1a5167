"""Each method on the small-object set against itself on the same images, unshrunk."""

import numpy as np
import pandas as pd

from bookkit.verdicts import Gain
from ttlkit.records import statistics

WHOLE, SHRUNK = "imagenet", "imagenet-small"


def twins(records: pd.DataFrame) -> pd.DataFrame:
    """The records of the images that a method scored both whole and shrunk."""
    scored = records[records.dataset.isin([WHOLE, SHRUNK]) & (records.prediction >= 0)]
    return scored[scored.duplicated(["method", "image"], keep=False)]


def change(records: pd.DataFrame, method: str) -> Gain:
    """Accuracy on the shrunk images minus accuracy on the whole ones."""
    return _contrast(records, method, "", {(SHRUNK, method): 1, (WHOLE, method): -1})


def extra_gain(records: pd.DataFrame, method: str, baseline: str = "clip") -> Gain:
    """The gain over the baseline on the shrunk images, minus that gain on the whole ones."""
    signs = {(SHRUNK, method): 1, (SHRUNK, baseline): -1, (WHOLE, method): -1, (WHOLE, baseline): 1}
    return _contrast(records, method, baseline, signs)


def _contrast(records: pd.DataFrame, method: str, baseline: str, signs: dict[tuple[str, str], int]) -> Gain:
    """A signed sum of scores, on the images that have them all."""
    scored = records[records.prediction >= 0].set_index("image")
    right = (scored.prediction == scored.label).astype(float)
    terms = [right[(scored.dataset == dataset) & (scored.method == each)] for dataset, each in signs]
    scores = pd.concat(terms, axis=1, join="inner").to_numpy()
    if not len(scores):
        return Gain(method, baseline)
    reach = len(signs) / 2  # the interval is for values from -1 to 1
    found = statistics.difference([scores @ np.array(list(signs.values())) / reach], [1])
    value, low, high = (reach * each for each in (found.value, found.low, found.high))
    return Gain(method, baseline, value, low, high, len(scores), (SHRUNK,), 100 * scores[:, 0].mean())
