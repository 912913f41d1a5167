"""The one entry point behind `run` and `predict`: reuse the valid rows, and compute the rest."""

from collections.abc import Callable, Sequence

import pandas as pd

from ttlkit.evaluation.jobs import Job, current_rows, plan
from ttlkit.evaluation.loop import Loop
from ttlkit.inputs.items import Contents, Item
from ttlkit.records.format import Row
from ttlkit.records.store import Store
from ttlkit.task import Task


class Work:
    def __init__(
        self, jobs: Sequence[Job], items: Sequence[Item], store: Store, *, precision: str | None = None
    ) -> None:
        self.jobs, self.items, self.store, self.contents = jobs, items, store, Contents(store.folder)
        plan(jobs, items, store.read(), self.contents)
        self.reused, self.missing = sum(job.reused for job in jobs), sum(len(job.todo) for job in jobs)

    def rows(self) -> pd.DataFrame:
        return current_rows(self.jobs, self.items, self.store.read())

    def compute(
        self,
        task: Task,
        *,
        progress: bool = True,
        top_k: int = 1,
        on_rows: Callable[[list[Row]], None] | None = None,
    ) -> None:
        Loop(self.jobs, self.items, task, self.store, self.contents, top_k=top_k).run(progress, on_rows)
