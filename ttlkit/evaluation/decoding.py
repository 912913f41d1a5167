"""Reading images ahead of the backbone, and grouping them into batches."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import torch

from ttlkit.evaluation.jobs import Job
from ttlkit.inputs.file_digests import FileDigests
from ttlkit.inputs.images import open_image
from ttlkit.inputs.items import Item
from ttlkit.methods.base import Need
from ttlkit.sample import Sample
from ttlkit.support.errors import ImageError
from ttlkit.task import Task


class Loaded(NamedTuple):
    position: int
    content: str
    sample: Sample | None
    error: str = ""


class Decoder:
    """Turns the items at given positions into samples, with as many views ready as the jobs will ask for."""

    def __init__(
        self, jobs: Sequence[Job], items: Sequence[Item], task: Task, digests: FileDigests, cache: Path | None
    ) -> None:
        self.jobs, self.items, self.task, self.digests = jobs, items, task, digests
        self.cache, self.backbone = cache, task.backbone

    def batches(self, positions: list[int]) -> Iterator[list[Loaded]]:
        """Threads are enough to decode ahead, since Pillow releases the GIL, and need no spawning."""
        slow = any(Need.OTHER_MODEL in job.method.needs for job in self.jobs)
        chunk, most = self.backbone.chunk, max(map(view_count, self.jobs), default=1)
        # A GPU passes eight centre crops as quickly as one, so it gets several images even with many views.
        room = chunk if self.backbone.device.type == "cpu" else 8 * chunk
        size = 1 if slow else max(1, min(chunk, room // most))
        workers = 1 if self.backbone.device.type == "cpu" and torch.get_num_threads() <= 2 else 8
        pool = ThreadPoolExecutor(min(workers, os.cpu_count() or 1))
        ahead: deque[Future[Loaded]] = deque()
        pending = iter(positions)
        try:
            while True:
                for position in islice(pending, size + max(size, workers) - len(ahead)):
                    views = max(view_count(job) for job in self.jobs if position in job.todo)
                    ahead.append(pool.submit(self.load, position, views))
                if not ahead:
                    return
                yield [ahead.popleft().result() for _ in range(min(size, len(ahead)))]
        finally:
            pool.shutdown(cancel_futures=True)

    def load(self, position: int, views: int) -> Loaded:
        item = self.items[position]
        content = self.digests.of_item(item)
        try:
            sample = Sample(open_image(item.photo), self.backbone, self.task.seed, self.cache)
        except ImageError as error:
            return Loaded(position, content, None, str(error))
        sample.prepare(views)
        return Loaded(position, content, sample)


def view_count(job: Job) -> int:
    views = getattr(job.method, "views", 1)
    return views if isinstance(views, int) else 1
