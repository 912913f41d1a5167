"""What shows where a mask hides the photo. It needs no torch, so that pictures of records can use it too."""

from functools import cache
from typing import Literal

import numpy as np

# "zero" is 0 after normalisation, and so the mean colour of the model's training images.
Fill = Literal["zero", "black", "white", "noise", "blur"]


def backdrop(crop: np.ndarray, fill: Fill, seed: int = 0) -> np.ndarray:
    """Colours from 0 to 255 in the shape of `crop`, [side, side, 3], for any fill but the model's "zero"."""
    if fill == "noise":
        return np.random.default_rng(seed).integers(0, 256, crop.shape, np.uint8)
    if fill == "blur":
        blur = _blur_matrix(len(crop))
        return (blur @ crop.transpose(2, 0, 1).astype(np.float32, order="C") @ blur.T).transpose(1, 2, 0)
    return np.full_like(crop, {"black": 0, "white": 255}[fill])


@cache
def _blur_matrix(side: int) -> np.ndarray:
    """A Gaussian filter of 51 pixels with σ = 30, applied three times along one axis."""
    from scipy.ndimage import gaussian_filter1d

    once = gaussian_filter1d(np.eye(side), 30, axis=0, mode="mirror", radius=25)
    return np.linalg.matrix_power(once, 3).astype(np.float32)
