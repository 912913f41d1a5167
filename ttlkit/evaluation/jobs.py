"""A job is one method on one list of images. This module names its records and finds the missing ones."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ttlkit.evaluation.specs import name_of, settings_of, spec_of, version_of, with_defaults
from ttlkit.inputs.classes import Classes
from ttlkit.inputs.items import Contents, Item
from ttlkit.methods.base import Method, Streaming
from ttlkit.records.format import tidy
from ttlkit.support.digests import digest
from ttlkit.task import Training


@dataclass(frozen=True)
class Setup:
    """What the jobs of one run have in common."""

    dataset: str
    classes: Classes
    backbone: str
    seed: int = 0
    split: str = ""
    order: str = "given"
    source: str = ""
    total: int = 0
    group_sizes: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # the manifest's, by method


@dataclass(frozen=True)
class Access:
    training: Training | None = None


class Job:
    def __init__(self, method: Method, setup: Setup, access: Access | None = None) -> None:
        defaults = setup.settings.get(method.name, {})
        self.method = with_defaults(method, defaults)
        self.streaming = isinstance(self.method, Streaming) and self.method.history != 0
        identity = {
            "dataset": setup.dataset,
            "split": setup.split,
            "name": name_of(method),
            "version": version_of(method),
            "settings": json.dumps(settings_of(self.method), sort_keys=True),
            "backbone": setup.backbone,
            "prompts": digest(setup.classes.phrases, setup.classes.prompts),
            "seed": setup.seed,
            "stream": setup.order if self.streaming else "",
            "source": setup.source,
        }
        self.key = digest(identity)
        self.columns = identity | {
            "key": self.key,
            "method": spec_of(self.method, defaults),
            "needs": ", ".join(self.method.needs),
            "template": setup.classes.template,
            "order": setup.order,
            "classes": len(setup.classes.names),
            "total": setup.total,
            "group_sizes": json.dumps({k: dict(v) for k, v in setup.group_sizes.items()}),
        }
        self.training = access.training if access else None
        self.data: Path | None = None
        self.given = ""  # digest of the training images
        self.skipped: frozenset[str] = frozenset()
        self.chain: list[str] = []  # for a stream, a digest of everything before each position
        self.todo: set[int] = set()
        self.reused = 0

    def inputs(self, content: str, position: int) -> str:
        """What a row must have been made from to be reused."""
        return content + self.given + (self.chain[position] if self.streaming else "")


def make_jobs(methods: Sequence[Method], setup: Setup) -> list[Job]:
    return list({job.key: job for job in (Job(method, setup) for method in methods)}.values())


def plan(
    jobs: Sequence[Job], items: Sequence[Item], stored: pd.DataFrame, contents: Contents, retry: bool = True
) -> None:
    """Set each job's `todo` to the positions without a valid row and, with `retry`, those that failed."""
    content = cache(lambda position: contents.of_item(items[position]))
    scored = stored.loc[(stored.prediction >= 0) | (not retry), ["key", "image", "inputs"]]
    for job in jobs:
        if job.streaming:
            job.chain = list(accumulate(map(content, range(len(items))), digest, initial=""))
        rows = scored[scored.key == job.key]
        known = dict(zip(rows.image.tolist(), rows.inputs.tolist(), strict=True))
        wanted = [(i, known.get(item.id)) for i, item in enumerate(items) if item.id not in job.skipped]
        job.todo = {i for i, inputs in wanted if inputs is None or inputs != job.inputs(content(i), i)}
        job.reused = len(wanted) - len(job.todo)
    contents.save()


def revised_rows(
    job: Job, present: Sequence[Item], stored: pd.DataFrame, contents: Contents
) -> list[dict[str, Any]]:
    """Newer copies of any method's rows that the job's benchmark has outgrown, since users edit their own.

    The row of a photo that has gone or changed loses its label, so that no report counts it, and gets the
    label back if the photo returns.
    """
    same = ["source", "split", "prompts"]
    rows = stored[stored[same].eq([job.columns[column] for column in same]).all(axis=1)]
    if rows.empty:
        return []
    codes, images = rows.image.factorize()
    by_id = {item.id: item for item in present}
    found = [by_id.get(image) for image in images.tolist()]
    digests = pd.array([contents.of_item(item) if item else "" for item in found], dtype=rows.inputs.dtype)
    unchanged = rows.inputs.str.slice(stop=len(digest())) == digests.take(codes)
    labels = np.where(unchanged, np.array([item.label if item else -1 for item in found])[codes], -1)
    total, sizes = job.columns["total"], job.columns["group_sizes"]
    outgrown = (rows.label != labels) | (rows.total != total) | (rows.group_sizes != sizes)
    rows = rows.assign(label=labels)[outgrown]
    created = rows.created + pd.Timedelta(microseconds=1)  # still older than a row computed meanwhile
    return rows.assign(total=total, group_sizes=sizes, created=created).to_dict("records")


def keep_share(jobs: Sequence[Job], count: int, rank: int, processes: int) -> None:
    """Cut each `todo` down to one process's images. Shares depend on positions alone, so no process waits."""
    histories = [job.method.history if isinstance(job.method, Streaming) else 0 for job in jobs]
    # Streams are dealt in long runs, since each run starts with a replay.
    run = max(1, min(8 * max(history or 0 for history in histories), -(-count // processes)))
    for job, history in zip(jobs, histories, strict=True):
        job.todo = {i for i in job.todo if rank == (0 if history is None else i // run % processes)}


def current_rows(jobs: Sequence[Job], items: Sequence[Item], stored: pd.DataFrame) -> pd.DataFrame:
    """The rows that answer this run, job by job in the images' order. Stale ones are left out."""
    positions = pd.Index([item.id for item in items]).get_indexer(stored.image)
    rows = stored.assign(position=positions.astype("int32"))[positions >= 0]
    parts = []
    for job in jobs:
        own = rows.loc[rows.key == job.key, ["position", "image"]].sort_values("position")
        parts.append(own.index[~own.position.isin(job.todo) & ~own.image.isin(job.skipped)])
    return tidy(rows.loc[parts[0].append(parts[1:])])
