"""Scoring a batch with one method, so that a value that is not finite never becomes a label."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ttlkit.backbone.towers import finite
from ttlkit.evaluation.jobs import Job
from ttlkit.inputs.items import Item
from ttlkit.methods.base import Need, Scores, Streaming
from ttlkit.sample import Batch, Sample
from ttlkit.support.errors import InputError
from ttlkit.task import Task


class Outcome(NamedTuple):
    probabilities: Tensor | None  # [classes], on the CPU
    precision: str
    details: dict[str, Any] | None = None
    error: str = ""


@contextmanager
def isolated(device: torch.device) -> Iterator[None]:
    """Undo the caller's autocast and no_grad. Under autocast, cached casts would hide a step's update."""
    with torch.inference_mode(False), torch.enable_grad(), torch.autocast(device.type, enabled=False):
        yield


class Scorer:
    """One job's method, with what it may see of the task and, for a stream, its state."""

    def __init__(self, job: Job, task: Task) -> None:
        self.method, self.state, self.device = job.method, dict[str, Any](), task.backbone.device
        self._task, self._fp32_task = (t.with_access(job.training, job.data) for t in (task, task.fp32))
        with isolated(self.device):  # a check may prepare tensors that the steps will use
            self.method.check(self._task)

    def __call__(self, samples: list[Sample], items: list[Item], replay: bool = False) -> list[Outcome]:
        try:
            return self._attempt(samples, items, self._task, replay)
        except FloatingPointError:
            if len(samples) > 1:  # only the image at fault changes precision
                pairs = zip(samples, items, strict=True)
                return [outcome for sample, item in pairs for outcome in self([sample], [item], replay)]
        try:
            return self._attempt(
                [samples[0].seen_by(self._fp32_task.backbone)], items, self._fp32_task, replay
            )
        except FloatingPointError:
            return [Outcome(None, "fp32", error="the scores are not finite, even in fp32")]

    def _attempt(self, samples: list[Sample], items: list[Item], task: Task, replay: bool) -> list[Outcome]:
        batch, state = Batch(samples), copy.deepcopy(self.state)  # a failed attempt must leave no trace
        if Need.TEST_GROUP_LABELS in self.method.needs:
            batch.attributes = tuple(item.attribute for item in items)
        if Need.ANNOTATIONS in self.method.needs:
            batch.names = tuple(item.id for item in items)
        if not isinstance(self.method, Streaming):
            result = self.method.scores(batch, task)
        elif replay:
            self.method.replay(batch, task, state)
            self.state = state
            return []
        else:
            result = self.method.advance(batch, task, state)
        logits, details = result if isinstance(result, Scores) else (result, [{}] * len(batch))
        expected = len(batch), len(task.classes.names)
        if not isinstance(logits, Tensor) or logits.shape != expected:
            found = list(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
            name = type(self.method).__name__
            raise InputError(f"{name} returned {found}; it must return a tensor {list(expected)} of logits.")
        probabilities = finite(logits.detach().float().softmax(-1)).cpu()
        self.state = state
        return [Outcome(p, task.backbone.precision, d) for p, d in zip(probabilities, details, strict=True)]
