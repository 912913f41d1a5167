"""Intervals and tests on per-image scores. `book/statistics.md` gives the reason for each choice.

An image's *score* is 1 if it was classified correctly and 0 if not; over several seeds, the mean of these.
Its *gain* is one method's score minus another's. Arguments are fractions; results are percentages.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import nan
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

Scores = NDArray[np.float64]  # [images]

ALPHA = 0.05
CALIBRATION_BINS = 15
_NEAR_CHANCE = 15  # percentage points; CLIP is 23 above chance on Aircraft, its hardest set here


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval and, for a difference, a two-sided test against zero. NaN if unknown."""

    value: float = nan
    low: float = nan
    high: float = nan
    p: float = nan
    test: str = ""


@dataclass(frozen=True)
class _Padding:
    """Made-up images at both ends of the range. They keep an interval open when all real images agree."""

    lowest: float
    count: float  # at each end


_SCORES = _Padding(0, 2)  # Agresti and Coull's adjustment
_GAINS = _Padding(-1, 1)  # Bonett and Price's, for paired proportions


def accuracy(scores: Scores) -> Estimate:
    """The mean score, with Wilson's interval."""
    if not len(scores):
        return Estimate()
    return _percent(scores.mean(), *_wilson(scores.mean(), len(scores), ALPHA))


def weighted_accuracy(strata: Sequence[Scores], weights: Sequence[float]) -> Estimate:
    """The weighted mean of the strata's accuracies; unknown if a stratum has no image."""
    found = _weighted_mean(strata, weights, _SCORES)
    return Estimate(found.value, found.low, found.high)


def difference(strata: Sequence[Scores], weights: Sequence[float]) -> Estimate:
    """The weighted mean of the strata's mean gains; unknown if a stratum has no image."""
    found = _weighted_mean(strata, weights, _GAINS)
    if not found.test:
        return found
    gains = np.concatenate(strata)
    per_image = [weight / len(stratum) for stratum, weight in zip(strata, weights, strict=True)]
    if max(per_image) > min(per_image) * (1 + 1e-9) or (gains != gains.round()).any():
        return found
    # Every image counts the same and is won, lost or tied, so an exact test exists.
    won, changed = int((gains > 0).sum()), int(np.count_nonzero(gains))
    return replace(found, p=float(stats.binomtest(won, changed).pvalue) if changed else 1.0, test="McNemar")


def mean_of_strata(strata: Sequence[Scores]) -> Estimate:
    """100 times the mean of the strata's means, with a t interval, for values that have no fixed range."""
    if not strata:
        return Estimate()
    value = 100 * float(np.mean([stratum.mean() for stratum in strata]))
    error = 100 * float(np.linalg.norm([stats.sem(stratum) for stratum in strata])) / len(strata)
    return _t_interval(value, error, sum(map(len, strata)) - len(strata))


def worst_group(groups: Sequence[Scores]) -> Estimate:
    """The lowest group accuracy, with an interval that holds whichever group is truly the worst."""
    seen = [group for group in groups if len(group)]
    if not seen:
        return Estimate()
    right, images = np.array([(group.sum(), len(group)) for group in seen]).T
    # Only the truly worst group's lower bound must hold, but any group's upper bound can be the lowest.
    low, _ = _wilson(right / images, images, ALPHA)
    _, high = _wilson(right / images, images, ALPHA / len(seen))
    return _percent((right / images).min(), low.min() if len(seen) == len(groups) else 0, high.min())


def worst_group_difference(ours: Sequence[Scores], theirs: Sequence[Scores]) -> Estimate:
    """Our worst group's accuracy minus theirs, from both methods' scores on the same images of each group.

    That is min over g of max over h of (ours[g] - theirs[h]). Bounds on all these contrasts, with
    Bonferroni's correction, bound it whichever groups are the worst, also when groups tie.
    """
    if not ours or not all(map(len, ours)):
        return Estimate()
    our_mean, our_error = np.array([_padded(group, _SCORES, 0.5) for group in ours]).T
    their_mean, their_error = np.array([_padded(group, _SCORES, 0.5) for group in theirs]).T
    gain, gain_error = np.array([_padded(a - b, _GAINS, 1) for a, b in zip(ours, theirs, strict=True)]).T
    centre = np.subtract.outer(our_mean, their_mean)  # [our group, their group]
    error = np.hypot.outer(our_error, their_error)
    np.fill_diagonal(centre, gain)  # within one group the images are paired
    np.fill_diagonal(error, gain_error)
    low, high = stats.norm.interval(1 - ALPHA / len(ours), centre, error)
    z = centre / error
    p = 2 * len(ours) * stats.norm.sf(max(z.max(axis=1).min(), -z.min(axis=0).max()))
    value = min(group.mean() for group in ours) - min(group.mean() for group in theirs)
    found = _percent(value, max(low.max(axis=1).min(), -1), high.min(axis=0).max())
    return replace(found, p=min(float(p), 1.0), test="Bonferroni z")


