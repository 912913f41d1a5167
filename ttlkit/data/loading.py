"""From a benchmark's name, or a user's folder or CSV file, to its images in a fixed order."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from hashlib import blake2b
from pathlib import Path

from ttlkit.data.benchmark import Benchmark, Dataset, Example
from ttlkit.data.inventory import Inventory, take_inventory
from ttlkit.data.manifests import Manifest, names, read_manifest
from ttlkit.support.errors import InputError
from ttlkit.support.locations import cache_folder, user_path

ORDERS = ("shuffled", "file")
Location = str | os.PathLike[str]


def data_root(data: Location | None = None) -> Path:
    """The folder that holds the datasets: `data`, else TTLKIT_DATA, else one in the user's cache."""
    return user_path(data or os.environ.get("TTLKIT_DATA") or cache_folder() / "data").absolute()


def describe(name: Location) -> Benchmark:
    """A benchmark's classes, prompts and sizes. One that has a manifest needs no files."""
    manifest = manifest_for(name)
    return manifest.benchmark if manifest else inventory(name).benchmark


def load(
    name_or_path: Location,
    data: Location | None = None,
    split: str = "test",
    order: str = "shuffled",
    classes: Mapping[str, str] | None = None,
) -> Dataset:
    """The images of a split that are on disk.

    `split` is "test", "train", "validation" or "development". Development images are for choosing
    settings: the last quarter of the shuffled test images, unless the manifest sets a split aside.
    `classes` is the full list, with descriptions, for a user's own benchmark that lacks some of them.
    """
    if order not in ORDERS:
        raise InputError(f"Unknown order {order!r}: use {' or '.join(ORDERS)}.")
    manifest = manifest_for(name_or_path)
    all_test = bool(manifest and manifest.shrunk_from)
    if all_test and split != "test":
        raise InputError(f"{name_or_path} has no {split!r} split: all of its images are test images.")
    set_aside = manifest.development if manifest else ""
    stored = (set_aside or "test") if split == "development" else split
    found = inventory(name_or_path, data, stored, classes)
    shuffled = _shuffle(found.present)
    examples, total = shuffled if order == "shuffled" else found.present, found.total
    development: frozenset[str] = frozenset()
    if stored == "test" and not set_aside and not all_test:
        development = frozenset(example.id for example in shuffled[len(shuffled) - len(shuffled) // 4 :])
        if split == "development":
            if not development:
                raise InputError(f"{name_or_path} has under 4 images, so no development quarter: add more.")
            examples, total = [example for example in examples if example.id in development], total // 4
    return Dataset(found.benchmark, tuple(examples), total, found.root, development)


def tuning_split(name_or_path: Location) -> str:
    """The split on which to choose settings: "validation" if there is one apart from the test set."""
    splits = manifest.splits if (manifest := manifest_for(name_or_path)) else {}
    return "validation" if splits.get("validation") not in (None, splits.get("test")) else "development"


def manifest_for(name_or_path: Location) -> Manifest | None:
    """None for a user's own benchmark. A name wins over a folder of that name: write `./eurosat` for that."""
    if isinstance(name_or_path, str) and name_or_path in names():
        return read_manifest(name_or_path)
    path = user_path(name_or_path)
    if name_or_path and os.path.exists(path):
        return None
    if isinstance(name_or_path, str) and path.name == name_or_path and not path.suffix:
        return read_manifest(name_or_path)  # refuses it, and suggests a name
    raise InputError(f"{name_or_path} does not exist: give a benchmark's name, a folder or a CSV file.")


def inventory(
    name_or_path: Location,
    data: Location | None = None,
    split: str = "test",
    classes: Mapping[str, str] | None = None,
) -> Inventory:
    manifest = manifest_for(name_or_path)
    if manifest and classes is not None:
        raise InputError(f"{name_or_path} has its own classes; a class list is for a folder or a CSV file.")
    if manifest and manifest.shrunk_from:
        from ttlkit.data.small_objects import shrink  # brings in Pillow

        return shrink(manifest.benchmark, originals(manifest, data), scenes(manifest, data))
    if manifest:
        return take_inventory(manifest, data_root(data), split)
    if split != "test":
        raise InputError(f"{name_or_path} has no {split!r} split: your own benchmarks are all test images.")
    from ttlkit.data.user_benchmarks import read_own  # brings in Pillow

    return read_own(user_path(name_or_path), classes)


def originals(manifest: Manifest, data: Location | None = None) -> Sequence[Example]:
    """The images that a shrunk benchmark is made from."""
    keys, labels = read_manifest(manifest.shrunk_from).keys, {key: i for i, key in enumerate(manifest.keys)}
    examples = load(manifest.shrunk_from, data).examples
    objects = [replace(e, label=labels[keys[e.label]]) for e in examples if keys[e.label] in labels]
    return objects[: manifest.benchmark.total]


def scenes(manifest: Manifest, data: Location | None = None) -> Sequence[Example]:
    """The images that a shrunk benchmark uses as backgrounds."""
    keys = read_manifest(manifest.shrunk_from).keys
    return [e for e in load(manifest.shrunk_from, data).examples if keys[e.label] in manifest.scenes]


def _shuffle(examples: Sequence[Example]) -> list[Example]:
    """A shuffle with seed 0 in which two images' order does not depend on which others are present."""
    return sorted(examples, key=lambda example: blake2b(os.fsencode(f"0:{example.id}")).digest())
