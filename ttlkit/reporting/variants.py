"""Sorting records into variants. A variant is all the records that may be averaged together."""

import json
import os
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, reduce
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ttlkit.data import manifests
from ttlkit.data.benchmark import Benchmark
from ttlkit.inputs.classes import DEFAULT_TEMPLATE
from ttlkit.records.format import size_in, with_size
from ttlkit.support.errors import InputError

Records: TypeAlias = pd.DataFrame | str | os.PathLike[str]

# A record's key without its seed, and the split. Rows that differ in any of these are never merged.
_IDENTITY = ["dataset", "source", "split", "backbone", "name", "version", "settings", "prompts", "stream"]
_FACTS = ["template", "needs", "classes", "total", "group_sizes", "created"]  # read from the newest row
_PER_ROW = ["key", "image", "method", "seed", "prediction", "label", "group", "confidence"]


@dataclass(frozen=True, eq=False)
class Variant:
    """One method, with one set of settings, on one benchmark: all its seeds and images."""

    dataset: str
    source: str
    split: str
    backbone: str
    name: str
    version: str
    settings: str
    prompts: str
    stream: str
    template: str
    needs: str
    classes: int
    total: int
    group_sizes: str
    created: int  # rank of its newest row among all records
    spellings: tuple[str, ...]  # "ttl" and "ttl:steps=1" are one variant; shortest first
    unreadable: int
    seeds: tuple[int, ...]
    images: NDArray[np.intp] = field(repr=False)  # [images], ascending; numbered alike in all variants
    groups: NDArray[np.str_] = field(repr=False)  # [images]
    correct: NDArray[np.float64] = field(repr=False)  # [seeds, images]; NaN where a seed has no record
    confidence: NDArray[np.float64] = field(repr=False)  # [seeds, images]
    distinction: str = ""  # what sets it apart from variants that a table would otherwise show alike

    @property
    def method(self) -> str:
        return self.spellings[0]

    @property
    def benchmark(self) -> tuple[str, str, str]:
        return self.dataset, self.source, self.split

    @property
    def order(self) -> str:
        """How a stream or whole set was ordered, whatever its number of images."""
        return self.stream.partition(",")[0]

    @cached_property
    def scores(self) -> NDArray[np.float64]:
        """Each image's mean over its seeds, so that seeds never count as more images."""
        return np.nansum(self.correct, axis=0) / np.isfinite(self.correct).sum(axis=0)

    @cached_property
    def chosen(self) -> dict[str, Any]:
        """The settings that are neither the method's defaults nor the manifest's for this dataset."""
        settings = json.loads(self.settings or "{}")
        shipped = _shipped(self.dataset) if settings and not self.source else None
        usual = shipped.settings.get(self.name, {}) if shipped else {}
        return {name: value for name, value in settings.items() if (name, value) not in usual.items()}

    @property
    def is_standard(self) -> bool:
        """Whether it ran on the test split of a manifest's benchmark, with the manifest's prompt."""
        shipped = None if self.source else _shipped(self.dataset)
        return shipped is not None and self.split == "test" and self.template in ("", shipped.template)

    @property
    def chosen_template(self) -> str:
        """The prompt, or empty text if it is the one that the dataset comes with."""
        shipped = None if self.source else _shipped(self.dataset)
        return "" if self.template == (shipped.template if shipped else DEFAULT_TEMPLATE) else self.template

    def sizes(self, split: str) -> dict[str, int]:
        """Images per group in the full dataset's "test" or "train" split; empty if not known."""
        sizes = json.loads(self.group_sizes or "{}").get(split) or {}
        return {group: size for group, size in sizes.items() if size}

    def answers_to(self, method: str) -> bool:
        """Whether a user who types `method` means this variant."""
        return method in self.spellings or (method == self.name and not self.chosen)

    def on(self, images: NDArray[np.intp]) -> "Variant":
        """This variant on those of its images that are among `images`."""
        keep = np.isin(self.images, images, assume_unique=True)
        if keep.all():
            return self
        return replace(
            self,
            images=self.images[keep],
            groups=self.groups[keep],
            correct=self.correct[:, keep],
            confidence=self.confidence[:, keep],
        )

    def with_complete_seeds(self) -> "Variant":
        """This variant without the seeds that ran only some of its images, if any seed ran them all."""
        complete = np.isfinite(self.correct).all(axis=1)
        if not complete.any():
            return self
        seeds = tuple(np.array(self.seeds)[complete].tolist())
        return replace(
            self, seeds=seeds, correct=self.correct[complete], confidence=self.confidence[complete]
        )

    def on_images_of_all_seeds(self) -> "Variant":
        """This variant on the images that all its seeds ran. Otherwise other images would pass for spread."""
        ran = np.isfinite(self.correct)
        return self.on(self.images[ran[ran.any(axis=1)].all(axis=0)])


