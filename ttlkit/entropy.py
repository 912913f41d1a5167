"""Entropy of a prediction, and how much each view counts in TTL's loss."""

import torch
from torch import Tensor


def entropy(logits: Tensor) -> Tensor:
    """H = -Σ p log p over the last axis, in nats."""
    log_p = logits.float().log_softmax(-1)
    return -(log_p.exp() * log_p).sum(-1)


def confidence_weights(entropies: Tensor, epsilon: float = 0.4) -> Tensor:
    """β = exp(ε - H), held constant: the surer a view, the more it counts."""
    return torch.exp(epsilon - entropies.detach())


def surest(entropies: Tensor, share: float) -> Tensor:
    """Indices of the ⌊share · N⌋ views of lowest entropy, surest first, along the last axis; at least one."""
    return entropies.argsort(stable=True)[..., : max(1, int(share * entropies.shape[-1] + 1e-9))]
