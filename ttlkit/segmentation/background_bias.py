"""A decision threshold from a stream's backgrounds, with no labels and no equal classes assumed.

A background holds no object, so whatever class the backgrounds favour on average is the prompts' bias.
NumPy alone, so that stored logits can be replayed in any order with no model.
"""

from typing import Any, NamedTuple

import numpy as np

PRIOR = 4  # imagined images with no bias, which keep the first few real ones from deciding everything
_DECILE = 1.28  # a normal distribution's ninth decile, in standard deviations


class Looks(NamedTuple):
    """Class logits of one image, seen in four ways. Leading axes are for streams that run side by side."""

    core: np.ndarray  # the object's patch features
    background: np.ndarray  # the other patches'
    close_up: np.ndarray  # the object alone, enlarged and encoded again
    whole: np.ndarray  # CLIP's own


def calibrate(
    evidence: np.ndarray, looks: Looks, state: dict[str, Any], leak: float, reach: float
) -> np.ndarray:
    """One image's `evidence` logits, corrected by the stream so far. The image joins `state`.

    `leak` is the share of a background's pull that shows in the evidence. `reach` is the furthest that a
    background is taken to pull a logit: backgrounds that span less than that may all be of one kind,
    and then only the part of their mean that no such pull could explain counts as bias.
    """
    three = np.array([evidence, looks.core, looks.background], dtype=float)
    evidence, core, background = three - three.mean(-1, keepdims=True)
    state["images"] = state.get("images", 0) + 1
    sums = state.get("sums", 0) + np.stack([core - evidence, background, background**2])
    state["sums"] = sums.tolist()

    offset, mean, square = sums / (state["images"] + PRIOR)
    slack = np.maximum(0, reach - _DECILE * np.sqrt(np.maximum(0, square - mean**2)))
    bias = np.sign(mean) * np.maximum(0, np.abs(mean) - slack)
    # The bias is that of patch features; `offset` brings other evidence to their level.
    return evidence + offset - leak * (background - mean) - bias
