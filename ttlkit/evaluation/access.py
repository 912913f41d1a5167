"""Giving each method what it declares that it needs from a dataset, and nothing else."""

from pathlib import Path

from ttlkit import data as datasets
from ttlkit.data import Benchmark, Dataset
from ttlkit.evaluation.jobs import Job
from ttlkit.inputs.classes import Classes
from ttlkit.inputs.items import Contents
from ttlkit.methods.base import Need
from ttlkit.support.digests import digest
from ttlkit.support.errors import InputError
from ttlkit.task import Training


def classes_of(benchmark: Benchmark) -> Classes:
    return Classes(benchmark.classes, benchmark.classes, benchmark.template, benchmark.prompts)


def grant(job: Job, dataset: Dataset, name: str, data: Path | None, contents: Contents) -> None:
    method, needs = job.method, job.method.needs
    if method.tuned and job.columns["split"] == "test":
        job.skipped = frozenset(dataset.development_ids)
    if Need.ANNOTATIONS in needs:
        job.data = dataset.root
    if Need.TEST_GROUP_LABELS in needs:
        known = all(example.attribute >= 0 for example in dataset.examples)
        method.require(known, f"it needs each test image's group attribute, which {name} does not give")
    if Need.TRAINING_IMAGES not in needs:
        return

    setting = getattr(method, "training", None) or "train"
    other, _, split = setting.rpartition("/")
    try:
        source = datasets.load(other or name, data, split)
    except InputError as error:
        raise InputError(
            f"{job.columns['name']} needs training images, and training={setting} gives none "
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
    job.training = Training(classes_of(source.benchmark), tuple(e.path for e in examples), labels, attributes)
    job.given = digest([contents.of_file(example.path) for example in examples], labels, attributes)
