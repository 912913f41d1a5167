"""Reads a NumPy array or a torch tensor as the pixels of one image."""

import sys
from typing import Any

import numpy as np

from ttlkit.inputs.colour import eight_bit
from ttlkit.inputs.image_formats import check_size
from ttlkit.support.errors import ImageError


def is_array(value: object) -> bool:
    """Whether it is an array or a tensor. Nobody has a tensor before torch is imported, which is slow."""
    return isinstance(value, (np.ndarray, getattr(sys.modules.get("torch"), "Tensor", np.ndarray)))


def to_pixels(array: Any) -> np.ndarray:
    """uint8 values, as height x width or with 2 to 4 channels last. They may share the array's memory."""
    if not isinstance(array, np.ndarray):
        array = _from_tensor(array)
    if array.ndim != 2 and (array.ndim != 3 or not 1 <= array.shape[2] <= 4):
        fix = "give height x width, or height x width x 1, 3 or 4 channels"
        if array.ndim == 3 and array.shape[0] in (1, 3, 4):
            fix = "put the channels last with array.transpose(1, 2, 0)"
        elif array.ndim == 4:
            fix = "give one image of the batch"
        raise ImageError(f"an array of shape {array.shape} is not one image; {fix}")
    check_size(array.shape[1], array.shape[0])
    return eight_bit(array[..., 0] if array.shape[2:] == (1,) else array)


def _from_tensor(tensor: Any) -> np.ndarray:
    if tensor.ndim == 3 and tensor.shape[0] <= 4:  # torch puts the channels first
        tensor = tensor.permute(1, 2, 0)
    return (tensor.float() if tensor.is_floating_point() else tensor).numpy(force=True)  # NumPy lacks bf16
