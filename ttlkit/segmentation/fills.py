"""Replacing what lies outside a mask, and encoding the result."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ttlkit.sample import Batch, Sample
from ttlkit.segmentation.masks import enlarge

Fill = Literal["zero", "black", "white", "noise", "blur"]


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
    backbone = pairs[0][0].backbone
    known: list[dict[bytes, Tensor]] = [sample.once(("masked", fill, m.shape), dict) for sample, m in pairs]
    keys = [mask.tobytes() for _, mask in pairs]
    missing = [i for i, key in enumerate(keys) if key not in known[i]]

    def encode(part: slice) -> tuple[Tensor]:
        samples, masks = zip(*(pairs[i] for i in missing[part]), strict=True)
        return (backbone.encode_images(_masked(Batch(samples), np.stack(masks), fill)),)

    if missing:
        for i, embedding in zip(missing, backbone.chunked(encode, len(missing))[0], strict=True):
            known[i][keys[i]] = embedding
    return torch.stack([embeddings[key] for embeddings, key in zip(known, keys, strict=True)])


def _masked(batch: Batch, masks: np.ndarray, fill: Fill) -> Tensor:
    pixels = batch.pixels()
    keep = torch.from_numpy(enlarge(masks, pixels.shape[-1])).to(pixels.device)
    return torch.where(keep[:, None], pixels, _background(batch, pixels, fill))


def _background(batch: Batch, pixels: Tensor, fill: Fill) -> Tensor:
    """What shows outside the masks, as normalised pixels."""
    if fill == "zero":  # after normalisation, so the mean colour of the model's training images
        return pixels.new_zeros(())
    if fill == "blur":
        from torchvision.transforms.functional import gaussian_blur

        for kernel in ([51, 1], [1, 51]) * 3:  # 51 x 51 three times, an axis at a time
            pixels = gaussian_blur(pixels, kernel, [30.0, 30.0])
        return pixels
    shape = *pixels.shape[-2:], 3
    if fill == "noise":
        colours = np.stack([np.random.default_rng(s.seed).integers(0, 256, shape, np.uint8) for s in batch])
    else:
        colours = np.full((1, *shape), {"black": 0, "white": 255}[fill], np.uint8)
    return batch[0].backbone.normalise(torch.from_numpy(colours))
