"""Bringing a streaming method's state to the position where a resumed or sharded run needs it."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import torch

from ttlkit.evaluation.jobs import Job
from ttlkit.evaluation.scoring import Scorer
from ttlkit.inputs.items import Item
from ttlkit.methods.base import Streaming
from ttlkit.sample import Sample
from ttlkit.support.files import replacing

_REPLAY_BATCH = 8


class Stream:
    """`load` gives the sample at a position, or None for an unreadable image, which no stream includes."""

    def __init__(
        self,
        job: Job,
        scorer: Scorer,
        items: Sequence[Item],
        load: Callable[[int], Sample | None],
        folder: Path | None,
    ) -> None:
        assert isinstance(job.method, Streaming)
        self.position = 0  # the state has seen all that matters before this one
        self._job, self._scorer, self._items, self._load = job, scorer, items, load
        self._history = job.method.history
        self._file = folder / f".state-{job.key}.pt" if folder and self._history is None else None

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
        if self._file and self.position:
            saved = {
                "position": self.position,
                "seen": self._seen(self.position),
                "state": self._scorer.state,
            }
            with replacing(self._file) as file:
                torch.save(saved, file)

    def _restore(self, limit: int) -> None:
        if self._file:
            with contextlib.suppress(FileNotFoundError):
                saved = torch.load(self._file, map_location=self._scorer.device, weights_only=True)
                if self.position < saved["position"] <= limit and saved["seen"] == self._seen(
                    saved["position"]
                ):
                    self.position, self._scorer.state = saved["position"], saved["state"]

    def _seen(self, position: int) -> str:
        return self._job.inputs("", position)

    def _readable(self, positions: range) -> Iterator[tuple[Sample, Item]]:
        return ((sample, self._items[i]) for i in positions if (sample := self._load(i)) is not None)
