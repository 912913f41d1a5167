"""The class prompts' bias, estimated from a stream's backgrounds with no labels and no equal classes assumed.

A background holds no object, so the class that varied backgrounds favour on average shows the prompts' bias.
This module uses NumPy alone, so that stored logits can be replayed in any order with no model.
"""

from typing import Any, NamedTuple

import numpy as np

_DECILE = 1.28  # a normal distribution's ninth decile, in standard deviations
_FADE = 1 / 3  # trust falls from 1 to 0 over this last share of the way to a limit


class Looks(NamedTuple):
    """Class logits of one image, seen in four ways. Leading axes are for streams that run side by side."""

    core: np.ndarray  # the object's patch features
    background: np.ndarray  # the other patches'
    close_up: np.ndarray  # the object alone, enlarged and encoded again
    whole: np.ndarray  # CLIP's own


class Calibration(NamedTuple):
    """The settings of `calibrate`, which `TTRPlus` explains."""

    leak: float
    reach: float
    largest_bias: float
    one_sided: float
    matched: float
    narrowest: float


def calibrate(
    evidence: np.ndarray, looks: Looks, state: dict[str, Any], settings: Calibration
) -> tuple[np.ndarray, np.ndarray]:
    """One image's `evidence` logits without the bias, and how far to trust them. The image joins `state`.

    Trust runs from 0 to 1. It is 0 where the stream cannot tell the bias, which happens in four ways.
    Backgrounds that nearly all favour one class may be of one kind, such as one lake. So may backgrounds that
    hardly differ, even if the bias hides which class they favour. Backgrounds that go with their objects are
    evidence, and CLIP is right to use them. And a few images show none of this.
    """
    three = np.array([evidence, looks.core, looks.background], dtype=float)
    evidence, core, background = three - three.mean(-1, keepdims=True)
    own = evidence - settings.leak * background  # what the object says, without what leaked in
    count = state["images"] = state.get("images", 0) + 1
    terms = core - evidence, background, own, background**2, own**2, background * own
    sums = state.get("sums", 0) + np.stack(terms)
    state["sums"] = sums.tolist() if evidence.ndim == 1 else sums  # only a single stream is ever saved

    offset, mean, own_mean, square, own_square, product = sums / count
    variance, own_variance = _total(square - mean**2), _total(own_square - own_mean**2)
    one_sidedness = np.sqrt(_total(mean**2) / variance)
    correlation = (product - mean * own_mean).sum(-1, keepdims=True) / np.sqrt(variance * own_variance)
    error = count**-0.5  # about one standard error of either, which counts against trust
    trust = _below(one_sidedness + error, settings.one_sided)
    trust *= _below(correlation.clip(0) + error, settings.matched)
    trust *= _below(settings.narrowest / np.sqrt(variance / mean.shape[-1]), 1)

    # Backgrounds that span less than `reach` may lack a kind. Only the part of their mean that the missing
    # kind could not explain counts as bias.
    slack = np.maximum(0, settings.reach - _DECILE * np.sqrt(np.maximum(0, square - mean**2)))
    bias = np.sign(mean) * (np.abs(mean) - slack).clip(0, settings.largest_bias)
    # The bias is that of patch features; `offset` brings other evidence to their level.
    return own + settings.leak * mean + offset - bias, trust


def _total(squares: np.ndarray) -> np.ndarray:
    """The sum over the classes, kept above zero so that it can divide."""
    return np.maximum(squares.sum(-1, keepdims=True), 1e-12)


def _below(value: np.ndarray, limit: float) -> np.ndarray:
    """1 well below the limit, and 0 from the limit on."""
    return ((1 - value / limit) / _FADE).clip(0, 1)
