"""Patch features that keep their place, and the core that a prompt picks out among them."""

import torch
from torch import Tensor
from torch.nn import functional as F

from ttlkit.backbone.towers import Vision


def dense_features(vision: Vision, hidden: Tensor) -> Tensor:
    """Unit features in the joint space, [n, patches, dimensions], from the input of the last block.

    Queries attend to queries, with no residual and no MLP, as in ClearCLIP (Lan et al., ECCV 2024).
    The block's usual output mixes the whole image into every patch.
    """
    block = vision.blocks[-1]
    normed = block.norm1(hidden)
    q, v = (block.qkv[p](normed).unflatten(-1, (block.heads, -1)).transpose(1, 2).float() for p in "qv")
    mixed = F.scaled_dot_product_attention(q, q, v).transpose(1, 2).flatten(2).to(hidden.dtype)
    rows, columns = vision.grid
    return F.normalize(vision.project(block.out(mixed))[:, -rows * columns :], dim=-1)


def otsu(values: Tensor) -> Tensor:
    """A mask of each row's high values, by Otsu's threshold of most variance between high and low ones."""
    ordered, n = values.sort().values, values.shape[-1]
    below = torch.arange(1, n, device=values.device)
    sums = (ordered - ordered.mean(-1, keepdim=True)).cumsum(-1)[:, :-1]
    return values >= ordered.gather(-1, 1 + (sums**2 / (below * (n - below))).argmax(-1, keepdim=True))


def core_of(likeness: Tensor) -> Tensor:
    """A mask of the patches that are most like the general prompt, [n, rows, columns]. It is never empty."""
    x = F.pad(likeness, (1, 1, 1, 1), mode="replicate")
    x = x[:, :-2] + 2 * x[:, 1:-1] + x[:, 2:]  # smoothing drops lone patches and fills holes
    x = x[..., :-2] + 2 * x[..., 1:-1] + x[..., 2:]
    return otsu(x.flatten(1)).view_as(likeness)
