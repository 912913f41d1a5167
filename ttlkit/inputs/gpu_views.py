"""Random views cut on a GPU, with the very pixels that Pillow gives.

Pillow needs a millisecond a view, several times what a fast GPU needs to adapt on it.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from ttlkit.inputs.views import Cut

_UNIT = 2**22  # Pillow rounds its weights to 22 bits, so sums of their products with bytes are exact in fp64
_MOST_VALUES = 2**25  # of half-resized views at once, which bounds the memory for a large photo


def cut_views(image: Image.Image, cuts: Sequence[Cut], size: int, device: torch.device) -> Tensor:
    """uint8 [views, size, size, 3]. Like Pillow it resizes along one axis, rounds, then along the other."""
    pixels = torch.from_numpy(np.array(image)).to(device, non_blocking=True)
    table = torch.tensor([(*box, flip) for box, flip in cuts], dtype=torch.float64).to(
        device, non_blocking=True
    )
    most = math.ceil(2 * max(*image.size, size) / size) + 1
    sources, weights = _taps(table[:, :2], table[:, 2:4] - table[:, :2], table[:, 4] > 0, size, most)
    # Pillow 13 starts with the height if that shrinks over twice as much. Another order moves a grey level.
    tall = [bottom - top - size > max(0, 2 * (right - left - size)) for (left, top, right, bottom), _ in cuts]
    views = pixels.new_empty(len(cuts), size, size, 3)
    for axis, lines, target in (0, pixels.transpose(0, 1), views), (1, pixels, views.transpose(1, 2)):
        group = [i for i, first in enumerate(tall) if first == axis]
        length = lines.shape[1]
        step = max(1, _MOST_VALUES // (length * size * 3))
        for start in range(0, len(group), step):
            some = torch.tensor(group[start : start + step]).to(device, non_blocking=True)
            source, weight = sources[some], weights[some]
            half = _mix(lines, source[:, axis], weight[:, axis]).transpose(1, 2)  # [views, length, size, 3]
            starts = torch.arange(0, len(some) * length, length, device=device).view(-1, 1, 1)
            target[some] = _mix(half, source[:, 1 - axis] + starts, weight[:, 1 - axis])
    return views


def _taps(corners: Tensor, lengths: Tensor, flips: Tensor, size: int, most: int) -> tuple[Tensor, Tensor]:
    """The lines that each new line is a mean of, and their weights: both [views, x y, size, most]."""
    steps = torch.arange(max(size, most), dtype=lengths.dtype, device=lengths.device)
    places = steps[:size].repeat(len(flips), 2, 1)
    places[:, 0] = torch.where(flips[:, None], steps[:size].flip(0), steps[:size])
    lengths = lengths[..., None, None]
    centres, reach = (places[..., None] + 0.5) * (lengths / size), (lengths / size).clamp_min(1)
    lines = (centres - reach + 0.5).floor().clamp_min(0) + steps[:most]
    weights = (1 - (lines + 0.5 - centres).abs() / reach).clamp_min(0) * (lines < lengths)
    weights = (weights / weights.sum(-1, keepdim=True) * _UNIT + 0.5).floor() / _UNIT
    return (corners[..., None, None] + lines.minimum(lengths - 1)).long(), weights


def _mix(lines: Tensor, sources: Tensor, weights: Tensor) -> Tensor:
    """Weighted sums of lines [..., pixels, 3], rounded to bytes: [views, size, pixels, 3]."""
    rows = lines.to(torch.float64, memory_format=torch.contiguous_format).view(-1, lines.shape[-2] * 3)
    sums = F.embedding_bag(sources.flatten(0, 1), rows, per_sample_weights=weights.flatten(0, 1), mode="sum")
    return sums.add_(0.5).to(torch.uint8).view(*sources.shape[:2], -1, 3)
