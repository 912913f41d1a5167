"""Random views cut on a GPU, with the very pixels that Pillow gives.

Pillow needs a millisecond a view, several times what a fast GPU needs to adapt on it.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

_UNIT = 2**22  # Pillow rounds its weights to 22 bits, so sums of their products with bytes are exact in fp64
_MOST_VALUES = 2**25  # of taps or half-resized views at once, which bounds the memory for a large photo
_KERNEL_PHOTOS = 4  # Triton takes a second or two to start, which a call with fewer photos would not repay


def cuts_views(device: torch.device) -> bool:
    """Whether random views are cut on this device, and not by Pillow."""
    return device.type == "cuda"


def to_device(arrays: np.ndarray | Sequence[np.ndarray], device: torch.device) -> Tensor:
    """An array, or several joined along their first axis, sent to the device without waiting for it."""
    parts = [arrays] if isinstance(arrays, np.ndarray) else arrays
    shape = sum(map(len, parts)), *parts[0].shape[1:]
    dtype = torch.from_numpy(np.empty(0, parts[0].dtype)).dtype
    on_cuda = device.type == "cuda"
    joined = torch.empty(shape, dtype=dtype, device="cpu", pin_memory=on_cuda)
    np.concatenate(parts, out=joined.numpy())
    return joined.to(device, non_blocking=on_cuda)


def cut_views(
    photos: Sequence[np.ndarray], cuts: Sequence[np.ndarray], size: int, device: torch.device
) -> Sequence[Tensor]:
    """For each photo [height, width, 3] and its `Cut`s [views, 5], the views: uint8 [views, size, size, 3].

    Like Pillow it resizes along one axis, rounds to bytes, and then resizes along the other.
    """
    if len(photos) >= _KERNEL_PHOTOS and (resize := kernel(device)):
        return _cut_together(resize, photos, cuts, size, device)
    return [_cut_one(photo, own, size, device) for photo, own in zip(photos, cuts, strict=True)]


@cache
def kernel(device: torch.device) -> Callable[..., Tensor] | None:
    """The Triton kernel, or None on a machine that lacks Triton or the C compiler that Triton needs."""
    try:
        from ttlkit.inputs.view_kernel import resize

        _cut_together(resize, [np.zeros((2, 2, 3), np.uint8)], [np.array([[0, 0, 2, 2, 0]])], 224, device)
    except Exception:  # each missing part raises an error of its own kind
        return None
    return resize


def _cut_together(
    resize: Callable[..., Tensor],
    photos: Sequence[np.ndarray],
    cuts: Sequence[np.ndarray],
    size: int,
    device: torch.device,
) -> Sequence[Tensor]:
    counts, table = [len(own) for own in cuts], np.concatenate(cuts)
    starts = np.cumsum([0, *(photo.size for photo in photos[:-1])])
    places = np.repeat(
        [(start, photo[0].size) for start, photo in zip(starts, photos, strict=True)], counts, 0
    )
    taps = _tap_counts(table, size)
    pixels = to_device([photo.reshape(-1) for photo in photos], device)
    layouts = to_device(np.column_stack([places, _height_first(table, size), taps]).astype(np.int64), device)
    step, parts = max(1, _MOST_VALUES // (8 * size * int(taps.max()))), []
    for start in range(0, len(table), step):
        sources, weights = _taps(table[start : start + step], size, device)
        parts.append(resize(pixels, layouts[start : start + step].clone(), sources, weights * _UNIT))
    return torch.cat(parts).split(counts)


def _cut_one(photo: np.ndarray, cuts: np.ndarray, size: int, device: torch.device) -> Tensor:
    pixels, tall = to_device(photo, device), _height_first(cuts, size)
    sources, weights = _taps(cuts, size, device)
    views = pixels.new_empty(len(cuts), size, size, 3)
    for axis, lines, target in (0, pixels.transpose(0, 1), views), (1, pixels, views.transpose(1, 2)):
        group, length = np.flatnonzero(tall == axis), lines.shape[1]
        step = max(1, _MOST_VALUES // (length * size * 3))
        for start in range(0, len(group), step):
            some = to_device(group[start : start + step], device)
            source, weight = sources[some], weights[some]
            half = _mix(lines, source[:, axis], weight[:, axis]).transpose(1, 2)  # [views, length, size, 3]
            starts = torch.arange(0, len(some) * length, length, device=device).view(-1, 1, 1)
            target[some] = _mix(half, source[:, 1 - axis] + starts, weight[:, 1 - axis])
    return views


def _height_first(cuts: np.ndarray, size: int) -> np.ndarray:
    """Pillow 13 starts with the height if that shrinks over twice as much. The order can move a value."""
    wider, higher = (cuts[:, 2:4] - cuts[:, :2] - size).T
    return higher > np.maximum(0, 2 * wider)


def _tap_counts(cuts: np.ndarray, size: int) -> np.ndarray:
    """The most lines of the photo that a line of the view is a mean of, [views, x y]."""
    return -(-2 * np.maximum(cuts[:, 2:4] - cuts[:, :2], size) // size)


def _taps(cuts: np.ndarray, size: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """The lines that each new line is a mean of, and their weights: both [views, x y, size, most]."""
    table, most = to_device(cuts.astype(np.float64), device), int(_tap_counts(cuts, size).max())
    corners, lengths, flips = table[:, :2], table[:, 2:4] - table[:, :2], table[:, 4] > 0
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
