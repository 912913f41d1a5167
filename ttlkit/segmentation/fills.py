"""Replacing what lies outside a mask, and encoding the result."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ttlkit.sample import Sample
from ttlkit.segmentation.masks import enlarge
from ttlkit.support.digests import digest
from ttlkit.support.errors import InputError

Fill = Literal["zero", "black", "white", "noise", "blur"]


def masked(sample: Sample, mask: np.ndarray, fill: Fill) -> Tensor:
    """The model's input, [1, 3, size, size], with everything outside the mask filled."""
    pixels = sample.views(1)
    keep = torch.from_numpy(enlarge(mask, pixels.shape[-1])).to(pixels.device)
    return torch.where(keep, pixels, _background(sample, pixels, fill))


def close_up(sample: Sample, mask: np.ndarray) -> Tensor:
    """The model's input with the mask alone, on zeros, enlarged until its longer side fills the frame."""
    pixels = masked(sample, mask, "zero")
    rows, columns = enlarge(mask, pixels.shape[-1]).nonzero()
    box = pixels[..., rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    high, wide = (max(box.shape[-2:]) - side for side in box.shape[-2:])
    square = F.pad(box, (wide // 2, wide - wide // 2, high // 2, high - high // 2))
    return F.interpolate(square, pixels.shape[-2:], mode="bicubic")


def masked_embeddings(pairs: Sequence[tuple[Sample, np.ndarray]], fill: Fill) -> Tensor:
    """Unit embeddings [pairs, dimensions]. Variants that arrive at the same mask share its pass."""
    keyed = [(sample, mask, ("masked", fill, digest(mask.shape, mask.tobytes()))) for sample, mask in pairs]
    if missing := [(sample, mask, key) for sample, mask, key in keyed if key not in sample.memory]:
        pixels = torch.cat([masked(sample, mask, fill) for sample, mask, _ in missing])
        for (sample, _, key), embedding in zip(missing, pairs[0][0].backbone.encode_images(pixels)):
            sample.memory[key] = embedding
    return torch.stack([sample.memory[key] for sample, _, key in keyed])


def _background(sample: Sample, pixels: Tensor, fill: Fill) -> Tensor:
    if fill == "zero":  # after normalisation, so the mean colour of the model's training images
        return pixels.new_zeros(())
    if fill == "blur":
        from torchvision.transforms.functional import gaussian_blur

        for kernel in ([51, 1], [1, 51]) * 3:  # 51 x 51 three times, an axis at a time
            pixels = gaussian_blur(pixels, kernel, [30.0, 30.0])
        return pixels
    shape = sample.crops(1).shape
    if fill == "noise":
        colours = np.random.default_rng(sample.seed).integers(0, 256, shape, dtype=np.uint8)
    elif fill in ("black", "white"):
        colours = np.full(shape, 255 * (fill == "white"), dtype=np.uint8)
    else:
        raise InputError(f"Unknown fill '{fill}'; choose one of {', '.join(get_args(Fill))}.")
    return sample.backbone.normalise(torch.from_numpy(colours))
