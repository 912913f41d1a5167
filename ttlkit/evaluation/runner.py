"""`evaluate`: methods on a benchmark, computing only the records that are missing."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Literal

import pandas as pd

from ttlkit import data as datasets
from ttlkit.backbone import Backbone
from ttlkit.backbone.shared import BackboneSpec, get_backbone
from ttlkit.data import Benchmark
from ttlkit.data.loading import ORDERS, Location, tuning_split
from ttlkit.evaluation import book_records, orders
from ttlkit.evaluation.access import access_for, classes_of
from ttlkit.evaluation.jobs import Setup, make_jobs, prompts_digest
from ttlkit.evaluation.one_dataset import Resources, Run
from ttlkit.evaluation.specs import Spec, parse_methods
from ttlkit.evaluation.sweeps import Sweep, expand, parse_seeds, parse_sweep
from ttlkit.inputs.class_files import read_classes
from ttlkit.inputs.classes import user_classes
from ttlkit.inputs.file_digests import FileDigests
from ttlkit.inputs.items import Item
from ttlkit.records.format import tidy
from ttlkit.records.published import published
from ttlkit.records.store import Store
from ttlkit.support.backbone_names import DEFAULT_BACKBONE, backbone_name
from ttlkit.support.digests import digest
from ttlkit.support.errors import InputError
from ttlkit.support.locations import cache_folder, user_path

_SWEEP_ON_TEST_IMAGES = (
    "{} has no validation split, so the sweep uses the last quarter of its shuffled test images. "
    "Leave those out of the result that you report, with a limit."
)


def evaluate(
    methods: Spec | Sequence[Spec],
    dataset: Location | Sequence[Location],
    *,
    limit: int | None = None,
    seed: int | Iterable[int] = 0,
    sweep: Sweep | None = None,
    data: Location | None = None,
    out: Location | None = None,
    scale: Literal["published", "quick", "full"] = "full",
    backbone: BackboneSpec = DEFAULT_BACKBONE,
    device: str | None = None,
    precision: str | None = None,
    template: str | None = None,
    classes: Location | Sequence[str] | Mapping[str, str] | None = None,
    split: str | None = None,
    order: str = "shuffled",
    cache: Location | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Records of each method on the first `limit` images present of each dataset.

    Args:
        methods: Names such as `"ttl:steps=3"`, or `Method` classes or instances. They share their work.
        dataset: A benchmark's name, a folder per class or a CSV file; or a list of them.
        limit: How many images, from the start of the order. All by default.
        seed: Of the views and adapters; or a list of seeds, for a run with each. Every seed scores the
            same images, but one above 0 shuffles the order in which a streaming method meets them.
        sweep: Values to try for a setting, as `{"lr": [0.001, 0.005]}` or `"lr=0.001,0.005"`.
        data: The folder of datasets: `TTLKIT_DATA` by default, then the user's cache folder.
        out: The folder of records, by default in the user's cache folder. Valid rows there are reused.
        scale: `"full"` computes what is missing from `out`. `"published"` only reads the book's records,
            and needs no dataset. `"quick"` computes 24 of the book's images afresh, stores nothing,
            and prints how often they agree with it.
        backbone: `"architecture/weights"`, an open_clip model or a `Backbone`.
        device: `"cpu"`, `"cuda"` or `"mps"`; the best by default.
        precision: `"fp32"`, `"bf16"` or `"fp16"`; the fastest safe one by default. If you name
            one, stored rows of another precision are refused.
        template: A prompt with `{}` for the class, in place of the benchmark's prompts.
        classes: For your own folder or CSV file, all the classes to choose from, including those with no
            photo: a class file, a list of names, or a mapping from name to description.
        split: `"test"`, `"development"`, `"train"` or `"validation"`. The default is `"test"`, but a
            sweep takes `"validation"` where the dataset has one, and `"development"` elsewhere.
        order: `"shuffled"`, or `"file"` for the dataset's own order. `"sorted"` and `"clumped"` take the
            images of `"shuffled"`, and give them to streaming methods class by class, or in runs of a class.
        cache: A folder in which to keep the views' embeddings for later runs.
        progress: Whether to print the plan and a progress bar.

    Under `torchrun`, each process computes its share and returns the rows that are finished by then.
    """
    if scale not in ("published", "quick", "full"):
        raise InputError(f"Unknown scale '{scale}'; choose published, quick or full.")
    if limit is not None and not (isinstance(limit, Integral) and limit >= 1):
        raise InputError(f"The limit is {limit!r}; it must be a whole number, and at least 1.")
    if order not in (known := (*ORDERS, *orders.BY_CLASS)):
        raise InputError(f"Unknown order {order!r}; choose one of {', '.join(known)}.")
    seeds, swept = parse_seeds(seed), parse_sweep(sweep)
    parsed = expand(parse_methods(methods), swept)
    if not isinstance(backbone, str):
        precision = backbone.precision if isinstance(backbone, Backbone) and not precision else precision
        backbone = get_backbone(backbone, device, precision)
    weights = backbone.name if isinstance(backbone, Backbone) else backbone_name(backbone)
    names = [os.fspath(name) for name in ([dataset] if isinstance(dataset, str | os.PathLike) else dataset)]
    if not names:
        raise InputError("No dataset was given; name a benchmark, a folder or a CSV file.")
    splits = {name: split or (tuning_split(name) if swept else "test") for name in names}

    class_list, class_origin = _read_class_list(classes)

    def setup_for(name: str, benchmark: Benchmark, total: int) -> Setup:
        prompts = classes_of(benchmark) if template is None else classes_of(benchmark).with_template(template)
        # Each class file makes a benchmark of its own, so that a run with one leaves another's rows alone.
        source = digest(benchmark.source, class_origin)[:8] if class_origin else benchmark.source
        return Setup(
            benchmark.name, prompts, weights, seeds[0], splits[name], order, source, total,
            benchmark.group_sizes, benchmark.settings, swept=tuple(swept),
        )  # fmt: skip

    if scale == "published":
        if class_list is not None:
            raise InputError("The published records have their benchmarks' own classes; leave out `classes`.")
        setups = [setup_for(name, datasets.describe(name), 0) for name in splits]
        found = (
            book_records.published_keys(parsed, replace(s, seed=n), limit) for s in setups for n in seeds
        )
        return published([key for keys in found for key in keys], limit)

    root = None if data is None else user_path(data)
    loaded = {
        name: datasets.load(name, root, splits[name], orders.dataset_order(order), class_list)
        for name in splits
    }
    folder = None if scale == "quick" else cache_folder() / "records" if out is None else user_path(out)
    with Store(folder) as store:
        load_backbone = partial(get_backbone, backbone, device, precision)
        views = None if cache is None else user_path(cache)
        shared = Resources(store, FileDigests(folder), load_backbone, precision, views, progress)
        runs = []
        for name, images in loaded.items():
            if progress and not split and splits[name] == "development":
                print(_SWEEP_ON_TEST_IMAGES.format(images.benchmark.name), file=sys.stderr)
            setup = setup_for(name, images.benchmark, images.total)
            complete = [setup.complete(method) for method in parsed]
            accesses = [access_for(m, images, name, setup.split, root, shared.digests) for m in complete]
            present = [Item(e.id, e.path, e.label, e.group, e.attribute) for e in images.examples]
            if scale == "quick":  # which may cover just the start of a stream, so no count is too small
                items = book_records.quick_items(parsed, setup, present)[:limit]
            else:
                items = present[:limit]
                for method in complete:
                    method.check_count(len(items))
            for each in seeds:
                jobs = make_jobs(parsed, replace(setup, seed=each, size=len(items)), accesses)
                runs.append(Run(jobs, items, present, shared))
        for run in runs[1:]:  # the first makes these checks itself as it starts
            run.check()
        results = [run.records() for run in runs]
    if scale == "quick":
        for run, rows in zip(runs, results, strict=True):
            book_records.print_agreement(run.jobs[0].setup.dataset, rows)
    return results[0] if len(results) == 1 else tidy(pd.concat(results))


def _read_class_list(
    classes: Location | Sequence[str] | Mapping[str, str] | None,
) -> tuple[Mapping[str, str] | None, str]:
    """Each class's description, and what tells this list from others: its file, or else its content."""
    if classes is None:
        return None, ""
    if isinstance(classes, str | os.PathLike):
        return read_classes(user_path(classes)), str(user_path(classes).resolve())
    checked = user_classes(classes)
    described = classes if isinstance(classes, Mapping) else dict.fromkeys(checked.names, "")
    return described, prompts_digest(checked)
