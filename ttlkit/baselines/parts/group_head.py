"""A calibrated linear classifier of groups on frozen embeddings, for TTLSA."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

_BATCH, _STEPS_A_ROUND, _MAX_ROUNDS, _PATIENCE, _GAIN = 64, 50, 200, 5, 1e-3


def held_out_tenth(groups: Tensor, generator: torch.Generator) -> Tensor:
    """A mask of a random tenth of each group, rounded up, that leaves every group an image to train on."""
    held = torch.zeros_like(groups, dtype=torch.bool)
    for group in groups.unique():
        members = (groups == group).nonzero()[:, 0]
        count = min(math.ceil(len(members) / 10), len(members) - 1)
        held[members[torch.randperm(len(members), generator=generator)[:count]]] = True
    return held


def fit_head(embeddings: Tensor, groups: Tensor, seed: int) -> tuple[Tensor, Tensor]:
    """Weights [groups, dimensions] and biases whose softmax is the posterior under a uniform prior."""
    generator = torch.Generator().manual_seed(seed)
    gain = embeddings.shape[1] ** 0.5  # features of order 1, which the learning rate assumes
    x, log_prior = embeddings.cpu().double() * gain, groups.bincount().double().log()
    held = held_out_tenth(groups, generator)

    def descend(parameters: list[Tensor], logits: Callable[[Tensor], Tensor], rows: Tensor) -> None:
        """AdamW on `rows`, ending at the parameters with the lowest held-out loss."""

        def loss(chosen: Tensor) -> Tensor:
            return F.cross_entropy(logits(x[chosen]) + log_prior, groups[chosen])

        optimizer = torch.optim.AdamW([p.requires_grad_() for p in parameters], lr=1e-3)
        lowest, best_round, best = math.inf, 0, parameters
        for round_ in range(_MAX_ROUNDS):
            if (now := loss(held).item()) < lowest - _GAIN:
                lowest, best_round, best = now, round_, [p.detach().clone() for p in parameters]
            elif round_ - best_round >= _PATIENCE:
                break
            for draws in torch.randint(len(rows), (_STEPS_A_ROUND, _BATCH), generator=generator):
                optimizer.zero_grad()
                loss(rows[draws]).backward()
                optimizer.step()
        for parameter, value in zip(parameters, best):
            parameter.requires_grad_(False).copy_(value)

    weight = x.new_zeros(len(log_prior), x.shape[1])
    bias, shift, log_scale = torch.zeros_like(log_prior), torch.zeros_like(log_prior), x.new_zeros(())
    with torch.enable_grad():
        descend([weight, bias], lambda x: F.linear(x, weight, bias), (~held).nonzero()[:, 0])
        descend(
            [log_scale, shift],
            lambda x: log_scale.exp() * F.linear(x, weight, bias) + shift,
            held.nonzero()[:, 0],
        )
    return (log_scale.exp() * weight * gain).to(embeddings), (log_scale.exp() * bias + shift).to(embeddings)
