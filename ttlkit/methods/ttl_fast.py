"""This book's own variant of TTL, which spends views only while they can change the answer."""

import math
from dataclasses import dataclass
from itertools import compress, pairwise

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

    def check(self, task: Task) -> None:
        TTL().check(task)

    def scores(self, batch: Batch, task: Task) -> Scores:
        with batch.without_waiting():
            # CLIP's embeddings come by way of TTL's passes, which then find view 0 half done.
            logits = task.logits(batch.per_image("centre", lambda part: TTL().passes(part, task).centres()))
            views = [1] * len(batch)
            unsure = (logits.softmax(-1).amax(-1) < self.sure).nonzero().flatten().tolist()
            answers = list(logits)
            for n in self.checks:
                if not unsure:
                    break
                ttl = TTL(views=n)
                settled = self.settled(ttl.passes(Batch(batch[i] for i in unsure), task).logits).tolist()
                if done := list(compress(unsure, settled)):
                    for i, row in zip(done, ttl.adapt_each(Batch(batch[i] for i in done), task).logits):
                        answers[i], views[i] = row, n
                unsure = [i for i in unsure if views[i] == 1]
        return Scores(torch.stack(answers), [{"views": n} for n in views])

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
