"""One dataset's part of `evaluate`: reuse the valid rows, and compute this process's share of the rest."""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ttlkit.backbone import Backbone
from ttlkit.data import Dataset
from ttlkit.data.benchmark import Example
from ttlkit.evaluation.access import grant
from ttlkit.evaluation.jobs import Job, Setup, current_rows, keep_share, plan, revised_rows
from ttlkit.evaluation.loop import Loop
from ttlkit.inputs.items import Contents, Item
from ttlkit.records.published import published
from ttlkit.records.store import Store
from ttlkit.task import Task

QUICK_IMAGES = 24


@dataclass(frozen=True)
class Run:
    name: str
    dataset: Dataset
    data: Path | None
    setup: Setup
    jobs: Sequence[Job]
    backbone: Callable[[], Backbone]  # called only if a row is missing
    progress: bool

    def full(self, limit: int | None, folder: Path, cache: Path | None) -> pd.DataFrame:
        for job in self.jobs:  # a quick check may cover just the start of a stream
            job.method.check_count(len(self.dataset.examples[:limit]))
        return self._rows(self.dataset.examples, limit, folder, cache)

    def quick(self, limit: int | None, cache: Path | None) -> pd.DataFrame:
        book, examples = published([job.key for job in self.jobs]), self.dataset.examples
        ids = set(book.image)
        rows = self._rows(
            ([e for e in examples if e.id in ids] or examples)[:QUICK_IMAGES], limit, None, cache
        )
        pairs = rows.merge(book, on=["key", "image"])
        same = (pairs.prediction_x == pairs.prediction_y).sum()
        print(f"{self.setup.dataset}: {same} of the {len(pairs)} predictions also in the book agree with it")
        return rows

    def _rows(
        self, examples: Sequence[Example], limit: int | None, folder: Path | None, cache: Path | None
    ) -> pd.DataFrame:
        rank, processes = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
        present = [Item(e.id, e.path, e.label, e.group, e.attribute) for e in examples]
        setup, jobs, items, progress = self.setup, self.jobs, present[:limit], self.progress and rank == 0
        with Store(folder) as store:
            contents, stored = Contents(folder), store.read()
            if setup.source and (revised := revised_rows(jobs[0], present, stored, contents)):
                store.add(revised)
                stored = store.read()
            for job in jobs:
                grant(job, self.dataset, self.name, self.data, contents)
            plan(jobs, items, stored, contents)
            missing = sum(len(job.todo) for job in jobs)
            if progress:
                counts = f"{sum(job.reused for job in jobs):,} rows reused, {missing:,} to compute"
                print(f"{setup.dataset}, {len(items):,} of {setup.total:,} images: {counts}", file=sys.stderr)
            if processes > 1:
                keep_share(jobs, len(items), rank, processes)
            if any(job.todo for job in jobs):
                task = Task(self.backbone(), setup.classes, setup.seed)
                Loop(jobs, items, task, store, contents, cache).run(progress)
            if missing:
                stored = store.read()
            if processes > 1:  # other processes' shares may still be stale
                plan(jobs, items, stored, contents, retry=False)
        return current_rows(jobs, items, stored)
