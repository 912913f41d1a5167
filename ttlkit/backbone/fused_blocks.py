"""Running frozen blocks on a fast GPU, whose sums and norms wait on memory and are better done together."""

from collections.abc import Callable, Sequence
from functools import cache

import torch
from torch import Tensor

from ttlkit.backbone.block import Block, Norm

Kernel = Callable[[Tensor, Tensor, Norm], tuple[Tensor, Tensor]]

_LEAST_IMAGES = 128  # Triton takes a second or two to start, which only long runs on large GPUs repay


def kernel_for(x: Tensor, blocks: Sequence[Block]) -> Kernel | None:
    """The kernel that adds and norms at once, if it is worth using on x and no gradient is wanted."""
    if not x.is_cuda or len(x) < _LEAST_IMAGES or x.requires_grad or not blocks:
        return None
    norms = [norm for block in blocks for norm in (block.norm1, block.norm2)]
    if any(type(norm) is not Norm or norm.weight.requires_grad or norm.bias.requires_grad for norm in norms):
        return None
    return kernel(x.device, x.dtype, x.shape[-1])


@cache
def kernel(device: torch.device, dtype: torch.dtype, width: int) -> Kernel | None:
    """None on a machine that lacks Triton or the C compiler that Triton needs."""
    try:
        from ttlkit.backbone.norm_kernel import add_and_norm

        ones = torch.ones(width, device=device, dtype=dtype)
        add_and_norm(ones, ones, Norm(ones, ones, 1e-5))
    except Exception:  # each missing part raises an error of its own kind
        return None
    return add_and_norm


def run_fused(blocks: Sequence[Block], x: Tensor, add_and_norm: Kernel) -> Tensor:
    """The same as calling the blocks in turn, with each residual sum left to the norm that follows it."""
    change = None
    for block in blocks:
        x, normed = (x, block.norm1(x)) if change is None else add_and_norm(x, change, block.norm1)
        x, normed = add_and_norm(x, block.out(block.attend(normed)), block.norm2)
        change = block.down(block.expand(normed))
    return x if change is None else x + change
