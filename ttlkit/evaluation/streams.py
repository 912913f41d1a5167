"""Bringing a streaming method's state to the position where a resumed or sharded run needs it."""

import io
import uuid
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import torch

from ttlkit.evaluation.jobs import Job
from ttlkit.evaluation.plans import Plan
from ttlkit.evaluation.scoring import Scorer
from ttlkit.inputs.items import Item
from ttlkit.methods.base import Streaming
from ttlkit.sample import Sample
from ttlkit.support.files import replacing
from ttlkit.task import Task

_REPLAY_BATCH = 8


class StreamMemory:
    """Keeps streaming methods alive between calls, so that several lists of images make one stream."""

    def __init__(self) -> None:
        self._scorers: dict[str, Scorer] = {}

    def past(self, job: Job) -> str:
        """Stands for the images of earlier calls. It is never the same twice, so no stored row matches it."""
        return uuid.uuid4().hex[:16] if job.key in self._scorers else ""

    def scorer(self, job: Job, task: Task) -> Scorer:
        if job.key not in self._scorers:
            self._scorers[job.key] = Scorer(job, task)
        return self._scorers[job.key]


class Stream:
    """`load` gives the sample at a position, or None for an unreadable image, which no stream includes."""

    def __init__(
        self, plan: Plan, scorer: Scorer, load: Callable[[int], Sample | None], folder: Path | None
    ) -> None:
        assert isinstance(plan.job.method, Streaming)
        self.position = 0  # the state has seen all that matters before this one
        self._plan, self._scorer, self._items, self._load = plan, scorer, plan.images.items, load
        self._history = plan.job.method.history
        self._file = folder / f".state-{plan.job.key}.pt" if folder and self._history is None else None

    def seek(self, position: int) -> None:
        if position == self.position:
            return
        if self._history is None:
            self._restore(position)
            earlier = self._readable(range(self.position, position))
        else:
            window = list(islice(self._readable(range(position - 1, self.position - 1, -1)), self._history))
            if len(window) == self._history:
                self._scorer.state = {}
            earlier = reversed(window)
        while batch := list(islice(earlier, _REPLAY_BATCH)):
            self._scorer([sample for sample, _ in batch], [item for _, item in batch], replay=True)
        self.position = position

    def save(self) -> None:
        if self._file and self.position and self._scorer.resumable:
            saved = {
                "position": self.position,
                "seen": self._seen(self.position),
                "state": self._scorer.state,
            }
            content = io.BytesIO()  # torch would report a full disk as an error of its own, with no cause
            torch.save(saved, content)
            with replacing(self._file) as file:
                file.write(content.getbuffer())

    def _restore(self, limit: int) -> None:
        if not self._file:
            return
        try:
            saved = torch.load(self._file, map_location=self._scorer.device, weights_only=True)
            position, seen, state = saved["position"], saved["seen"], saved["state"]
        except Exception:  # a missing or cut file fails in many ways, and a replay makes up for all of them
            return
        if self.position < position <= limit and seen == self._seen(position):
            self.position, self._scorer.state = position, state

    def _seen(self, position: int) -> str:
        return self._plan.inputs("", position)

    def _readable(self, positions: range) -> Iterator[tuple[Sample, Item]]:
        return ((sample, self._items[i]) for i in positions if (sample := self._load(i)) is not None)
