"""A job is one method on one list of images. It gives its records their key and their fixed columns."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ttlkit.evaluation import orders
from ttlkit.evaluation.specs import name_of, settings_of, spec_of, version_of, with_defaults
from ttlkit.inputs.classes import DEFAULT_TEMPLATE, Classes
from ttlkit.methods.base import Method, Need, Streaming, WholeSet
from ttlkit.records.format import with_size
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
    total: int = 0  # images in the full split
    group_sizes: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # the manifest's, by method
    size: int = 0  # images in this run; with 0, rows for another number of images replace the old ones
    swept: tuple[str, ...] = ()  # settings that the `method` column spells out even at their default

    def complete(self, method: Method) -> Method:
        """The method, with its open settings filled from the manifest."""
        return with_defaults(method, self.settings.get(method.name, {}))


@dataclass(frozen=True)
class Access:
    """What one method is given beyond the test images and the classes."""

    training: Training | None = None
    training_digest: str = ""
    data: Path | None = None  # the dataset's folder, for annotations
    skipped: frozenset[str] = frozenset()  # the images on which it was tuned, and for which it gets no row


_NOTHING_MORE = Access()


class Job:
    """Nothing in a job changes after it is made. `plans.Plan` tracks which of its rows are missing."""

    def __init__(self, method: Method, setup: Setup, access: Access = _NOTHING_MORE) -> None:
        self.method, self.setup, self.access = setup.complete(method), setup, access
        self.training, self.data = access.training, access.data
        self.streaming = isinstance(self.method, Streaming) and self.method.history != 0
        self.whole_set = isinstance(self.method, WholeSet)
        # A longer run does not extend a whole set or a rearranged stream, so each size has its own key.
        rearranged = self.streaming and orders.is_rearranged(setup.order, setup.seed)
        self.size = setup.size if self.whole_set or rearranged else 0
        order = setup.order if self.streaming else orders.dataset_order(setup.order)
        full_order = with_size(order, self.size) if self.size else order
        # Reports take rows that differ only in their seed as repeats, so seeds must not differ in `stream`.
        stream = full_order if self.whole_set or order in orders.BY_CLASS else order if self.streaming else ""
        identity = {
            "dataset": setup.dataset,
            "split": setup.split,
            "name": name_of(method),
            "version": version_of(method) + _template_mark(method, setup.classes),
            "settings": json.dumps(settings_of(self.method), sort_keys=True),
            "backbone": setup.backbone,
            "prompts": prompts_digest(setup.classes),
            "seed": setup.seed,
            "stream": stream,
            "source": setup.source,
        }
        self.key = digest(identity, self.size) if self.size else digest(identity)
        needs = dict.fromkeys([*self.method.needs, *[Need.WHOLE_SET] * self.whole_set])
        self.columns = identity | {
            "key": self.key,
            "method": spec_of(self.method, setup.settings.get(method.name), setup.swept),
            "needs": ", ".join(needs),
            "template": setup.classes.template,
            "order": full_order,
            "classes": len(setup.classes.names),
            "total": setup.total,
            "group_sizes": json.dumps({k: dict(v) for k, v in setup.group_sizes.items()}),
        }


def _template_mark(method: Method, classes: Classes) -> str:
    """Stored rows of these two methods without the mark hold only for the default template."""
    return (
        "+template" if method.name in ("ensemble", "calip") and classes.template != DEFAULT_TEMPLATE else ""
    )


def prompts_digest(classes: Classes) -> str:
    return digest(classes.phrases, classes.prompts)


def make_jobs(methods: Sequence[Method], setup: Setup, accesses: Sequence[Access] = ()) -> list[Job]:
    """A job for each method, without repeats. `accesses`, if given, has an entry for each method."""
    pairs = zip(methods, accesses or [_NOTHING_MORE] * len(methods), strict=True)
    return list({job.key: job for job in (Job(method, setup, access) for method, access in pairs)}.values())
