"""The Triton kernel behind `fused_blocks`: a residual sum and its layer norm, in one trip through memory."""

from typing import no_type_check

import torch
import triton
import triton.language as tl
from torch import Tensor

from ttlkit.backbone.block import Norm


def add_and_norm(x: Tensor, change: Tensor, norm: Norm) -> tuple[Tensor, Tensor]:
    """`x + change`, and `norm` of that sum."""
    x, change, width = x.contiguous(), change.contiguous(), x.shape[-1]
    total, normed = torch.empty_like(x), torch.empty_like(x)
    with torch.cuda.device_of(x):
        _add_and_norm[(x.numel() // width,)](
            x, change, norm.weight, norm.bias, total, normed, norm.eps, width, triton.next_power_of_2(width)
        )
    return total, normed


@triton.jit
@no_type_check
def _add_and_norm(x, change, weight, bias, total, normed, eps, width: tl.constexpr, padded: tl.constexpr):
    column = tl.arange(0, padded)
    inside, place = column < width, tl.program_id(0).to(tl.int64) * width + column
    exact = tl.load(x + place, inside, 0.0).to(tl.float32) + tl.load(change + place, inside, 0.0).to(
        tl.float32
    )
    rounded = exact.to(total.dtype.element_ty)  # the norm sees what it would see after torch's own sum
    tl.store(total + place, rounded, inside)
    row = rounded.to(tl.float32)
    centred = tl.where(inside, row - tl.sum(row) / width, 0.0)
    unit = centred * tl.rsqrt(tl.sum(centred * centred) / width + eps)
    scale, shift = tl.load(weight + column, inside, 0.0), tl.load(bias + column, inside, 0.0)
    tl.store(normed + place, (unit * scale.to(tl.float32) + shift.to(tl.float32)).to(rounded.dtype), inside)
