"""Each image's nearest neighbours among all the images of a set."""

import torch
from torch import Tensor

from ttlkit.methods.base import Method

# The search compares every pair. At this size that adds about 3% to the arithmetic of encoding the images.
MAX_IMAGES = 1_000_000
_PAIRS_AT_ONCE = 1 << 24


def require_searchable(method: Method, images: int) -> None:
    method.require(
        images <= MAX_IMAGES, f"{images:,} images is over its limit of {MAX_IMAGES:,}; label them in parts"
    )


def nearest(features: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The cosines and rows of each unit vector's nearest others, nearest first: two of [images, count].

    A set that is too small gives fewer columns. The table of all pairs is never held whole.
    """
    images = len(features)
    count, step = min(count, images - 1), max(1, _PAIRS_AT_ONCE // images)
    cosines = features.new_empty(images, count)
    rows = torch.empty_like(cosines, dtype=torch.long)
    for start in range(0, images, step):
        part = slice(start, start + step)
        pairs = features[part] @ features.T
        pairs.diagonal(start).fill_(-torch.inf)
        cosines[part], rows[part] = pairs.topk(count)
    return cosines, rows
