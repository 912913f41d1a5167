"""Reading images ahead of the backbone, and grouping them into batches."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import torch

from ttlkit.evaluation.plans import Demand
from ttlkit.inputs.file_digests import FileDigests
from ttlkit.inputs.gpu_views import cuts_views
from ttlkit.inputs.items import Item
from ttlkit.inputs.views import open_views
from ttlkit.methods.base import Need
from ttlkit.sample import Sample
from ttlkit.support.errors import ImageError
from ttlkit.support.workers import in_worker, spare_cores, workers_pay
from ttlkit.task import Task

_BATCH_PIXELS = 2**27  # a batch of large photos ends here, so that it and the next fit in memory


class Loaded(NamedTuple):
    position: int
    content: str
    sample: Sample | None
    error: str = ""
    pixels: int = 0


class Decoder:
    """Turns the items at given positions into samples, with as many views ready as the methods need."""

    def __init__(
        self,
        demands: Sequence[Demand],
        items: Sequence[Item],
        task: Task,
        digests: FileDigests,
        cache: Path | None,
    ) -> None:
        self.demands, self.items, self.task, self.digests = demands, items, task, digests
        self.cache, self.backbone = cache, task.backbone

    def batches(self, positions: list[int]) -> Iterator[list[Loaded]]:
        """Threads read the next batch while the backbone has this one. For a GPU they call on workers."""
        on_cpu = self.backbone.device.type == "cpu"
        threads = (
            (1 if torch.get_num_threads() <= 2 else min(8, spare_cores())) if on_cpu else 1 + spare_cores()
        )
        in_workers, size = not on_cpu and workers_pay(len(positions)), self._batch_size()
        pool, pending = ThreadPoolExecutor(threads), iter(positions)
        ahead: deque[Future[Loaded]] = deque()

        def read_ahead(count: int) -> None:
            for position in islice(pending, max(0, count - len(ahead))):
                views = max(view_count(demand) for demand in self.demands if position in demand.todo)
                ahead.append(pool.submit(self.load, position, views, in_workers))

        try:
            read_ahead(2 * threads)
            while ahead:
                batch, pixels = list[Loaded](), 0
                while ahead and len(batch) < size and pixels < _BATCH_PIXELS:
                    batch.append(ahead.popleft().result())
                    pixels += batch[-1].pixels
                    read_ahead(max(2 * threads, len(batch)))
                yield batch
        finally:
            pool.shutdown(cancel_futures=True)

    def load(self, position: int, views: int, in_workers: bool = False) -> Loaded:
        item, backbone, seed = self.items[position], self.backbone, self.task.seed
        content = self.digests.of_item(item)
        wanted = backbone.framing, seed, views, cuts_views(backbone.device)
        try:
            if in_workers and isinstance(item.photo, Path):  # a worker may be in another folder
                opened = in_worker(open_views, item.photo.absolute(), *wanted)
            else:
                opened = open_views(item.photo, *wanted)
        except ImageError as error:
            return Loaded(position, content, None, str(error))
        return Loaded(
            position, content, Sample(opened, backbone, seed, self.cache), pixels=math.prod(opened.size)
        )

    def _batch_size(self) -> int:
        if any(Need.OTHER_MODEL in demand.method.needs for demand in self.demands):
            return 1  # such a method is slow, so each of its rows is saved as it comes
        chunk, most = self.backbone.chunk, max(map(view_count, self.demands), default=1)
        # A GPU stands idle between batches, so it gets several passes' worth of views at a time.
        room = chunk if self.backbone.device.type == "cpu" else 8 * chunk
        return max(1, min(chunk, room // most))


def view_count(demand: Demand) -> int:
    views = getattr(demand.method, "views", 1)
    return views if isinstance(views, int) else 1


def sharing_order(demand: Demand) -> tuple[int, bool]:
    """A key that sorts the costly methods first, since their passes leave behind what the others need."""
    return -view_count(demand), not getattr(demand.method, "leaves_embeddings", False)
