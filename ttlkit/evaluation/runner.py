"""`evaluate`: methods on a benchmark, computing only the records that are missing."""

import os
from collections.abc import Sequence
from functools import partial
from numbers import Integral
from typing import Literal

import pandas as pd

from ttlkit import data as datasets
from ttlkit.backbone import Backbone
from ttlkit.backbone.shared import BackboneSpec, get_backbone
from ttlkit.data import Benchmark
from ttlkit.data.loading import Location
from ttlkit.evaluation.access import classes_of
from ttlkit.evaluation.jobs import Job, Setup, make_jobs
from ttlkit.evaluation.one_dataset import Run
from ttlkit.evaluation.specs import Spec, parse_methods
from ttlkit.records.format import tidy
from ttlkit.records.published import published
from ttlkit.support.backbone_names import DEFAULT_BACKBONE, backbone_name
from ttlkit.support.errors import InputError
from ttlkit.support.locations import cache_folder, user_path
from ttlkit.task import check_seed


def evaluate(
    methods: Spec | Sequence[Spec],
    dataset: Location | Sequence[Location],
    *,
    limit: int | None = None,
    seed: int = 0,
    data: Location | None = None,
    out: Location | None = None,
    scale: Literal["published", "quick", "full"] = "full",
    backbone: BackboneSpec = DEFAULT_BACKBONE,
    device: str | None = None,
    precision: str | None = None,
    template: str | None = None,
    split: str = "test",
    order: str = "shuffled",
    cache: Location | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Records of each method on the first `limit` images present of each dataset.

    Args:
        methods: Names such as `"ttl:steps=3"`, or `Method` classes or instances. They share their work.
        dataset: A benchmark's name, a folder per class or a CSV file; or a list of them.
        limit: How many images, from the start of the order. All by default.
        seed: Of the views and adapters. The order of the images does not depend on it.
        data: The folder of datasets: `TTLKIT_DATA` by default, then the user's cache folder.
        out: The folder of records, by default in the user's cache folder. Valid rows there are reused.
        scale: `"full"` computes what is missing from `out`. `"published"` only reads the book's records,
            and needs no dataset. `"quick"` computes 24 of the book's images afresh, stores nothing,
            and prints how often they agree with it.
        backbone: `"architecture/weights"`, an open_clip model or a `Backbone`.
        device: `"cpu"`, `"cuda"` or `"mps"`; the best by default.
        precision: `"fp32"`, `"bf16"` or `"fp16"`; the fastest safe one by default.
        template: A prompt with `{}` for the class, in place of the benchmark's prompts.
        split: `"test"`, `"development"`, `"train"` or `"validation"`.
        order: `"shuffled"`, or `"file"` for the dataset's own order.
        cache: A folder in which to keep the views' embeddings for later runs.
        progress: Whether to print the plan and a progress bar.

    Under `torchrun`, each process computes its share and returns the rows that are finished by then.
    """
    if scale not in ("published", "quick", "full"):
        raise InputError(f"Unknown scale '{scale}'; choose published, quick or full.")
    if limit is not None and not (isinstance(limit, Integral) and limit >= 1):
        raise InputError(f"The limit is {limit!r}; it must be a whole number, and at least 1.")
    parsed, seed = parse_methods(methods), check_seed(seed)
    if not isinstance(backbone, str):
        backbone = get_backbone(backbone, device, precision)
    weights = backbone.name if isinstance(backbone, Backbone) else backbone_name(backbone)
    names = [os.fspath(name) for name in ([dataset] if isinstance(dataset, str | os.PathLike) else dataset)]
    if not names:
        raise InputError("No dataset was given; name a benchmark, a folder or a CSV file.")
    root = None if data is None else user_path(data)

    def jobs_for(benchmark: Benchmark, total: int) -> tuple[Setup, list[Job]]:
        classes = classes_of(benchmark)
        if template is not None:
            classes = classes.with_template(template)
        setup = Setup(
            benchmark.name, classes, weights, seed, split, order, benchmark.source, total,
            benchmark.group_sizes, benchmark.settings,
        )  # fmt: skip
        return setup, make_jobs(parsed, setup)

    if scale == "published":
        keys = [job.key for name in names for job in jobs_for(datasets.describe(name), 0)[1]]
        return published(keys, limit)

    loaded = [(name, datasets.load(name, root, split, order)) for name in names]  # any error comes first
    folder = None if scale == "quick" else cache_folder() / "records" if out is None else user_path(out)
    kept = None if cache is None else user_path(cache)
    results = []
    for name, found in loaded:
        setup, jobs = jobs_for(found.benchmark, found.total)
        run = Run(
            name, found, root, setup, jobs, partial(get_backbone, backbone, device, precision), progress
        )
        results.append(run.quick(limit, kept) if folder is None else run.full(limit, folder, kept))
    return results[0] if len(results) == 1 else tidy(pd.concat(results))
