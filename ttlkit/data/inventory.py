"""Compares the images that a benchmark lists with the files on disk."""

import os
import tarfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ttlkit.data.benchmark import Benchmark, Example
from ttlkit.data.layout import Layout, entries, how_to_get, layouts
from ttlkit.data.manifests import Manifest
from ttlkit.data.readers import READERS
from ttlkit.support.errors import InputError


class NoImages(InputError):
    """Not one image of the split is on disk."""


@dataclass(frozen=True)
class Inventory:
    """The images that one split lists, and those of them that are on disk."""

    benchmark: Benchmark
    root: Path  # the image folder
    listed: Sequence[Example]
    present: Sequence[Example]
    total: int  # images in the full split; a partial copy that has no list file lists fewer


def take_inventory(manifest: Manifest, root: Path, split: str) -> Inventory:
    """The inventory of the first layout that holds any of the split's images."""
    name = manifest.benchmark.name
    if split not in manifest.splits:
        raise InputError(f"{name} has no {split!r} split: use {', '.join(manifest.splits)} or development.")
    for layout in layouts(manifest, root, split):
        listed = _read(layout)
        if present := on_disk(listed):
            total = manifest.sizes.get(split, len(listed))
            return Inventory(manifest.benchmark, layout.images, listed, present, total)
    folder = root / manifest.images[0].format(split=manifest.splits[split])
    # A manifest's own instructions are for its test images.
    advice = how_to_get(manifest) if split == "test" or not manifest.manual else f"See {manifest.homepage}."
    raise NoImages(
        f"No {split} images of {name} are in {folder}. {advice} "
        "If you have them elsewhere, pass --data or set TTLKIT_DATA."
    )


def on_disk(listed: Sequence[Example]) -> list[Example]:
    # One listing per folder: a `stat` per image takes minutes on a network drive.
    @cache
    def contents(folder: str) -> set[str]:
        return set(entries(Path(folder)))

    places = (str(example.path).rpartition(os.sep) for example in listed)
    return [
        example for example, (folder, _, name) in zip(listed, places, strict=True) if name in contents(folder)
    ]


def _read(layout: Layout) -> list[Example]:
    manifest = layout.manifest
    try:
        return list(READERS[manifest.reader](layout))
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, OSError, EOFError, tarfile.TarError) as error:
        paths = (layout.find(name.format(split=layout.split_key)) for name in manifest.lists)
        cause = f"{error} is unknown or absent" if isinstance(error, KeyError) else error
        raise InputError(
            f"{' or '.join(str(path) for path in paths if path)} is damaged or is not {manifest.title}'s "
            f"list ({cause}): remove it. {how_to_get(manifest)}"
        ) from error
