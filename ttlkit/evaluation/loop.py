"""The one loop behind `predict` and `run`: decode ahead, score with every method, save."""

import json
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from itertools import groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

import torch
from tqdm import tqdm

import ttlkit
from ttlkit.errors import ImageError
from ttlkit.evaluation.items import Contents, Item
from ttlkit.evaluation.jobs import Job
from ttlkit.evaluation.scoring import Outcome, Scorer, isolated
from ttlkit.evaluation.store import Store
from ttlkit.evaluation.streams import Stream
from ttlkit.images import open_image
from ttlkit.methods.base import Need
from ttlkit.sample import Sample
from ttlkit.task import Task

Row = dict[str, Any]


class Loaded(NamedTuple):
    position: int
    content: str
    sample: Sample | None
    error: str = ""


class Loop:
    """Computes the rows in each job's `todo`. `top_k` above 1 adds the runners-up to a row's details."""

    def __init__(
        self,
        jobs: Sequence[Job],
        items: Sequence[Item],
        task: Task,
        store: Store,
        contents: Contents,
        cache: Path | None = None,
        top_k: int = 1,
    ) -> None:
        self.items, self.task, self.store, self.contents = items, task, store, contents
        self.cache, self.top_k, self.backbone = cache, top_k, task.backbone
        # Costly methods first: their passes leave behind what the cheap ones need.
        self.jobs = sorted((job for job in jobs if job.todo), key=lambda j: (-_views(j), not j.streaming))
        self.scorers = {job: Scorer(job, task) for job in self.jobs}
        self.streams = {
            job: Stream(job, scorer, items, lambda position: self._load(position, 1).sample, store.folder)
            for job, scorer in self.scorers.items()
            if job.streaming
        }
        device = self.backbone.device
        self._device = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type

    def run(self, progress: bool, on_batch: Callable[[list[Row]], None] | None = None) -> None:
        positions = sorted(set().union(*(job.todo for job in self.jobs)))
        bar = tqdm(total=len(positions), unit="image", delay=1, **({} if progress else {"disable": True}))
        with bar, isolated(self.backbone.device):
            for batch in self._batches(positions):
                rows = []
                for job in self.jobs:
                    new = self._score(job, [image for image in batch if image.position in job.todo])
                    if self.store.add(new):
                        self._save_streams()
                    job.todo -= {row["position"] for row in new}
                    rows += new
                if on_batch:
                    on_batch(rows)
                bar.update(len(batch))
        self.store.save()
        self._save_streams()
        self.contents.save()

    def _batches(self, positions: list[int]) -> Iterator[list[Loaded]]:
        """Threads are enough to decode ahead, since Pillow releases the GIL, and need no spawning."""
        slow = any(Need.OTHER_MODEL in job.method.needs for job in self.jobs)
        chunk, most = self.backbone.chunk, max(map(_views, self.jobs), default=1)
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
                    views = max(_views(job) for job in self.jobs if position in job.todo)
                    ahead.append(pool.submit(self._load, position, views))
                if not ahead:
                    return
                yield [ahead.popleft().result() for _ in range(min(size, len(ahead)))]
        finally:
            pool.shutdown(cancel_futures=True)

    def _load(self, position: int, views: int) -> Loaded:
        item = self.items[position]
        content = self.contents.of_item(item)
        try:
            sample = Sample(open_image(item.photo), self.backbone, self.task.seed, self.cache)
        except ImageError as error:
            return Loaded(position, content, None, str(error))
        sample.prepare(views)
        return Loaded(position, content, sample)

    def _score(self, job: Job, images: list[Loaded]) -> list[Row]:
        rows = [self._row(job, x, Outcome(None, "", error=x.error)) for x in images if x.sample is None]
        readable, stream = [x for x in images if x.sample is not None], self.streams.get(job)
        # A stream takes only neighbours together.
        for _, numbered in groupby(enumerate(readable), lambda n: stream and n[1].position - n[0]):
            run = [image for _, image in numbered]
            if stream:
                stream.seek(run[0].position)
            outcomes = self.scorers[job](
                [x.sample for x in run if x.sample], [self.items[x.position] for x in run]
            )
            if stream:
                stream.position = run[-1].position + 1
            rows += [self._row(job, image, outcome) for image, outcome in zip(run, outcomes, strict=True)]
        return rows

    def _row(self, job: Job, image: Loaded, outcome: Outcome) -> Row:
        item, details = self.items[image.position], dict(outcome.details or {})
        prediction, confidence = -1, None
        if (probabilities := outcome.probabilities) is not None:
            prediction = int(probabilities.argmax())
            confidence = float(probabilities[prediction])
            if self.top_k > 1:
                ranked = probabilities.sort(descending=True, stable=True)
                details["runners_up"] = ranked.indices[1 : self.top_k].tolist()
                details["runners_up_confidence"] = ranked.values[1 : self.top_k].tolist()
        return job.columns | {
            "image": item.id,
            "prediction": prediction,
            "label": item.label,
            "group": item.group,
            "confidence": confidence,
            "error": outcome.error,
            "details": json.dumps(details, separators=(",", ":")),
            "inputs": job.inputs(image.content, image.position),
            "position": image.position,
            "precision": outcome.precision,
            "device": self._device,
            "versions": _versions(),
            "created": datetime.now(UTC),
        }

    def _save_streams(self) -> None:
        for stream in self.streams.values():
            stream.save()


def _views(job: Job) -> int:
    views = getattr(job.method, "views", 1)
    return views if isinstance(views, int) else 1


@cache
def _versions() -> str:
    libraries = (f"{name} {version(name)}" for name in ("torch", "open_clip_torch", "pillow"))
    return ", ".join([f"ttlkit {ttlkit.__version__}", *libraries])
