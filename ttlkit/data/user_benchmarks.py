"""Users' own benchmarks: a folder per class, or a CSV file of image, label and optional group."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from hashlib import blake2b
from pathlib import Path

from ttlkit.data.benchmark import TEMPLATE, Benchmark, Example, readable
from ttlkit.data.inventory import Inventory, NoImages
from ttlkit.data.label_table import Row, read_rows
from ttlkit.inputs.folders import find_photos
from ttlkit.support.errors import InputError

_SPLITS = {"train", "training", "val", "valid", "validation", "test", "testing"}
_CODE = re.compile(r"-?[\d.,]+|n\d{8}")  # a class index or a WordNet id


def read_own(path: Path) -> Inventory:
    path = Path(os.path.abspath(path))
    root, rows = (path, _folder_rows(path)) if path.is_dir() else (path.parent, read_rows(path))
    names = _spellings(readable(row.label for row in rows))
    groups = _spellings(row.group for row in rows)
    classes = tuple(sorted(set(names), key=str.casefold))
    _check_classes(path, classes)
    labels = {name: label for label, name in enumerate(classes)}
    examples: dict[str, Example] = {}
    for row, name, group in zip(rows, names, groups, strict=True):
        example = Example(row.image, root / row.image, labels[name], group)
        if examples.setdefault(row.image, example) != example:
            raise InputError(
                f"{path}, line {row.line}: {row.image} is listed before with another label or group. "
                "Keep one row for it."
            )
    listed = list(examples.values())
    present = [example for example in listed if os.path.isfile(example.path)]
    if not present:
        raise NoImages(
            f"None of the images that {path} lists exists, such as {listed[0].path}. "
            "Write each path from the CSV file's folder, with its extension."
        )
    sizes = Counter(example.group for example in listed if example.group)
    real = path.resolve()
    benchmark = Benchmark(
        name=real.name if real.is_dir() else real.stem,
        classes=classes,
        template=TEMPLATE,
        prompts=tuple(map(TEMPLATE.format, classes)),
        total=len(listed),
        group_sizes={"test": dict(sorted(sizes.items()))} if sizes else {},
        source=blake2b(os.fsencode(real), digest_size=4).hexdigest(),
    )
    return Inventory(benchmark, root, listed, present, len(listed))


def _folder_rows(folder: Path) -> list[Row]:
    photos = [photo.parts[len(folder.parts) :] for photo in find_photos(folder)]
    if not photos:
        raise NoImages(f"{folder} holds no photos: put them in a folder per class, such as cat and dog.")
    if loose := next((parts[0] for parts in photos if len(parts) == 1), None):
        raise InputError(
            f"{folder / loose} is in no class folder: put each photo in a folder named after its class, "
            "or give a CSV file with the columns image and label."
        )
    tops = {parts[0] for parts in photos}
    if {top.casefold() for top in tops} <= _SPLITS:
        raise InputError(
            f"{folder} holds splits, not classes: give one of them, such as {folder / min(tops)}."
        )
    return [Row("/".join(parts), parts[0]) for parts in photos]


def _spellings(names: Iterable[str]) -> list[str]:
    """Each name in its commonest spelling: "Cat" and "cat " are one class, and one prompt to CLIP."""
    tidy = [" ".join(unicodedata.normalize("NFKC", name).split()) for name in names]
    usual: dict[str, str] = {}
    for name, _ in Counter(tidy).most_common():
        usual.setdefault(name.lower().rstrip("."), name)
    return [usual[name.lower().rstrip(".")] for name in tidy]


def _check_classes(path: Path, classes: tuple[str, ...]) -> None:
    if len(classes) < 2:
        raise InputError(f"{path} has only the class {classes[0]!r}: a benchmark needs two or more.")
    if not all(classes) or all(map(_CODE.fullmatch, classes)):
        raise InputError(
            f"{path} has classes such as {classes[0]!r}, which mean nothing in a prompt: "
            "name them in words, such as 'cat' or 'digit 7'."
        )
