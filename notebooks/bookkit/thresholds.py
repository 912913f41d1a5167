"""How far a two-class method leans to each class, and what it would score with its threshold elsewhere."""

import numpy as np
import pandas as pd


def leaning(records: pd.DataFrame) -> pd.Series:
    """For each record, the logit of class 1 minus that of class 0. The method answers 1 above zero."""
    confidence = records.confidence.astype(float).clip(upper=1 - 1e-7)
    return np.log(confidence / (1 - confidence)) * (2 * records.prediction - 1)


def best_threshold(records: pd.DataFrame) -> pd.Series:
    """The `threshold` on `leaning` that gives one method its highest worst group, and that `worst` group.

    It reads the test labels, so it explains a result and is not a method.
    """
    leanings = leaning(records).to_numpy()
    thresholds = np.quantile(leanings, np.linspace(0, 1, 501))
    right = (leanings[:, None] > thresholds) == records.label.to_numpy()[:, None]  # [images, thresholds]
    worst = 100 * pd.DataFrame(right).groupby(records.group.to_numpy()).mean().min()
    return pd.Series({"threshold": thresholds[worst.argmax()], "worst": worst.max()})
