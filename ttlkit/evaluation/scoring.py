"""Scoring a batch with one method.

A value that is not finite never becomes a label, and what a user's method learns from one image never
reaches the next, unless the method is a stream.
"""

import copy
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ttlkit.backbone.overflow import finite
from ttlkit.evaluation.jobs import Job
from ttlkit.evaluation.private import PrivateBatch, PrivateSample, PrivateTask, checked_task, isolated
from ttlkit.inputs.items import Item
from ttlkit.methods.base import Method, Need, Scores, Streaming
from ttlkit.sample import Batch, Sample
from ttlkit.support.errors import InputError
from ttlkit.task import Task

Step = Callable[[Batch, Task], Any]
NOT_FINITE = "the scores are not finite, even in fp32"


class Outcome(NamedTuple):
    probabilities: Tensor | None  # [classes], on the CPU
    precision: str
    details: dict[str, Any] | None = None
    error: str = ""


class Scorer:
    """One job's method, with what it may see of the task and, for a stream, its state.

    `resumable` turns false once a stream has learned something that `state` does not hold, such as
    weights. A resumed run must then replay the stream from its start.
    """

    def __init__(self, job: Job, task: Task) -> None:
        self.method, self.state, self.device = job.method, dict[str, Any](), task.backbone.device
        self.resumable, self._one_at_a_time = True, False
        self._history = self.method.history if isinstance(self.method, Streaming) else 0
        self._task = checked_task(self.method, task.with_access(job.training, job.data))
        is_private = isinstance(self._task, PrivateTask)
        self._fp32_task = self._task.fp32 if is_private else task.fp32.with_access(job.training, job.data)
        self._fp32_backbone = task.backbone.fp32

    def __call__(self, samples: list[Sample], items: list[Item], replay: bool = False) -> list[Outcome]:
        for fp32 in (False, True):
            try:
                return self._score(samples, items, replay, fp32)
            except FloatingPointError:
                if not self.resumable:  # its weights have seen these images, and would see them twice
                    return [Outcome(None, "", error="the scores are not finite")] * len(samples)
            if len(samples) > 1:  # only the image at fault changes precision
                pairs = zip(samples, items, strict=True)
                return [outcome for sample, item in pairs for outcome in self([sample], [item], replay)]
        return [Outcome(None, "fp32", error=NOT_FINITE)]

    def apply(
        self, step: Step, samples: list[Sample], items: list[Item], fp32: bool = False
    ) -> tuple[Any, str]:
        """The result of `step(batch, task)`, and the precision in which it was computed."""
        task = self._fp32_task if fp32 else self._task
        if fp32:
            samples = [sample.seen_by(self._fp32_backbone) for sample in samples]
        if isinstance(task, PrivateTask):
            return self._apply_privately(step, samples, items, task), task.backbone.precision
        return step(self._with_declared_facts(Batch(samples), items), task), task.backbone.precision

    def _apply_privately(
        self, step: Step, samples: list[Sample], items: list[Item], task: PrivateTask
    ) -> Any:
        if len(samples) <= 1 or not self._one_at_a_time:
            batch = PrivateBatch(PrivateSample(sample, task.backbone) for sample in samples)
            try:
                with task.torch_settings.applied(), isolated(self.device), task.snapshot.noting_optimizers():
                    result = step(self._with_declared_facts(batch, items), task)
            finally:
                had_learned = self._clean_up(task)
            if had_learned and samples and not self._one_at_a_time:
                self._one_at_a_time = True
                warnings.warn(
                    f"{type(self.method).__name__} leaves weights or an optimiser changed, so they are reset "
                    "after each image. To do that yourself, make a new optimiser and call task.reset() for "
                    "each; to keep what it learns, subclass ttlkit.Streaming.",
                    stacklevel=2,
                )
            if not had_learned or len(samples) <= 1:
                return result
        # The batch's later images were scored with what its earlier ones taught, so each is scored alone.
        pairs = zip(samples, items, strict=True)
        return _joined([self._apply_privately(step, [sample], [item], task) for sample, item in pairs])

    def _clean_up(self, task: PrivateTask) -> bool:
        """Reset what a method may not keep for its next image, and say whether there was any."""
        strays = task.snapshot.stray_optimizers()
        if self._history == 0:
            for optimizer in strays:
                optimizer.state.clear()
            return task.snapshot.restore() or bool(strays)
        self.resumable = self.resumable and not strays and not task.snapshot.changed()
        self.method.require(
            self.resumable or self._history is None,
            "it keeps changed weights, which remember all earlier images; remove its `history`",
        )
        return False

    def _with_declared_facts(self, batch: Batch, items: list[Item]) -> Batch:
        """A method learns the images' groups and names only if its `needs` say so."""
        if Need.TEST_GROUP_LABELS in self.method.needs:
            batch.attributes = tuple(item.attribute for item in items)
        if Need.ANNOTATIONS in self.method.needs:
            batch.names = tuple(item.id for item in items)
        return batch

    def _score(self, samples: list[Sample], items: list[Item], replay: bool, fp32: bool) -> list[Outcome]:
        method, state = self.method, copy.deepcopy(self.state)  # a failed attempt must leave no trace

        def step(batch: Batch, task: Task) -> Tensor | Scores | None:
            if not isinstance(method, Streaming):
                result = method.scores(batch, task)
            elif replay:
                method.replay(batch, task, state)
                return None
            else:
                result = method.advance(batch, task, state)
            return checked_scores(result, method, len(batch), task)

        scores, precision = self.apply(step, samples, items, fp32)
        outcomes = []
        if not replay:
            probabilities = finite(scores.logits.float().softmax(-1)).cpu()
            outcomes = [Outcome(p, precision, d) for p, d in zip(probabilities, scores.details, strict=True)]
        self.state = state
        return outcomes


def checked_scores(result: Any, method: Method, images: int, task: Task) -> Scores:
    """What a method returned, as `Scores` with a row for each image."""
    logits, details = result if isinstance(result, Scores) else (result, [{}] * images)
    name, expected = type(method).__name__, [images, len(task.classes.names)]
    if described(logits) != expected:
        raise InputError(
            f"{name} returned {described(logits)}; it must return a tensor {expected} of logits."
        )
    method.require(len(details) == images, "its Scores must have details for every image")
    return Scores(logits.detach(), details)


def described(value: object) -> list[int] | str:
    """A tensor's shape, or the type of anything else."""
    return list(value.shape) if isinstance(value, Tensor) else type(value).__name__


def _joined(results: list[Any]) -> Any:
    if isinstance(results[0], Scores):
        return Scores(torch.cat([r.logits for r in results]), [row for r in results for row in r.details])
    return torch.cat(results)
