"""Projections onto and off the span of a few embeddings."""

import torch
from torch import Tensor

from ttlkit.support.errors import InputError


def onto(vectors: Tensor) -> Tensor:
    """QQᵀ, for an orthonormal basis Q of the rows' span: [dimensions, dimensions].

    A repeated or dependent row adds nothing, where a QR factorisation would add an arbitrary direction.
    """
    _, sizes, directions = torch.linalg.svd(vectors.cpu().double(), full_matrices=False)
    basis = directions[sizes > 1e-4 * sizes[0].clamp_min(1)]  # below that is the encoder's rounding
    return (basis.T @ basis).to(vectors)


def off(vectors: Tensor) -> Tensor:
    """I - QQᵀ, which removes the rows' span."""
    projection = torch.eye(vectors.shape[1]).to(vectors) - onto(vectors)
    if projection.trace() < 0.5:
        raise InputError(
            f"The attribute prompts span all {len(projection)} dimensions of the embedding; give fewer."
        )
    return projection
