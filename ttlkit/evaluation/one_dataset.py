"""One dataset's part of `evaluate`, for one seed."""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ttlkit.backbone import Backbone
from ttlkit.evaluation import edits
from ttlkit.evaluation.jobs import Job
from ttlkit.evaluation.work import Work
from ttlkit.inputs.file_digests import FileDigests
from ttlkit.inputs.items import Item
from ttlkit.records.format import tidy
from ttlkit.records.store import Store
from ttlkit.task import Task


@dataclass(frozen=True)
class Resources:
    """What all the runs of one call of `evaluate` share."""

    store: Store
    digests: FileDigests
    backbone: Callable[[], Backbone]  # called only if a row is missing
    precision: str | None  # as the user named it
    cache: Path | None
    progress: bool


@dataclass(frozen=True)
class Run:
    jobs: Sequence[Job]
    items: Sequence[Item]  # the images to score
    present: Sequence[Item]  # all the images of the split that are on disk
    resources: Resources

    def check(self) -> None:
        """Raise what `records` would raise before its first image."""
        if (work := self._work()).missing:
            work.check(self._task())

    def records(self) -> pd.DataFrame:
        """Reuse the valid rows, and compute this process's share of the rest."""
        shared, setup = self.resources, self.jobs[0].setup
        rank, processes = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
        if setup.source:
            edits.follow_edits(self.jobs[0], self.present, shared.store, shared.digests)
        edits.drop_former_members(self.jobs, self.items, shared.store)
        work, progress = self._work(), shared.progress and rank == 0
        if progress:
            name = f"{setup.dataset}, seed {setup.seed}" if setup.seed else setup.dataset
            kind = "images" if setup.split == "test" else f"{setup.split} images"
            counts = f"{work.reused:,} rows reused, {work.missing:,} to compute"
            print(f"{name}, {len(self.items):,} of {setup.total:,} {kind}: {counts}", file=sys.stderr)
        if work.missing:
            work.compute(self._task(), progress=progress, cache=shared.cache, share=(rank, processes))
        return tidy(work.rows().to_pandas())

    def _work(self) -> Work:
        shared = self.resources
        return Work(self.jobs, self.items, shared.store, precision=shared.precision, digests=shared.digests)

    def _task(self) -> Task:
        setup = self.jobs[0].setup
        return Task(self.resources.backbone(), setup.classes, setup.seed)
