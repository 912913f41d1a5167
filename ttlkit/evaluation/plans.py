"""Which of a job's rows can be reused, and which have to be computed."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ttlkit.evaluation.jobs import Job
from ttlkit.inputs.items import Item
from ttlkit.methods.base import Method, Streaming
from ttlkit.support.digests import digest
from ttlkit.support.errors import InputError

RETRIED = "retried_in_fp32"  # in a row's details, if the run's own precision overflowed on that image


class Demand(NamedTuple):
    """The positions of the images that have to be decoded for one method."""

    method: Method
    todo: set[int]


class Images(NamedTuple):
    """The images of a run, by position: the order in which they are read."""

    items: Sequence[Item]
    places: Sequence[int]  # where each stands in the dataset's order, which a rearranged stream departs from
    content: Callable[[int], str]  # the digest of the file, label and group at a position


class Plan:
    """`todo` holds the positions that have no valid row among `stored`, which are rows of this job.

    `past` stands for what a stream saw in earlier calls.
    """

    def __init__(self, job: Job, images: Images, stored: pa.Table, past: str = "") -> None:
        self.job, self.images = job, images
        items, content = images.items, images.content
        # For each position, a digest of the other images that its row depends on.
        self._others: list[str] = []
        if job.streaming:
            self._others = stream_digests(map(content, range(len(items))), past)
        elif job.whole_set:
            self._others = [digest([content(i) for i in np.argsort(images.places).tolist()])] * len(items)
        ids, inputs, labels = (stored[column].to_numpy().tolist() for column in ("image", "inputs", "label"))
        known = dict(zip(ids, zip(inputs, labels)))
        self._skipped = {i for i, item in enumerate(items) if item.id in job.access.skipped}
        wanted = [(i, item) for i, item in enumerate(items) if i not in self._skipped]
        self.todo = {
            i
            for i, item in wanted
            if item.id not in known or known[item.id] != (self.inputs(content(i), i), item.label)
        }
        self.reused = len(wanted) - len(self.todo)

    def inputs(self, content: str, position: int) -> str:
        """What a row must have been made from to be reused."""
        return content + self.job.access.training_digest + (self._others[position] if self._others else "")

    def recorded_positions(self) -> Sequence[int]:
        """The `position` column for each image. Only a stream's rows follow the order of arrival."""
        return range(len(self.images.items)) if self.job.streaming else self.images.places

    def valid_rows(self, stored: pa.Table) -> pa.Table:
        """Those of the job's stored rows that answer this run, in order."""
        ids = pa.array([item.id for item in self.images.items], pa.string())
        row_at = pc.index_in(ids, stored["image"]).fill_null(-1).to_numpy()
        valid = row_at >= 0
        valid[[*self.todo, *self._skipped]] = False
        recorded = np.asarray(self.recorded_positions(), "int32")[valid]
        order = recorded.argsort()
        rows = stored.take(row_at[valid][order])
        # A reused row may have been stored at another position, or under a sweep's spelling of the method.
        method = pa.DictionaryArray.from_arrays(np.zeros(len(rows), "int32"), [self.job.columns["method"]])
        for name, values in ("position", pa.array(recorded[order])), ("method", method):
            if name in rows.column_names:
                rows = rows.set_column(rows.column_names.index(name), name, values)
        return rows

    def require_precision(self, precision: str, stored: pa.Table, where: object) -> None:
        """Refuse to pass off rows of another precision as rows of the one that was asked for."""
        if not self.reused:
            return
        rows = self.valid_rows(stored.select(["image", "precision", "details"])).to_pandas()
        other = rows[rows.precision != precision]
        if len(other := other[~other.details.str.contains(RETRIED, regex=False)]):
            raise InputError(
                f"{where} holds {len(other):,} rows of {self.job.columns['method']} that were computed in "
                f"{other.precision.iloc[0]}, not {precision}; write to another place with --out (out= in "
                "Python), or name no precision to reuse them."
            )


def stream_digests(contents: Iterable[str], past: str = "") -> list[str]:
    """For each position of a stream, a digest of the images before it."""
    return list(accumulate(contents, digest, initial=past))


def keep_share(plans: Sequence[Plan], rank: int, processes: int) -> None:
    """Cut each `todo` down to one process's images. Shares depend on positions alone, so no process waits."""
    histories = [_history(plan.job) for plan in plans]
    # Streams are dealt in long runs, since each run starts with a replay.
    even_share = -(-len(plans[0].images.items) // processes)
    run = max(1, min(8 * max(history or 0 for history in histories), even_share))
    for plan, history in zip(plans, histories, strict=True):
        plan.todo = {i for i in plan.todo if rank == (0 if history is None else i // run % processes)}


def _history(job: Job) -> int | None:
    """How many other images an answer depends on. None means all, so that one process does the job."""
    return job.method.history if isinstance(job.method, Streaming) else None if job.whole_set else 0
