"""Test-Time Low-rank adaptation (Imam, Gani, Huzaifa and Nandakumar, arXiv 2407.15913)."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ttlkit.entropy import confidence_weights, entropy, surest
from ttlkit.inputs.views import SMALLEST_CROP
from ttlkit.lora import LoRA
from ttlkit.methods.adamw import AdamW
from ttlkit.methods.base import Method, Scores, pack
from ttlkit.methods.ttl_passes import Passes
from ttlkit.sample import Batch, Sample
from ttlkit.task import Task

MAX_VIEWS = 1024


class Adaptation(NamedTuple):
    """What TTL saw of one image, and what it made of it."""

    view_logits: Tensor  # [views, classes], before the step
    weights: Tensor  # [views], each view's factor in the first step's loss
    embedding: Tensor  # of view 0, after the last step
    logits: Tensor  # [classes], after the last step


@dataclass(frozen=True)
class TTL(Method):
    """LoRA steps on the vision encoder's attention that lower the weighted entropy of the image's views."""

    name = "ttl"
    leaves_embeddings = True  # so a run takes it before the other methods that look at the views

    views: int = 64  # how many views to adapt on: the centre crop, then random crops
    # the blocks that get LoRA, counted from 1; by default the last three
    blocks: tuple[int, ...] | None = None
    projections: str = "qv"  # which of attention's query, key and value get LoRA
    rank: int = 16  # the rank of LoRA's matrices A and B
    alpha: float = 32.0  # LoRA's output is scaled by alpha / rank
    steps: int = 1  # how many steps AdamW takes for each image
    lr: float = 5e-3  # AdamW's learning rate
    weighted: bool = True  # whether a sure view counts for more in the loss
    epsilon: float = 0.4  # a view's weight is exp(epsilon - its entropy)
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
        """The adapter that every image starts from: A is random and B is zero."""
        vision = task.backbone.vision
        numbers = range(1, vision.depth + 1)
        chosen = sorted(set(numbers[-3:] if self.blocks is None else self.blocks))
        self.require(chosen and set(chosen) <= set(numbers), f"blocks must be from 1 to {vision.depth}")
        self.require(self.rank <= vision.width, f"rank must be at most the width, {vision.width}")
        blocks = tuple(number - 1 for number in chosen)
        return LoRA.initial(vision, blocks, self.projections, self.rank, self.alpha, task.seed)

    @torch.enable_grad()
    def adapt_each(self, batch: Batch, task: Task) -> Adaptation:
        """The method itself. Each image has its own adapter, so every tensor has [images] in front."""
        passes = self.passes(batch, task)
        adapters, optimizer = passes.adapters, AdamW(self.lr)  # B is zero, so this is still CLIP
        chosen = self.choose(entropy(passes.logits))  # all the views, in the paper's setting
        for _ in range(self.steps):
            entropies = passes.entropies(adapters, chosen)  # [images, views]
            loss = (self.weigh(entropies) * entropies).sum()  # Σ over the images of mean(β · H)
            a, b = optimizer.step(loss, [adapters.a, adapters.b])
            adapters = replace(adapters, a=a, b=b)
        embeddings = passes.centres(adapters)  # the answer comes from the centre crop alone
        weights = self._first_weights(passes.logits, chosen)
        return Adaptation(passes.logits, weights, embeddings, task.logits(embeddings))

    def choose(self, entropies: Tensor) -> Tensor:
        """The indices of the views to adapt on, surest first."""
        chosen = surest(entropies, self.rho)
        return chosen.tensor_split(8, -1)[self.octile - 1] if self.octile else chosen

    def weigh(self, entropies: Tensor) -> Tensor:
        """Each view's factor in the loss, mean(β · H). It is held constant."""
        beta = confidence_weights(entropies, self.epsilon) if self.weighted else torch.ones_like(entropies)
        return beta / entropies.shape[-1]

    def passes(self, batch: Batch, task: Task) -> Passes:
        """The images' views in the vision encoder. `Passes` holds all that makes TTL fast."""
        cropped = Batch(sample.with_smallest_crop(self.smallest_crop) for sample in batch)
        return Passes(cropped, task, self.initial(task), self.views)

    def adapt(self, sample: Sample, task: Task) -> Adaptation:
        """`adapt_each` for one image."""
        with (batch := Batch([sample])).without_waiting():
            return Adaptation(*(part[0] for part in self.adapt_each(batch, task)))

    def scores(self, batch: Batch, task: Task) -> Scores:
        with batch.without_waiting():
            result = self.adapt_each(batch, task)
        # The variants start from the same views, so only the paper's setting describes them.
        return Scores(result.logits, _describe(result) if self == TTL() else [{} for _ in batch])

    def _first_weights(self, view_logits: Tensor, chosen: Tensor) -> Tensor:
        """Each view's factor in the first step's loss, which is 0 for a view that was not chosen."""
        entropies = entropy(view_logits)
        return torch.zeros_like(entropies).scatter(1, chosen, self.weigh(entropies.gather(1, chosen)))


def _describe(result: Adaptation) -> list[dict[str, Any]]:
    """What each image's record keeps of its views and of its adapted embedding."""
    predictions, entropies = result.view_logits.argmax(-1).tolist(), entropy(result.view_logits).tolist()
    return [
        {
            "view_predictions": labels,
            "view_entropies": [round(h, 3) for h in values],
            "embedding": pack(embedding),
        }
        for labels, values, embedding in zip(predictions, entropies, result.embedding.cpu(), strict=True)
    ]