def variants_of(records: Records, common: bool = False) -> list[Variant]:
    """The variants in the records, in an order that does not depend on the order of the rows."""
    rows = _labelled(records).sort_values("created", kind="stable", ignore_index=True)
    for column in {*_IDENTITY, "key", "method", "group", "template", "needs", "group_sizes"}:
        rows[column] = _as_categories(rows[column])
    rows["image"] = pd.factorize(rows["image"], sort=True)[0]
    rows["variant"] = rows.groupby(_IDENTITY, observed=True).ngroup()
    rows, spelt = _streams_by_length(rows), defaultdict(list)
    for number, method in rows[["variant", "method"]].drop_duplicates().itertuples(index=False):
        spelt[number].append(method)
    rows = rows.drop_duplicates(["variant", "seed", "image"], keep="last")

    # Plain arrays from here on: a pandas call per variant would be most of a report's time.
    columns = {name: rows[name].to_numpy() for name in ("image", "seed", "prediction", "label", "confidence")}
    columns["group"] = rows["group"].cat.codes.to_numpy()
    group_names = rows["group"].cat.categories.to_numpy(str)
    places = rows.groupby("variant").indices
    newest = rows.assign(created=rows.index).drop_duplicates("variant", keep="last").set_index("variant")
    found = [
        Variant(
            **facts,
            spellings=tuple(sorted(spelt[number], key=lambda text: (len(text), text))),
            **_by_image({name: column[places[number]] for name, column in columns.items()}, group_names),
        )
        for number, facts in newest[_IDENTITY + _FACTS].to_dict("index").items()
    ]
    found.sort(key=lambda v: (*v.benchmark, v.backbone, v.method, *(getattr(v, c) for c in _IDENTITY)))
    return _told_apart(_on_common_images(found) if common else found)


def longest_runs(variants: list[Variant]) -> list[Variant]:
    """Without the streams and whole sets that were also run on more images, as a trial with a limit is."""
    longest = {}
    for v in sorted(variants, key=lambda v: (len(v.images), size_in(v.stream) or v.total)):
        longest[v.order, *(getattr(v, column) for column in _IDENTITY if column != "stream")] = v
    return sorted(longest.values(), key=variants.index)


def baselines_of(variants: list[Variant], baseline: str) -> dict[Variant, Variant]:
    """What each variant is compared with: the baseline on the same benchmark and backbone, if it was run."""
    candidates = defaultdict(list)
    for variant in variants:
        if variant.answers_to(baseline):
            candidates[variant.benchmark, variant.backbone].append(variant)
    return {
        v: max(offered, key=lambda c: (c.prompts == v.prompts, c.stream == v.stream, c.created))
        for v in variants
        if (offered := candidates[v.benchmark, v.backbone]) and not v.answers_to(baseline)
    }


@cache
def _shipped(dataset: str) -> Benchmark | None:
    """The built-in benchmark of that name, if there is one."""
    return manifests.read_manifest(dataset).benchmark if dataset in manifests.names() else None


