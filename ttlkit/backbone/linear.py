"""A frozen linear layer. Nine tenths of every method's time is spent here."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F


def _uses_onednn(device: torch.device, dtype: torch.dtype) -> bool:
    if device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return False
    if dtype == torch.bfloat16:
        return torch.cpu._is_avx512_bf16_supported()
    return dtype == torch.float32 and torch.cpu._is_avx2_supported()


class Linear:
    """x Wᵀ + b, with gradients for x alone.

    On x86, W is packed once for oneDNN. `F.linear` repacks it at every call, and in fp32 goes
    through MKL, which runs at under half the speed on AMD processors.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype, gain: float = 1.0) -> None:
        self._source, self._gain, self._dtype = weight, gain, dtype
        self._packed = _uses_onednn(weight.device, dtype)
        self._bias = None if bias is None else (bias * gain).to(dtype)

    @cached_property
    def _weight(self) -> Tensor:
        weight = (self._source if self._gain == 1 else self._source * self._gain).to(self._dtype)
        return torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), 1024) if self._packed else weight

    @cached_property
    def transposed(self) -> "Linear":
        return Linear(self._source.T, None, self._dtype, self._gain)

    def __call__(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        if not self._packed:
            y = F.linear(x, self._weight, self._bias)
        elif torch.is_grad_enabled() and x.requires_grad:
            y = _Differentiable.apply(x, self)
        elif residual is not None and not residual.requires_grad:
            fused = torch.ops.mkldnn._linear_pointwise.binary
            return fused(x.contiguous(), residual.contiguous(), self._weight, self._bias, "add")
        else:
            y = torch.ops.mkldnn._linear_pointwise(x.contiguous(), self._weight, self._bias, "none", [], "")
        return y if residual is None else y + residual

    def then_silu(self, x: Tensor) -> Tensor:
        """SiLU of the layer's output. oneDNN applies it while the output is still in the cache."""
        if self._packed and not x.requires_grad:
            return torch.ops.mkldnn._linear_pointwise(
                x.contiguous(), self._weight, self._bias, "swish", [], ""
            )
        y = self(x)
        return F.silu(y, inplace=not y.requires_grad)


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, layer: Linear) -> Tensor:
        ctx.layer = layer
        return layer(x.detach())

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.layer.transposed(gradient), None
