"""Masks as records keep them, and how well two overlap. A mask is a boolean array over the model's input."""

import base64
import math
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image

Box = tuple[float, float, float, float]  # left, top, right, bottom, in the photo's pixels


def pack(mask: np.ndarray) -> str:
    """A mask as a JSON value: base64 of a one-bit PNG file."""
    file = BytesIO()
    Image.fromarray(mask).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


def unpack(text: str) -> np.ndarray:
    return np.array(Image.open(BytesIO(base64.b64decode(text)), formats=["PNG"]))


def describe(mask: np.ndarray) -> dict[str, Any]:
    """What a record keeps of a mask: the mask itself, and the share of the image that it covers."""
    return {"mask": pack(mask), "area": round(float(mask.mean()), 3)}


def enlarge(mask: np.ndarray, side: int) -> np.ndarray:
    """Each cell of a grid as a block of pixels: [..., rows, columns] to [..., side, side]."""
    rows, columns = (np.arange(side) * n // side for n in mask.shape[-2:])
    return mask.take(columns, -1).take(rows, -2)


def dice(a: np.ndarray, b: np.ndarray) -> float:
    """2 |A ∩ B| / (|A| + |B|), for masks of any two resolutions. Two empty masks agree fully."""
    side = math.lcm(*a.shape, *b.shape)
    a, b = enlarge(a, side), enlarge(b, side)
    return float(2 * (a & b).sum() / size) if (size := a.sum() + b.sum()) else 1.0


def central(mask: np.ndarray) -> np.ndarray:
    """A disc with as many cells as `mask`, in the middle."""
    rows, columns = (np.arange(n) - (n - 1) / 2 for n in mask.shape)
    nearest_first = np.add.outer(rows**2, columns**2).argsort(axis=None, kind="stable")
    return nearest_first.argsort().reshape(mask.shape) < mask.sum()
