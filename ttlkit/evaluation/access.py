"""Giving each method what it declares that it needs from a dataset, and nothing else."""

from dataclasses import replace
from pathlib import Path

from ttlkit import data as datasets
from ttlkit.data import Benchmark, Dataset
from ttlkit.evaluation.jobs import Access
from ttlkit.evaluation.specs import name_of
from ttlkit.inputs.classes import Classes
from ttlkit.inputs.file_digests import FileDigests
from ttlkit.methods.base import Method, Need
from ttlkit.support.digests import digest
from ttlkit.support.errors import InputError
from ttlkit.task import Training


def classes_of(benchmark: Benchmark) -> Classes:
    return Classes(
        benchmark.classes, benchmark.phrases or benchmark.classes, benchmark.template, benchmark.prompts
    )


def access_for(
    method: Method, dataset: Dataset, name: str, split: str, data: Path | None, digests: FileDigests
) -> Access:
    """What the method gets when it runs on this split of the dataset called `name`."""
    needs = method.needs
    access = Access(
        data=dataset.root if Need.ANNOTATIONS in needs else None,
        skipped=frozenset(dataset.development_ids if method.tuned and split == "test" else ()),
    )
    if Need.TEST_GROUP_LABELS in needs:
        known = all(example.attribute >= 0 for example in dataset.examples)
        method.require(known, f"it needs each test image's group attribute, which {name} does not give")
    if Need.TRAINING_IMAGES not in needs:
        return access

    setting = getattr(method, "training", None) or "train"
    other, _, training_split = setting.rpartition("/")
    try:
        source = datasets.load(other or name, data, training_split)
    except InputError as error:
        raise InputError(
            f"{name_of(method)} needs training images, and training={setting} gives none "
            f"(set it to another [DATASET/]SPLIT, or supply them): {error}"
        ) from error
    examples, scored = source.examples, {example.path for example in dataset.examples}
    method.require(
        scored.isdisjoint(example.path for example in examples),
        f"training={setting} holds images that would be scored; name another split",
    )
    attributes = tuple(example.attribute for example in examples) if Need.GROUP_LABELS in needs else ()
    method.require(
        min(attributes, default=0) >= 0, f"it needs group attributes, and training={setting} has none"
    )
    labels = tuple(example.label for example in examples) if Need.LABELS in needs else ()
    paths = tuple(example.path for example in examples)
    return replace(
        access,
        training=Training(classes_of(source.benchmark), paths, labels, attributes),
        training_digest=digest([digests.of_file(path) for path in paths], labels, attributes),
    )
