"""The patch tokens of the latest images of a stream."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from torch import Tensor

UNIT = 2.0**-16  # Gram matrices are added up as whole multiples of this


@dataclass(frozen=True, eq=False)
class Queue:
    """An image and those just before it. It never changes, so variants of a method can share one."""

    images: tuple[Hashable, ...] = ()  # what tells each image from the others, oldest first
    tokens: tuple[Tensor, ...] = ()  # each [patches, dimensions]
    grams: tuple[Tensor, ...] = ()  # each image's Gram matrix, tokensᵀ tokens, in `UNIT`s
    # Their sum, in integers. In floating point, images that have left would still show in the last digits,
    # and a resumed run could differ from an unbroken one.
    total: Tensor | int = 0

    def joined(self, image: Hashable, tokens: Tensor, length: int) -> "Queue":
        """The queue with one more image, and without the oldest if that makes more than `length`."""
        tokens = tokens.clone()  # a view would keep its whole batch in memory
        gram = (tokens.T @ tokens).div_(UNIT)
        total = gram.long().add_(self.total)
        if len(self.images) == length:
            total -= self.grams[0].long()
        return Queue(
            (*self.images, image)[-length:],
            (*self.tokens, tokens)[-length:],
            (*self.grams, gram)[-length:],
            total,
        )

    def __deepcopy__(self, memo: Any) -> "Queue":
        return self