def _labelled(records: Records) -> pd.DataFrame:
    where = "The records"
    if not isinstance(records, pd.DataFrame):
        from ttlkit.records.store import read_records

        where, records = f"The records in {records}", read_records(records)
    if records.empty:
        raise InputError(f"{where} are empty. Make some with `ttlkit run`, or check the folder or filter.")
    needed = _IDENTITY + _FACTS + _PER_ROW
    if missing := [column for column in needed if column not in records]:
        raise InputError(f"{where} lack {', '.join(missing)}. Pass all columns that ttlkit.evaluate returns.")
    rows = records.loc[records["label"].to_numpy() >= 0, needed]
    if rows.empty:
        raise InputError(f"{where} have no labels, so no accuracy. Run a labelled dataset with `ttlkit run`.")
    return rows


def _streams_by_length(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep each seed's longest stream, and make those that are shorter than another seed's a variant apart.

    A seed above 0 reorders a stream, so a run of it on more images is another stream, under another key.
    """
    streams = rows[rows["stream"] != ""]
    if streams.empty:
        return rows
    runs = streams.assign(place=streams.index).groupby(["variant", "seed", "key"], observed=True)
    found = runs.agg(length=("image", "nunique"), newest=("place", "max"), stream=("stream", "first"))
    found = found.reset_index().sort_values(["length", "newest"])
    found = found.drop_duplicates(["variant", "seed"], keep="last")
    run_of_row = runs.ngroup()
    rows = rows.drop(index=run_of_row.index[~run_of_row.isin(found.index)])
    shorter = found[found["length"] < found.groupby("variant")["length"].transform("max")]
    names = {n: with_size(run.stream, run.length) for n, run in shorter.iterrows() if not size_in(run.stream)}
    if names:
        renamed = run_of_row.map(names).dropna()
        rows["stream"] = renamed.combine_first(rows["stream"].astype(object)).astype("category")
        rows["variant"] = rows.groupby(_IDENTITY, observed=True).ngroup()
    return rows


def _as_categories(column: pd.Series) -> pd.Series:
    """Text as categories. A missing value is empty text, since a groupby would drop its row."""
    if column.hasnans:
        column = column.astype(object).fillna("")
    return column.astype("category")


def _by_image(rows: dict[str, NDArray[Any]], group_names: NDArray[np.str_]) -> dict[str, Any]:
    scored = {name: column[rows["prediction"] >= 0] for name, column in rows.items()}
    images, image = np.unique(scored["image"], return_inverse=True)
    seeds, seed = np.unique(scored["seed"], return_inverse=True)
    correct, confidence = np.full((2, len(seeds), len(images)), np.nan)
    correct[seed, image] = scored["prediction"] == scored["label"]
    confidence[seed, image] = scored["confidence"]
    groups = np.empty(len(images), group_names.dtype)
    groups[image] = group_names[scored["group"]]
    return {
        "seeds": tuple(seeds.tolist()),
        "images": images,
        "groups": groups,
        "correct": correct,
        "confidence": confidence,
        "unreadable": len(np.setdiff1d(rows["image"][rows["prediction"] < 0], images)),
    }


def _on_common_images(variants: list[Variant]) -> list[Variant]:
    images = defaultdict(list)
    for variant in variants:
        images[variant.benchmark].append(variant.images)
    shared = {benchmark: reduce(np.intersect1d, each) for benchmark, each in images.items()}
    return [variant.on(shared[variant.benchmark]) for variant in variants]


def _told_apart(variants: list[Variant]) -> list[Variant]:
    """The variants, each with a `distinction` that names what differs from others of the same name."""

    def scope(variant: Variant, column: str) -> tuple[str, ...]:
        # Other images or prompts are pointed out among all the rows of a dataset. Any other
        # difference is pointed out only among the rows of the same method.
        if column in ("split", "source", "prompts"):
            return column, variant.dataset
        return column, variant.dataset, variant.backbone, variant.method

    columns = ("split", "source", "name", "version", "settings", "template", "prompts", "stream")
    seen = defaultdict(set)
    for variant in variants:
        for column in columns:
            seen[scope(variant, column)].add(getattr(variant, column))
    return [
        replace(
            v,
            distinction=", ".join(
                f"{column} {getattr(v, column) or 'none'}"
                for column in columns
                if len(seen[scope(v, column)]) > 1
            ),
        )
        for v in variants
    ]
