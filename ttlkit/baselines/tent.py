"""TENT (Wang, Shelhamer, Liu, Olshausen and Darrell, arXiv 2006.10726), on the image encoder's norms."""

import copy
import math
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from ttlkit.backbone.block import Norm
from ttlkit.backbone.overflow import finite
from ttlkit.backbone.towers import Vision
from ttlkit.entropy import entropy
from ttlkit.methods.base import Streaming
from ttlkit.sample import Batch
from ttlkit.task import Task

_LOSS_SCALE = 128  # keeps fp16 gradients from underflowing


@dataclass(frozen=True)
class Tent(Streaming):
    """After every `batch` images, one Adam step that lowers their mean entropy. It is never reset."""

    name = "tent"

    batch: int = 200
    lr: float = 1e-3

    def __post_init__(self) -> None:
        self.require(self.batch >= 1, "batch must be at least 1")
        self.require(0 < self.lr < math.inf, "lr must be above 0")

    def check(self, task: Task) -> None:
        _ = task.backbone.vision  # refuses an image encoder that has no stages

    def check_count(self, images: int) -> None:
        self.require(
            images > self.batch,
            f"its first step comes after {self.batch} images, so on {images} it would be plain CLIP; "
            "give it more images, or a smaller batch as in tent:batch=8",
        )

    def advance(self, batch: Batch, task: Task, state: dict[str, Any]) -> Tensor:
        if not state:
            shape = 2 * task.backbone.vision.depth + 2, 2, task.backbone.vision.width
            zeros = torch.zeros(shape, device=task.backbone.device)  # [norms, scale and shift, width]
            state.update(offsets=zeros, gradient=zeros, seen=0)
        rows = []
        # One image at a time: Adam follows the gradient's sign, so the order of its sum must not vary.
        for pixels in batch.pixels().split(1):
            offsets = state["offsets"].detach().requires_grad_()
            with torch.enable_grad():
                vision = _adapted(task.backbone.vision, offsets)
                logits = task.logits(vision.head(vision.run(vision.embed(pixels))))
                (gradient,) = torch.autograd.grad(_LOSS_SCALE * entropy(logits).sum(), offsets)
            rows.append(logits.detach())  # from before the step, as in the authors' code
            state["gradient"] = state["gradient"] + finite(gradient) / _LOSS_SCALE
            state["seen"] += 1
            if state["seen"] % self.batch == 0:
                self.step(state)
        return torch.cat(rows)

    def step(self, state: dict[str, Any]) -> None:
        offsets = state["offsets"].clone()
        offsets.grad = state["gradient"] / self.batch
        optimizer = torch.optim.Adam([offsets], lr=self.lr)
        if "adam" in state:
            optimizer.load_state_dict(state["adam"])
        optimizer.step()
        state.update(
            offsets=offsets.detach(), gradient=torch.zeros_like(offsets), adam=optimizer.state_dict()
        )


class _ExactNorm(Norm):
    """Computed in fp32, since a step of 0.001 on a scale near 1 is lost in bf16."""

    def __call__(self, x: Tensor) -> Tensor:
        return super().__call__(x.float()).to(x.dtype)


def _adapted(vision: Vision, offsets: Tensor) -> Vision:
    """A copy that shares every weight, with `offsets` added to its norms' scales and shifts."""
    rows = iter(offsets)

    def moved(norm: Any) -> Any:
        scale, shift = next(rows)
        if isinstance(norm, torch.nn.Identity):
            return norm
        return _ExactNorm(norm.weight + scale, norm.bias + shift, norm.eps)

    twin = copy.copy(vision)
    twin.norm_pre, twin.norm_post = moved(vision.norm_pre), moved(vision.norm_post)
    twin.blocks = [
        replace(block, norm1=moved(block.norm1), norm2=moved(block.norm2)) for block in vision.blocks
    ]
    return twin
