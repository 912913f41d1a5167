"""Replacing what lies outside a mask, and encoding the result."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ttlkit.inputs.gpu_views import to_device
from ttlkit.sample import Batch, Sample, once_each
from ttlkit.segmentation.backdrops import Fill, backdrop
from ttlkit.segmentation.masks import enlarge


def masked(sample: Sample, mask: np.ndarray, fill: Fill) -> Tensor:
    """The model's input, [1, 3, size, size], with everything outside the mask filled."""
    return _masked(Batch([sample]), mask[None], fill)


def close_up(sample: Sample, mask: np.ndarray) -> Tensor:
    """The model's input with the mask alone, on zeros, enlarged until its longer side fills the frame."""
    pixels = masked(sample, mask, "zero")
    rows, columns = enlarge(mask, pixels.shape[-1]).nonzero()
    box = pixels[..., rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    high, wide = (max(box.shape[-2:]) - side for side in box.shape[-2:])
    square = F.pad(box, (wide // 2, wide - wide // 2, high // 2, high - high // 2))
    return F.interpolate(square, pixels.shape[-2:], mode="bicubic")


def masked_embeddings(pairs: Sequence[tuple[Sample, np.ndarray]], fill: Fill) -> Tensor:
    """Unit embeddings [pairs, dimensions] of images with all but a mask filled. The masks have one shape.

    Variants of a method that arrive at the same mask for an image share its pass.
    """
    samples, masks = zip(*pairs, strict=True)

    def encode(places: list[int]) -> Tensor:
        pixels = _masked(Batch(samples[i] for i in places), np.stack([masks[i] for i in places]), fill)
        return samples[0].backbone.encode_images(pixels)

    return once_each(samples, [("masked", fill, mask.shape, mask.tobytes()) for mask in masks], encode)


def _masked(batch: Batch, masks: np.ndarray, fill: Fill) -> Tensor:
    pixels = batch.pixels()
    keep = to_device(enlarge(masks, pixels.shape[-1]), pixels.device)[:, None]
    if fill == "zero":
        return torch.where(keep, pixels, 0)
    colours = np.stack([backdrop(sample.crops(1)[0].numpy(), fill, sample.seed) for sample in batch])
    return torch.where(keep, pixels, batch[0].backbone.normalise(torch.from_numpy(colours)))