def calibration_error(correct: Scores, confidence: Scores) -> float:
    """Expected calibration error: the mean gap between confidence and accuracy, in bins of equal width."""
    known = np.isfinite(confidence)
    if not known.any():
        return nan
    confidence = confidence[known].clip(0, 1)
    gaps, _ = np.histogram(confidence, CALIBRATION_BINS, (0, 1), weights=correct[known] - confidence)
    return float(100 * np.abs(gaps).sum() / known.sum())


def near_chance(found: Estimate, classes: int) -> bool:
    """Whether the whole interval looks like a wrong label mapping. Too few images never do."""
    if classes < 2:
        return False
    chance = 100 / classes
    if classes == 2:
        # CLIP can truly score 52% on a hard pair. The only wrong mapping is a swap, which goes below half.
        return found.high < chance
    # The second bound spares hard sets with many classes, where 7% is far above guessing.
    return found.high < chance + _NEAR_CHANCE and found.low < 2 * chance + 1


def above_chance(found: Estimate, classes: int) -> bool:
    """Whether the whole interval is too high for a wrong label mapping."""
    return classes > 0 and found.low > 100 / classes + _NEAR_CHANCE


def _weighted_mean(strata: Sequence[Scores], weights: Sequence[float], padding: _Padding) -> Estimate:
    images = np.array([len(stratum) for stratum in strata])
    if not len(images) or not images.all():
        return Estimate()
    share = np.divide(weights, sum(weights))
    # The strata divide one padding by their part in the variance: many strata add no more than one does.
    parts = share**2 / images / (share**2 / images).sum()
    means, errors = np.array([_padded(s, padding, part) for s, part in zip(strata, parts, strict=True)]).T
    centre, error = float(share @ means), float(np.linalg.norm(share * errors))
    padded = _t_interval(centre, error, images.sum() + 2 * padding.count - len(strata))
    value = share @ [stratum.mean() for stratum in strata]
    return replace(_percent(value, max(padded.low, padding.lowest), padded.high), p=padded.p, test="t")


def _t_interval(mean: float, error: float, freedom: float) -> Estimate:
    """Student's interval around a mean with this standard error, and his test of the mean against zero."""
    margin = float(stats.t.isf(ALPHA / 2, freedom)) * error
    p = float(2 * stats.t.sf(abs(mean) / error, freedom)) if error else nan
    return Estimate(mean, mean - margin, mean + margin, p, "t")


def _wilson(share: Any, images: Any, alpha: float) -> tuple[Any, Any]:
    """Wilson's interval. SciPy's takes whole counts only, and a mean over seeds is not one."""
    pull = stats.norm.isf(alpha / 2) ** 2 / images
    centre, margin = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return np.maximum((centre - margin) / (1 + pull), 0), (centre + margin) / (1 + pull)


def _padded(values: Scores, padding: _Padding, part: float) -> tuple[float, float]:
    """The mean and its standard error, after adding this part of the padding."""
    weights = np.append(np.ones(len(values)), [padding.count * part] * 2)
    values = np.append(values, [padding.lowest, 1])
    mean = np.average(values, weights=weights)
    return mean, np.sqrt(np.average((values - mean) ** 2, weights=weights) / (weights.sum() - 1))


def _percent(value: float, low: float, high: float) -> Estimate:
    # Padding pulls the centre inwards; the interval must still hold the value that it is printed beside.
    return Estimate(float(100 * value), float(100 * min(low, value)), float(100 * min(max(high, value), 1)))
