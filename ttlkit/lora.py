"""Low-rank adapters on the attention projections, and their gradient for each view."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import torch
from torch import Tensor

from ttlkit.backbone.towers import Tower, Vision
from ttlkit.support.digests import seed_from

# Each view's gradient is brought to this size before it enters the blocks. A sure view's is tiny, fp16
# would round it to zero, and Adam's first step follows the sign of a gradient however small.
_GRADIENT_SIZE = 64.0


@dataclass(frozen=True)
class LoRA:
    """Adds scale · B A h to a projection of h. Pass it to a tower's `run` as the adapter."""

    blocks: tuple[int, ...]  # counted from 0
    projections: str
    scale: float
    a: Tensor  # [blocks, q k v, rank, width]
    b: Tensor  # B transposed, so shaped as A

    @classmethod
    def initial(
        cls, tower: Tower, blocks: tuple[int, ...], projections: str, rank: int, alpha: float, seed: int
    ) -> Self:
        a = _xavier(blocks, rank, tower.width, seed, tower.blocks[0].norm1.weight.device).clone()
        return cls(blocks, projections, alpha / rank, a, torch.zeros_like(a))

    def __call__(self, block: int, projection: str, h: Tensor, y: Tensor) -> Tensor:
        if block not in self.blocks or projection not in self.projections:
            return y
        at = self.blocks.index(block), "qkv".index(projection)
        return y + (h @ self.a[at].T.to(h.dtype)) @ (self.scale * self.b[at]).to(h.dtype)


@lru_cache(maxsize=16)
def _xavier(blocks: tuple[int, ...], rank: int, width: int, seed: int, device: torch.device) -> Tensor:
    """Each A has its own seed, so it is the same whichever other projections are adapted."""
    generators = [torch.Generator().manual_seed(seed_from(seed, b, p)) for b in blocks for p in "qkv"]
    draws = torch.stack([torch.randn(rank, width, generator=g, device="cpu") for g in generators])
    return (draws.view(len(blocks), 3, rank, width) * math.sqrt(2 / (rank + width))).to(device)


def view_gradients(
    vision: Vision, lora: LoRA, hidden: Tensor, loss: Callable[[Tensor], Tensor], fresh: bool = False
) -> tuple[Tensor, ...]:
    """Each view's embedding, then the gradient of its own loss for B and, once B is not zero, for A.

    `hidden` enters the first adapted block, and `loss` maps embeddings to one value a view. Views do
    not interact, so one backward pass gives ∂loss/∂y for each of them at every projection's output y;
    the two LoRA gradients, [views, blocks, q k v, rank, width], are small products with that.
    `fresh` promises that B is zero, which spares waiting for a GPU to say so.
    """
    trained = not fresh and bool(lora.b.any())
    inputs, outputs = [], []

    def watch(block: int, projection: str, h: Tensor, y: Tensor) -> Tensor:
        if block in lora.blocks:
            y = (lora(block, projection, h, y) if trained else y).requires_grad_()
            inputs.append(h.detach())
            outputs.append(y)
        return y

    with torch.enable_grad():
        embeddings = vision.head(vision.run(hidden, lora.blocks[0], adapter=watch))
        (slope,) = torch.autograd.grad(loss(embeddings).sum(), embeddings)
    size = slope.abs().amax(-1, keepdim=True).clamp_min(1e-30) / _GRADIENT_SIZE
    slopes = torch.autograd.grad(embeddings, outputs, slope / size)

    a = lora.a.flatten(0, 1).to(hidden.dtype)
    gradients = [[(h @ a[i].T).mT @ slopes[i] for i, h in enumerate(inputs)]]
    if trained:  # a fresh B is never read: a CUDA graph would keep its address after it is freed
        b = lora.b.flatten(0, 1).to(hidden.dtype)
        gradients.append([(slopes[i] @ b[i].T).mT @ h for i, h in enumerate(inputs)])
    unscale = lora.scale * size.view(-1, 1, 1, 1, 1)
    return embeddings.detach(), *(torch.stack(g, 1).unflatten(1, (-1, 3)) * unscale for g in gradients)
