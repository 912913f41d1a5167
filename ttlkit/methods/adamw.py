"""AdamW with PyTorch's defaults, written out.

Its first step has a closed form, and `torch.optim` takes longer to import than a photo to classify.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

BETAS, EPS, WEIGHT_DECAY = (0.9, 0.999), 1e-8, 0.01


class AdamW:
    def __init__(self, lr: float) -> None:
        self.lr, self.steps = lr, 0
        self.moments: dict[int, tuple[Tensor, Tensor]] = {}  # each gradient's running mean, and its square's

    def step(self, loss: Tensor, parameters: Sequence[Tensor]) -> list[Tensor]:
        """The parameters after one step down the loss, as new tensors that are ready for another."""
        gradients = torch.autograd.grad(loss, parameters, materialize_grads=True)
        self.steps += 1
        return [
            (parameter.detach() * (1 - self.lr * WEIGHT_DECAY))
            .sub_(self._direction(i, g), alpha=self.lr)
            .requires_grad_()
            for i, (parameter, g) in enumerate(zip(parameters, gradients, strict=True))
        ]

    def _direction(self, i: int, g: Tensor) -> Tensor:
        mean, square = g, g * g  # so the first step is g / (|g| + ε): the gradient's sign, all but exactly
        if self.steps > 1:
            shares = [(1 - beta) / (1 - beta**self.steps) for beta in BETAS]  # with the bias corrected
            mean, square = map(torch.lerp, self.moments[i], (mean, square), shares)
        self.moments[i] = mean, square
        return mean / (square.sqrt() + EPS)
