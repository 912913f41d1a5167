"""The passes of an image's views through the vision encoder: everything that makes TTL fast.

- The blocks before the first adapted one never see LoRA, so their output is computed once and kept.
- Views do not interact, so one backward pass gives each view's own gradient. The gradient of any weighted
  sum of the entropies follows from those, so all of TTL's one-step variants share that pass.
- Images do not interact either, so a pass holds the views of several, and Python never waits for the GPU.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor

from ttlkit.backbone.towers import Vision
from ttlkit.entropy import entropy
from ttlkit.lora import LoRA
from ttlkit.sample import Batch, Sample
from ttlkit.task import Task

# Each view's gradient is brought to this size before it enters the blocks. A sure view's is tiny, fp16
# would round it to zero, and Adam's first step follows the sign of a gradient however small.
_GRADIENT_SIZE = 64.0


class Passes:
    """The first `views` views of each image in a batch, as the encoder with a LoRA sees them."""

    def __init__(self, batch: Batch, task: Task, lora: LoRA, views: int) -> None:
        self.batch, self.task, self.lora, self.views = batch, task, lora, views
        self.vision, self.block = task.backbone.vision, lora.blocks[0]

    @cached_property
    def adapters(self) -> LoRA:
        """Each image's own copy of the untrained LoRA."""
        a, b = (m.expand(len(self.batch), *m.shape).requires_grad_() for m in (self.lora.a, self.lora.b))
        return replace(self.lora, a=a, b=b)

    @cached_property
    def logits(self) -> Tensor:
        """[images, views, classes], before any step."""
        return self.task.logits(torch.stack([embeddings for embeddings, _ in self._first_pass]))

    def entropies(self, adapters: LoRA, chosen: Tensor) -> Tensor:
        """The entropies of each image's chosen views, [images, chosen], with gradients for its adapter."""
        if adapters is self.adapters:  # B is zero, so A has no gradient
            for_b = [gradients for _, gradients in self._first_pass]
            return _KnownGradients.apply(entropy(self.logits), [for_b], adapters.b).gather(1, chosen)
        later = map(self._later_pass, self.batch, chosen, adapters.a.detach(), adapters.b.detach())
        embeddings, *gradients = zip(*later, strict=True)
        entropies = entropy(self.task.logits(torch.stack(embeddings)))
        return _KnownGradients.apply(entropies, gradients, adapters.b, adapters.a)

    @torch.no_grad()
    def centres(self, adapters: LoRA | None = None) -> Tensor:
        """The embeddings of view 0, [images, dimensions], each through its image's adapter, if given."""
        self.batch.hidden(self.block, 1)
        hidden = torch.cat([sample.hidden(self.block, 1) for sample in self.batch])

        def encode(part: slice) -> tuple[Tensor]:
            lora = adapters and replace(adapters, a=adapters.a[part], b=adapters.b[part])
            return (self.vision.head(self.vision.run(hidden[part], self.block, adapter=lora)),)

        return self.task.backbone.chunked(encode, len(hidden))[0]

    @cached_property
    def _first_pass(self) -> list[tuple[Tensor, ...]]:
        """Each image's embeddings, and its views' gradients for B. Other methods find the embeddings done."""
        lora, block, n = self.lora, self.block, self.views
        key = "ttl", self.task.classes, lora.blocks, lora.a.shape, lora.scale
        self.batch.hidden(block, n)
        gradients = partial(view_gradients, self.vision, lora, loss=self._entropy)
        results = self.batch.per_view(key, n, lambda sample: sample.hidden(block, n), gradients)
        for sample, (embeddings, _) in zip(self.batch, results, strict=True):
            sample.keep_embeddings(embeddings)
        return results

    def _later_pass(self, sample: Sample, chosen: Tensor, a: Tensor, b: Tensor) -> tuple[Tensor, ...]:
        hidden, lora = sample.hidden(self.block, self.views), replace(self.lora, a=a, b=b)
        return self.task.backbone.chunked(
            lambda part: view_gradients(self.vision, lora, hidden[chosen[part]], self._entropy, trained=True),
            len(chosen),
        )

    def _entropy(self, embeddings: Tensor) -> Tensor:
        return entropy(self.task.logits(embeddings))


class _KnownGradients(torch.autograd.Function):
    """Joins values [images, views] to the parameters for which each value's gradient is known already."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, gradients: list[list[Tensor]], *_parameters: Tensor) -> Tensor:
        ctx.gradients = gradients  # for each parameter and each image, [views, ...]
        return values.clone()

    @staticmethod
    def backward(ctx: Any, weights: Tensor) -> tuple[Tensor | None, ...]:
        weigh = partial(torch.tensordot, dims=1)
        return None, None, *(torch.stack(list(map(weigh, weights, known))) for known in ctx.gradients)


def view_gradients(
    vision: Vision, lora: LoRA, hidden: Tensor, loss: Callable[[Tensor], Tensor], trained: bool = False
) -> tuple[Tensor, ...]:
    """Each view's embedding, then the gradient of its own loss for B and, if the LoRA is `trained`, for A.

    `hidden` enters the first adapted block, and `loss` maps embeddings to one value a view. One backward
    pass gives ∂loss/∂y for each view at every projection's output y. The two LoRA gradients,
    [views, blocks, q k v, rank, width], are small products with that.
    """
    inputs, outputs = [], []

    def watch(block: int, projection: str, h: Tensor, y: Tensor) -> Tensor:
        if block in lora.blocks:
            y = lora(block, projection, h, y) if trained else y
            y = y if y.requires_grad else y.detach().requires_grad_()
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
    if trained:
        b = lora.b.flatten(0, 1).to(hidden.dtype)
        gradients.append([(slopes[i] @ b[i].T).mT @ h for i, h in enumerate(inputs)])
    unscale = lora.scale * size.view(-1, 1, 1, 1, 1)
    return embeddings.detach(), *(torch.stack(g, 1).unflatten(1, (-1, 3)) * unscale for g in gradients)
