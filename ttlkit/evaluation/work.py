"""The one entry point behind `run` and `predict`: reuse the valid rows, and compute the rest."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import pyarrow as pa

from ttlkit.evaluation import orders
from ttlkit.evaluation.jobs import Job
from ttlkit.evaluation.loop import Loop
from ttlkit.evaluation.plans import Images, Plan, keep_share
from ttlkit.evaluation.scoring import Scorer
from ttlkit.evaluation.streams import StreamMemory
from ttlkit.inputs.file_digests import FileDigests
from ttlkit.inputs.items import Item
from ttlkit.records.format import SCHEMA, Row
from ttlkit.records.store import Store, with_keys
from ttlkit.task import Task

_FOR_PLANS = ["image", "inputs", "label", "prediction", "precision", "details"]


class Work:
    """Jobs of one setup on one list of images. Making it finds the stored rows that can be reused.

    Args:
        precision: The precision that the user named, if any. Stored rows of another one are refused.
        memory: Lets streaming methods go on from the calls that used this memory before.
        digests: The digests of the store's folder, if the caller has opened them already.
    """

    def __init__(
        self,
        jobs: Sequence[Job],
        items: Sequence[Item],
        store: Store,
        *,
        precision: str | None = None,
        memory: StreamMemory | None = None,
        digests: FileDigests | None = None,
    ) -> None:
        self._jobs, self._store, self._memory = jobs, store, memory
        self._digests = digests or FileDigests(store.folder)
        self._pasts = [memory.past(job) if memory else "" for job in jobs]
        places = orders.arrival(items, jobs[0].setup.order, jobs[0].setup.seed)
        arrived, of_item = [items[place] for place in places], self._digests.of_item
        self._images = Images(arrived, places, cache(lambda position: of_item(arrived[position])))
        stored = self._stored(_FOR_PLANS)
        # An image that failed is tried again.
        self._plans = self._plan([rows.filter(rows["prediction"].to_numpy() >= 0) for rows in stored])
        self._digests.save()
        self.reused = sum(plan.reused for plan in self._plans)
        self.missing = sum(len(plan.todo) for plan in self._plans)
        if precision:
            for plan, rows in zip(self._plans, stored, strict=True):
                plan.require_precision(precision, rows, store.folder)

    def check(self, task: Task) -> None:
        """Raise what `compute` would raise before its first image."""
        task.backbone.tokenize(task.classes.prompts)
        for plan in self._plans:
            if plan.todo:
                Scorer(plan.job, task)

    def compute(
        self,
        task: Task,
        *,
        progress: bool = True,
        top_k: int = 1,
        on_rows: Callable[[list[Row]], None] | None = None,
        cache: Path | None = None,
        share: tuple[int, int] = (0, 1),
    ) -> None:
        """Compute and store the missing rows.

        Args:
            top_k: Above 1, adds the runners-up to each row's details.
            on_rows: Is called with the new rows as they are made. A whole-set method's come at the end.
            cache: A folder in which to keep the views' embeddings.
            share: This process's rank, and the number of processes that divide the images among them.
        """
        if shared := share[1] > 1:
            keep_share(self._plans, *share)
        loop = Loop(self._plans, task, self._store, self._digests, self._memory, cache, top_k, on_rows)
        loop.run(progress)
        if shared:  # the other processes may not have replaced their stale rows yet
            self._plans = self._plan(self._stored(_FOR_PLANS))

    def rows(self, columns: Sequence[str] = SCHEMA.names) -> pa.Table:
        """The rows that are valid now, job by job, in the order of the images. Fewer columns are quicker."""
        pairs = zip(self._plans, self._stored(["image", *columns]), strict=True)
        return pa.concat_tables(plan.valid_rows(rows) for plan, rows in pairs).select(columns)

    def _stored(self, columns: Sequence[str]) -> list[pa.Table]:
        """Each job's stored rows."""
        table = self._store.table().select(list(dict.fromkeys(["key", *columns])))
        return [with_keys(table, [job.key]) for job in self._jobs]

    def _plan(self, stored: list[pa.Table]) -> list[Plan]:
        triples = zip(self._jobs, stored, self._pasts, strict=True)
        return [Plan(job, self._images, rows, past) for job, rows, past in triples]
