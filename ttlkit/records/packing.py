"""Vectors as short text, which fits in the JSON of a record's `details`."""

import base64

import numpy as np
from numpy.typing import ArrayLike, NDArray

_STORED_TYPE = "<f2"  # little-endian fp16


def pack(vector: ArrayLike) -> str:
    """The values in half precision, as base64."""
    return base64.b64encode(np.asarray(vector).astype(_STORED_TYPE).tobytes()).decode()


def unpack(text: str) -> NDArray[np.float32]:
    """The flat vector that `pack` stored."""
    return np.frombuffer(base64.b64decode(text), _STORED_TYPE).astype(np.float32)
