"""Test-Time Low-rank adaptation (Imam, Gani, Huzaifa and Nandakumar, arXiv 2407.15913)."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ttlkit.backbone.cuda_graphs import replayed
from ttlkit.entropy import confidence_weights, entropy, surest
from ttlkit.inputs.views import SMALLEST_CROP
from ttlkit.lora import LoRA, view_gradients
from ttlkit.methods.base import Method, Scores, pack
from ttlkit.sample import Batch, Sample
from ttlkit.task import Task

MAX_VIEWS = 1024


class Adaptation(NamedTuple):
    view_logits: Tensor  # [views, classes], before the step
    weights: Tensor  # [views], each view's factor in the first step's loss
    embedding: Tensor  # of view 0, after the last step
    logits: Tensor  # [classes], after the last step


@dataclass(frozen=True)
class TTL(Method):
    """LoRA steps on the vision encoder's attention that lower the weighted entropy of the image's views."""

    name = "ttl"

    views: int = 64
    blocks: tuple[int, ...] | None = None  # counted from 1, as in the paper; the last three by default
    projections: str = "qv"
    rank: int = 16
    alpha: float = 32.0
    steps: int = 1
    lr: float = 5e-3
    weighted: bool = True
    epsilon: float = 0.4
    rho: float = 1.0  # the share of the views to adapt on, surest first
    octile: int | None = None  # adapt on one eighth of those views alone: 1 the surest, 8 the least sure
    smallest_crop: float = SMALLEST_CROP  # the least share of the photo's area that a random view keeps

    def __post_init__(self) -> None:
        letters = set(self.projections.lower())
        self.require(letters and letters <= set("qkv"), "projections must be letters of qkv")
        object.__setattr__(self, "projections", "".join(p for p in "qkv" if p in letters))
        self.require(1 <= self.views <= MAX_VIEWS, f"views must be from 1 to {MAX_VIEWS}")
        self.require(self.rank >= 1 and self.steps >= 1, "rank and steps must be at least 1")
        self.require(0 < self.rho <= 1, "rho must be above 0 and at most 1")
        self.require(0 < self.smallest_crop <= 1, "smallest_crop must be above 0 and at most 1")
        self.require(0 < self.alpha < math.inf and 0 < self.lr < math.inf, "alpha and lr must be above 0")
        self.require(abs(self.epsilon) <= 20, "epsilon must be from -20 to 20")
        if self.octile is not None:
            self.require(
                1 <= self.octile <= 8 <= self.views * self.rho, "octile must be 1 to 8, of 8 views or more"
            )

    def check(self, task: Task) -> None:
        self.initial(task)

    def initial(self, task: Task) -> LoRA:
        vision = task.backbone.vision
        numbers = range(1, vision.depth + 1)
        chosen = sorted(set(numbers[-3:] if self.blocks is None else self.blocks))
        self.require(chosen and set(chosen) <= set(numbers), f"blocks must be from 1 to {vision.depth}")
        self.require(self.rank <= vision.width, f"rank must be at most the width, {vision.width}")
        blocks = tuple(number - 1 for number in chosen)
        return LoRA.initial(vision, blocks, self.projections, self.rank, self.alpha, task.seed)

    def adapt(self, sample: Sample, task: Task) -> Adaptation:
        vision, lora = task.backbone.vision, self.initial(task)
        sample = sample.with_smallest_crop(self.smallest_crop)
        hidden = sample.hidden(lora.blocks[0], self.views)  # earlier blocks never see LoRA
        backward = partial(_backward, task, lora)

        def first_gradients(part: slice) -> tuple[Tensor, ...]:
            name = "gradients", lora.blocks, lora.scale
            return replayed(vision, name, backward, hidden[part], lora.a, task.text)

        def later_gradients(part: slice) -> tuple[Tensor, ...]:
            return backward(hidden[chosen[part]], lora.a, task.text, fresh=False)

        def forward(h: Tensor, a: Tensor, b: Tensor) -> tuple[Tensor]:
            return (vision.head(vision.run(h, lora.blocks[0], adapter=replace(lora, a=a, b=b)))[0],)

        embeddings, for_b = sample.per_view(_key(task, lora), self.views, first_gradients)
        sample.keep_embeddings(embeddings)
        view_logits = task.logits(embeddings)
        entropies = entropy(view_logits)
        chosen = surest(entropies, self.rho)
        if self.octile:
            chosen = chosen.tensor_split(8)[self.octile - 1]
        weights = torch.zeros_like(entropies).index_put((chosen,), self.weigh(entropies[chosen]))

        optimizer = torch.optim.AdamW([lora.a, lora.b], lr=self.lr)
        lora.a.grad, lora.b.grad = torch.zeros_like(lora.a), torch.tensordot(weights, for_b, 1)
        optimizer.step()
        for _ in range(self.steps - 1):
            embeddings, *per_view = task.backbone.chunked(later_gradients, len(chosen))
            later = self.weigh(entropy(task.logits(embeddings)))
            for matrix, gradient in zip((lora.b, lora.a), per_view, strict=False):
                matrix.grad = torch.tensordot(later, gradient, 1)
            optimizer.step()

        name = "adapted", lora.blocks, lora.projections, lora.scale
        (embedding,) = replayed(vision, name, forward, hidden[:1], lora.a, lora.b)
        return Adaptation(view_logits, weights, embedding, task.logits(embedding))

    def view_logits(self, batch: Batch, task: Task) -> Tensor:
        """[images, views, classes] before the step, in passes that span the images. `adapt` reuses them."""
        lora = self.initial(task)
        key, block = _key(task, lora), lora.blocks[0]
        batch.hidden(block, self.views)
        backward = partial(_backward, task, lora, a=lora.a, text=task.text)
        batch.per_view(key, self.views, lambda sample: sample.hidden(block, self.views), backward)
        return task.logits(torch.stack([sample.memory[key][0][: self.views] for sample in batch]))

    def weigh(self, entropies: Tensor) -> Tensor:
        """Each view's factor in the loss, mean(β · H)."""
        beta = confidence_weights(entropies, self.epsilon) if self.weighted else torch.ones_like(entropies)
        return beta / len(entropies)

    def scores(self, batch: Batch, task: Task) -> Scores:
        results = [self.adapt(sample, task) for sample in batch]
        # The variants start from the same views, so only the paper's setting describes them.
        details = [_describe(result) if self == TTL() else {} for result in results]
        return Scores(torch.stack([result.logits for result in results]), details)


def _key(task: Task, lora: LoRA) -> Hashable:
    """The loss is linear in the view weights, so all variants share the first step's gradients."""
    return "ttl", task.classes, lora.blocks, lora.a.shape, lora.scale


def _backward(
    task: Task, lora: LoRA, hidden: Tensor, a: Tensor, text: Tensor, fresh: bool = True
) -> tuple[Tensor, ...]:
    vision = task.backbone.vision
    return view_gradients(vision, replace(lora, a=a), hidden, lambda x: entropy(task.logits(x, text)), fresh)


def _describe(result: Adaptation) -> dict[str, Any]:
    return {
        "view_predictions": result.view_logits.argmax(-1).tolist(),
        "view_entropies": [round(h, 3) for h in entropy(result.view_logits).tolist()],
        "embedding": pack(result.embedding),
    }
