"""The patch tokens of the latest images, and their principal components."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

COMPONENTS = 3
RANK = 16
_ITERATIONS = 5  # as close to the exact components as `torch.svd_lowrank` comes, or closer
_UNIT = 2.0**-16


@dataclass(frozen=True, eq=False)
class Queue:
    """Never changed once made, so that variants of a method can share one."""

    images: tuple[int, ...] = ()  # their seeds, oldest first
    tokens: tuple[Tensor, ...] = ()  # each [patches, dimensions]
    grams: tuple[Tensor, ...] = ()  # each tokensᵀ tokens, in `_UNIT`s
    # Their sum, in integers. In floating point, images that have left would still show in the last digits,
    # and a resumed run could differ from an unbroken one.
    total: Tensor | int = 0

    def joined(self, image: int, tokens: Tensor, length: int) -> "Queue":
        """The queue with one more image, and without the oldest if that makes more than `length`."""
        tokens = tokens.clone()  # a view would keep its whole batch in memory
        gram = (tokens.T @ tokens).div_(_UNIT)
        total = gram.long().add_(self.total)
        if len(self.images) == length:
            total -= self.grams[0].long()
        return Queue(
            (*self.images, image)[-length:],
            (*self.tokens, tokens)[-length:],
            (*self.grams, gram)[-length:],
            total,
        )

    def components(self) -> Tensor:
        """The top right singular vectors of all the tokens, uncentred: [dimensions, 3].

        Subspace iteration, as in `torch.svd_lowrank`, but on the Gram matrix and from a fixed start.
        """
        gram = torch.as_tensor(self.total).float().cpu()  # small factorisations are quickest on the CPU
        basis = torch.randn(len(gram), min(RANK, len(gram)), generator=torch.Generator().manual_seed(0))
        for _ in range(_ITERATIONS):
            basis = torch.linalg.qr(gram @ basis).Q
        top = basis @ torch.linalg.eigh(basis.T @ gram @ basis).eigenvectors.flip(1)[:, :COMPONENTS]
        # A component's sign is arbitrary: make its largest entry positive, as scikit-learn does.
        return top * top.gather(0, top.abs().argmax(0, keepdim=True)).sign()

    def __deepcopy__(self, memo: Any) -> "Queue":
        return self
