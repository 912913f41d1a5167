"""Users' own benchmarks: a folder per class, or a CSV file of image, label and optional group."""

import os
import re
import unicodedata
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from hashlib import blake2b
from pathlib import Path

from ttlkit.data.benchmark import TEMPLATE, Benchmark, Example, readable
from ttlkit.data.inventory import Inventory, NoImages
from ttlkit.data.label_table import Row, read_rows
from ttlkit.inputs.class_codes import comparable, ids_among, match_labels, plain_words
from ttlkit.inputs.classes import Classes, user_classes, warn_of_ties
from ttlkit.inputs.folders import find_photos
from ttlkit.support.errors import InputError

_SPLIT_WORD = re.compile(
    r"(?<![a-z])(train|val|test|dev|eval|hold[_ -]?out)(?:ing|idation|id)?(?=set|data|im|[^a-z]|$)"
)
_SPLIT_FILLER = re.compile(r"dataset|set|data|images?|imgs?|split|[\W\d_]")


def read_own(path: Path, classes: Mapping[str, str] | None = None) -> Inventory:
    """A user's benchmark, from a folder of class folders or from a label table.

    Its classes are the labels that occur, unless `classes` gives the full list, as a mapping from each name
    to its description (which may be empty). Every label must then be one of that list.
    """
    path = Path(os.path.abspath(path))
    root, rows = (path, _folder_rows(path)) if path.is_dir() else (path.parent, read_rows(path))
    written = _spellings(readable(row.label for row in rows))
    groups = _spellings(row.group for row in rows)
    distinct = sorted(set(written), key=str.casefold)
    known, labels = _classes_of(path, distinct) if classes is None else _match(path, distinct, classes)
    examples: dict[str, Example] = {}
    for row, name, group in zip(rows, written, groups, strict=True):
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
    if len(present) < len(listed):
        first = next(example.path for example in listed if not os.path.isfile(example.path))
        warnings.warn(
            f"{len(listed) - len(present):,} of the {len(listed):,} images that {path} lists are missing, "
            f"such as {first}; only the others are scored.",
            stacklevel=2,
        )
    sizes = Counter(example.group for example in listed if example.group)
    real = path.resolve()
    benchmark = Benchmark(
        name=real.name if real.is_dir() else real.stem,
        classes=known.names,
        template=known.template,
        prompts=known.prompts,
        phrases=known.phrases,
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
    if splits := _split_folders({parts[0] for parts in photos}):
        raise InputError(
            f"{folder} holds splits, not classes: give one of them, such as {folder / min(splits)}."
        )
    return [Row("/".join(parts), parts[0]) for parts in photos]


def _split_folders(names: set[str]) -> list[str]:
    """Folders that differ only in words such as "training" and "test". Beside "bus", "train" is a class."""
    by_remainder: dict[str, dict[str, str]] = defaultdict(dict)
    for name in sorted(names):
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
        if word := _SPLIT_WORD.search(spaced):
            by_remainder[_SPLIT_FILLER.sub("", _SPLIT_WORD.sub("", spaced))][word[1]] = name
    for remainder, splits in by_remainder.items():
        unmistakable = any(re.search("(?i)set|data|im|split", name) for name in splits.values())
        if len(splits) > 1 or (not remainder and (len(names) == 1 or unmistakable)):
            return list(splits.values())
    return []


def _spellings(names: Iterable[str]) -> list[str]:
    """Each name in its commonest spelling: "Cat" and "cat " are one class, and one prompt to CLIP."""
    tidy = [" ".join(unicodedata.normalize("NFKC", name).split()) for name in names]
    usual: dict[str, str] = {}
    for name, _ in Counter(tidy).most_common():
        usual.setdefault(comparable(name), name)
    return [usual[comparable(name)] for name in tidy]


def _classes_of(path: Path, written: list[str]) -> tuple[Classes, dict[str, int]]:
    """The classes that the labels name, and each label's index among them."""
    if len(written) < 2:
        raise InputError(
            f"{path} has only the class {written[0]!r}: a benchmark needs two or more, or --classes-file."
        )
    words = plain_words(written)
    if ids := ids_among([label.replace(" ", "_") for label in written], words):
        raise InputError(
            f"{path} has classes such as {ids[0]!r}, which mean nothing in a prompt: "
            "name them in words, such as 'cat' or 'digit 7', or describe them with --classes-file."
        )
    warn_of_ties(written, words)
    counts = Counter(words)
    names = tuple(word if counts[word] == 1 else label for word, label in zip(words, written))
    classes = Classes(names, tuple(words), TEMPLATE, tuple(map(TEMPLATE.format, words)))
    return classes, {label: index for index, label in enumerate(written)}


def _match(path: Path, written: list[str], given: Mapping[str, str]) -> tuple[Classes, dict[str, int]]:
    """The given classes, and the index of each label among them."""
    classes, labels = user_classes(given), {}
    for label, found in match_labels(written, classes.names, classes.phrases).items():
        if len(found) != 1:
            close = get_close_matches(label, classes.names, n=1)
            advice = f" Did you mean {close[0]!r}?" if close else ""
            raise InputError(
                f"{path} has the label {label!r}, which names {'several' if found else 'none'} of the "
                f"classes that were given; correct the label or the list.{advice}"
            )
        (labels[label],) = found
    return classes, labels
