"""One pre-norm transformer block with frozen weights, for either tower."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from ttlkit.backbone.linear import Linear

# Called with "q", "k" or "v" and that projection's input and output; returns the output to use.
Hook = Callable[[str, Tensor, Tensor], Tensor]

_FULL_PASS = 256
_ANY_SHAPE = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


@dataclass(frozen=True)
class Norm:
    weight: Tensor
    bias: Tensor
    eps: float

    @classmethod
    def of(cls, module: Any, dtype: torch.dtype) -> Self:
        return cls(module.weight.to(dtype), module.bias.to(dtype), module.eps)

    def __call__(self, x: Tensor) -> Tensor:
        return F.layer_norm(x, x.shape[-1:], self.weight.to(x.dtype), self.bias.to(x.dtype), self.eps)


@dataclass(frozen=True)
class Block:
    heads: int
    norm1: Norm
    qkv: dict[str, Linear]
    joint_qkv: Linear  # the same three projections as one matrix product
    out: Linear
    norm2: Norm
    up: Linear
    activation: Callable[[Tensor], Tensor]
    down: Linear

    @classmethod
    def of(cls, module: Any, dtype: torch.dtype) -> Self:
        """From a block of open_clip's own transformer, or of timm's."""
        attention = module.attn
        if hasattr(module, "ln_1"):
            norms, scales = (module.ln_1, module.ln_2), (module.ls_1, module.ls_2)
            weight, bias, out = attention.in_proj_weight, attention.in_proj_bias, attention.out_proj
            up, activation, down = module.mlp
        else:
            norms, scales = (module.norm1, module.norm2), (module.ls1, module.ls2)
            weight, bias, out = attention.qkv.weight, attention.qkv.bias, attention.proj
            up, activation, down = module.mlp.fc1, module.mlp.act, module.mlp.fc2
        gain = 1.0
        if type(activation).__name__ == "QuickGELU":  # x σ(1.702 x) is SiLU between rescaled weights
            gain, activation = 1.702, F.silu
        biases = [None] * 3 if bias is None else bias.chunk(3)
        return cls(
            heads=attention.num_heads,
            norm1=Norm.of(norms[0], dtype),
            qkv={p: Linear(w, b, dtype) for p, w, b in zip("qkv", weight.chunk(3), biases, strict=True)},
            joint_qkv=Linear(weight, bias, dtype),
            out=Linear(*_scaled(out.weight, out.bias, scales[0]), dtype),
            norm2=Norm.of(norms[1], dtype),
            up=Linear(up.weight, up.bias, dtype, gain),
            activation=activation,
            down=Linear(*_scaled(down.weight, down.bias * gain, scales[1]), dtype, 1 / gain),
        )

    def __call__(
        self, x: Tensor, hook: Hook | None = None, causal: bool | Tensor = False, cls_only: bool = False
    ) -> Tensor:
        """[n, tokens, width] to the same, or with `cls_only` to [n, 1, width] at a sixth of the cost."""
        mixed = self.attend(self.norm1(x), hook, causal, cls_only)
        x = self.out(mixed, residual=x[:, :1] if cls_only else x)
        return self.down(self.expand(self.norm2(x)), residual=x)

    def attend(
        self, normed: Tensor, hook: Hook | None = None, causal: bool | Tensor = False, cls_only: bool = False
    ) -> Tensor:
        """Attention, up to its last projection."""
        inputs = [normed[:, :1] if cls_only else normed, normed, normed]
        if cls_only:
            outputs = [layer(h) for layer, h in zip(self.qkv.values(), inputs, strict=True)]
        else:
            outputs = list(self.joint_qkv(normed).chunk(3, -1))
        if hook is not None:
            outputs = list(map(hook, "qkv", inputs, outputs))
        q, k, v = (y.unflatten(-1, (self.heads, -1)).transpose(1, 2) for y in outputs)
        return _attention(q, k, v, causal).transpose(1, 2).flatten(2)

    def expand(self, normed: Tensor) -> Tensor:
        """The MLP, up to its last projection."""
        return self.up.then_silu(normed) if self.activation is F.silu else self.activation(self.up(normed))


def _attention(q: Tensor, k: Tensor, v: Tensor, causal: bool | Tensor) -> Tensor:
    """On [n, heads, tokens, depth]. `causal` may be a mask that says which keys each query sees."""
    hides = isinstance(causal, Tensor) and causal.dtype == torch.bool
    if q.is_cpu and q.dtype == torch.bfloat16 and (causal is False or hides):  # beats the fused CPU kernel
        scores = (q * q.shape[-1] ** -0.5) @ k.contiguous().mT
        if isinstance(causal, Tensor):
            scores.masked_fill_(~causal, -torch.inf)
        return scores.softmax(-1) @ v
    # cuDNN's kernel is built anew for each shape, which only the full passes of a large GPU repeat enough.
    with sdpa_kernel(_ANY_SHAPE) if q.is_cuda and len(q) != _FULL_PASS else nullcontext():
        if isinstance(causal, Tensor):
            return F.scaled_dot_product_attention(q, k, v, causal)
        return F.scaled_dot_product_attention(q, k, v, is_causal=causal)


def _scaled(weight: Tensor, bias: Tensor, layer_scale: Any) -> tuple[Tensor, Tensor]:
    if not hasattr(layer_scale, "gamma"):
        return weight, bias
    return weight * layer_scale.gamma[:, None], bias * layer_scale.gamma
