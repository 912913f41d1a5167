"""Low-rank adapters on the attention projections."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import torch
from torch import Tensor

from ttlkit.backbone.towers import Tower
from ttlkit.support.digests import seed_from


@dataclass(frozen=True)
class LoRA:
    """Adds scale · B A h to a projection of h. Pass it to a tower's `run` as the adapter."""

    blocks: tuple[int, ...]  # counted from 0
    projections: str
    scale: float
    a: Tensor  # [blocks, q k v, rank, width]; with [images] in front, each image has an adapter of its own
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
        at = ..., self.blocks.index(block), "qkv".index(projection), slice(None), slice(None)
        return y + (h @ self.a[at].mT.to(h.dtype)) @ (self.scale * self.b[at]).to(h.dtype)


@lru_cache(maxsize=16)
def _xavier(blocks: tuple[int, ...], rank: int, width: int, seed: int, device: torch.device) -> Tensor:
    """Each A has its own seed, so it is the same whichever other projections are adapted."""
    generators = [torch.Generator().manual_seed(seed_from(seed, b, p)) for b in blocks for p in "qkv"]
    draws = torch.stack([torch.randn(rank, width, generator=g, device="cpu") for g in generators])
    return (draws.view(len(blocks), 3, rank, width) * math.sqrt(2 / (rank + width))).to(device)
