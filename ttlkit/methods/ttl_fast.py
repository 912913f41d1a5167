"""This book's own variant of TTL, which spends views only while they can change the answer."""

import math
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor

from ttlkit.entropy import confidence_weights, entropy
from ttlkit.methods.base import Method, Scores
from ttlkit.methods.ttl import MAX_VIEWS, TTL
from ttlkit.sample import Batch
from ttlkit.task import Task


@dataclass(frozen=True)
class TTLFast(Method):
    """CLIP's answer if CLIP is sure. Otherwise TTL's, on the fewest views that show a clear leader."""

    name = "ttl-fast"
    tuned = True

    sure: float = 0.6  # the centre crop's probability from which no view is added
    checks: tuple[int, ...] = (7, 13, 21, 33, 49, 64)  # the numbers of views at which it may stop
    clear: float = 1.25  # the lead that stops it, in standard errors

    def __post_init__(self) -> None:
        self.require(0 <= self.sure <= 1, "sure must be from 0 to 1")
        self.require(0 <= self.clear < math.inf, "clear must be 0 or more")
        rising = all(a < b for a, b in pairwise((1, *self.checks, MAX_VIEWS + 1)))
        self.require(self.checks and rising, f"checks must be rising numbers of views, from 2 to {MAX_VIEWS}")

    def scores(self, batch: Batch, task: Task) -> Scores:
        logits, views = task.logits(_centres(batch, task)), [1] * len(batch)
        unsure = (logits.softmax(-1).amax(-1) < self.sure).nonzero().flatten().tolist()
        for n in self.checks:
            if not unsure:
                break
            ttl = TTL(views=n)
            settled = self.settled(ttl.view_logits(Batch(batch[i] for i in unsure), task)).tolist()
            for i in (i for i, done in zip(unsure, settled) if done):
                logits[i], views[i] = ttl.adapt(batch[i], task).logits, n
            unsure = [i for i, done in zip(unsure, settled) if not done]
        return Scores(logits, [{"views": n} for n in views])

    def settled(self, view_logits: Tensor) -> Tensor:
        """For [images, views, classes], whether further views are unlikely to change the leader."""
        n = view_logits.shape[1]
        votes = confidence_weights(entropy(view_logits))[..., None] * view_logits.softmax(-1)
        best_two = votes.sum(1, keepdim=True).topk(2).indices.expand(-1, n, -1)
        first, second = votes.gather(2, best_two).unbind(2)  # [images, views]
        lead = first - second
        # The error is that of a sample from the full set of views, so it vanishes at the last check.
        error = lead.std(1) * math.sqrt((1 - n / self.checks[-1]) / n)
        return (lead.mean(1) >= self.clear * error) | (n == self.checks[-1])


def _centres(batch: Batch, task: Task) -> Tensor:
    """CLIP's embeddings, by way of the block where TTL starts, so that it finds the earlier ones done."""
    vision = task.backbone.vision
    block = max(0, vision.depth - 3)

    def compute(part: Batch) -> Tensor:
        part.hidden(block, 1)
        return vision.head(vision.run(torch.cat([sample.hidden(block, 1) for sample in part]), block))

    return batch.per_image("centre", compute)
