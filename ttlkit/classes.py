"""Class lists, and the prompts made from them."""

import csv
import io
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ttlkit.errors import InputError

DEFAULT_TEMPLATE = "a photo of a {}."
MAX_CLASSES = 25_000  # ImageNet-21k fits
MAX_FILE_BYTES = 10_000_000

_PLACEHOLDER = re.compile(r"\{(?:class)?\}")
_LABEL_HEADS = {"label", "labels", "class", "classes", "name", "class name", "classname", "category"}
_DESCRIPTION_HEADS = {"description", "descriptions", "prompt", "phrase"}
_LAYOUT = "write one class a line, as 'label' or 'label: description'"


@dataclass(frozen=True)
class Classes:
    """Unchecked, because benchmarks do repeat names. `user_classes` makes a checked one."""

    names: tuple[str, ...]
    phrases: tuple[str, ...]  # what goes into the template: a description, or the name in plain words
    template: str
    prompts: tuple[str, ...]


def fill(template: str, phrase: str) -> str:
    """Put the phrase in place of each `{}` or `{class}`. Other braces are ordinary text."""
    return phrase.join(_PLACEHOLDER.split(template))


def user_classes(classes: Sequence[str] | Mapping[str, str], template: str = DEFAULT_TEMPLATE) -> Classes:
    """Check a list of names, or a mapping from name to description, and make the prompts."""
    if not isinstance(template, str) or not _PLACEHOLDER.search(template):
        raise InputError(
            f"The template {template!r} has no place for the class; mark it as in {DEFAULT_TEMPLATE!r}"
        )
    pairs = _clean_pairs(classes)
    if len(pairs) < 2:
        found = f"only {pairs[0][0]!r}" if pairs else "none"
        raise InputError(f"At least two classes are needed to choose between, but there is {found}.")
    if len(pairs) > MAX_CLASSES:
        raise InputError(f"{len(pairs):,} classes is over the limit of {MAX_CLASSES:,}; shorten the list.")

    names = tuple(name for name, _ in pairs)
    phrases = tuple(description or name.replace("_", " ").strip() or name for name, description in pairs)
    prompts = tuple(fill(template, phrase) for phrase in phrases)
    if repeat := _first_repeat(names):
        first, second = (names[index] for index in repeat)
        spelling = "" if first == second else f" (also as {second!r}, which CLIP reads alike)"
        raise InputError(f"The class {first!r} is repeated{spelling}; list each class once.")
    if repeat := _first_repeat(prompts):
        raise InputError(
            f"The classes {names[repeat[0]]!r} and {names[repeat[1]]!r} have the same prompt, "
            f"{prompts[repeat[0]]!r}; remove one, or describe them differently."
        )
    return Classes(names, phrases, template, prompts)


def _clean_pairs(classes: Sequence[str] | Mapping[str, str]) -> list[tuple[str, str]]:
    if isinstance(classes, str | bytes) or not isinstance(classes, Iterable):
        raise InputError(f"The classes must be a list such as ['cat', 'dog'], not the one value {classes!r}.")
    if isinstance(classes, set | frozenset):  # its order changes from one process to the next
        classes = sorted(classes, key=str)
    pairs = []
    for name in classes:
        description = (classes[name] or "") if isinstance(classes, Mapping) else ""
        for value in (name, description):
            if not isinstance(value, str):
                raise InputError(f"Class names and descriptions must be text, but one is {value!r}.")
        if name.strip():
            pairs.append((name.strip(), description.strip()))
        elif description.strip():
            raise InputError(f"The description {description!r} has no class name; give it one.")
    return pairs


def _first_repeat(texts: Iterable[str]) -> tuple[int, int] | None:
    """Where two texts first match once they are cleaned as CLIP's tokenizer cleans them."""
    import html

    import ftfy

    seen: dict[str, int] = {}
    for index, text in enumerate(texts):
        cleaned = html.unescape(html.unescape(ftfy.fix_text(text))).lower()
        # The tokenizer splits at spaces and between letters, digits and punctuation.
        key = " ".join(re.findall(r"[^\W\d_]+|\d|(?:[^\w\s]|_)+", cleaned))
        if seen.setdefault(key, index) != index:
            return seen[key], index
    return None


def read_classes(path: str | os.PathLike[str]) -> dict[str, str]:
    """Read a class file as a mapping from label to description, which is "" where there is none.

    Each line is `label`, `label: description` or `label<tab>description`. A `.csv` or `.tsv` file is a
    spreadsheet with those two columns. A first row such as `label,description` is a header.
    """
    path = Path(path)
    rows = _rows(path, _read_text(path))
    if rows and _is_header(rows[0][1], path):
        rows = rows[1:]
    if not rows:
        raise InputError(f"{path} has no classes; {_LAYOUT}.")
    if len(rows) > MAX_CLASSES:
        raise InputError(f"{path} has {len(rows):,} classes, over the limit of {MAX_CLASSES:,}; shorten it.")
    for line, cells in rows:
        if not cells[0]:
            raise InputError(f"{path}, line {line}: there is a description but no label; {_LAYOUT}.")
        if len(cells) > 2:
            raise InputError(f"{path}, line {line}: {len(cells)} columns, where two is the most; {_LAYOUT}.")
    if len(rows) == 1:
        raise InputError(f"{path} has one line, so only one class; at least two are needed: {_LAYOUT}.")
    if repeat := _first_repeat(cells[0] for _, cells in rows):
        (first, _), (second, cells) = rows[repeat[0]], rows[repeat[1]]
        raise InputError(f"{path}, line {second}: the class {cells[0]!r} repeats line {first}; remove one.")
    return {cells[0]: "".join(cells[1:]) for _, cells in rows}


def _read_text(path: Path) -> str:
    advice = "save it as plain text in UTF-8 (in Excel, as 'CSV UTF-8')"
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB for a class file.")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read the class file {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; {advice}.") from error
    if "\0" in text or text.startswith("{\\rtf"):
        raise InputError(f"{path} is not plain UTF-8 text; {advice}.")
    if path.suffix.lower() in (".json", ".yaml", ".yml") or re.match(r"""\s*[\[{]\s*["']""", text):
        raise InputError(f"{path} is JSON, YAML or code, not a list of lines; {_LAYOUT}.")
    return text


def _rows(path: Path, text: str) -> list[tuple[int, list[str]]]:
    """The line number and the cells of each row that is not blank."""
    if path.suffix.lower() in (".csv", ".tsv"):
        reader = csv.reader(io.StringIO(text), delimiter=_delimiter(path, text), skipinitialspace=True)
        try:
            raw = [(reader.line_num, cells) for cells in reader]
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: {error}; {_LAYOUT}.") from error
    else:
        raw = [(number, _split(line)) for number, line in enumerate(text.split("\n"), 1)]
    rows = []
    for number, cells in raw:
        cells = [" ".join(cell.split()) for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append((number, cells))
    return rows


def _split(line: str) -> list[str]:
    line = line.strip()
    return re.split(r"\t+", line) if "\t" in line else re.split(r":(?:\s|$)", line, maxsplit=1)


def _delimiter(path: Path, text: str) -> str:
    unquoted = re.sub(r'"[^"]*"', "", text)
    return max(",;\t", key=unquoted.count)


def _is_header(cells: list[str], path: Path) -> bool:
    first, *rest = (cell.lower().replace("_", " ") for cell in cells)
    return first in _LABEL_HEADS and (
        rest[0] in _DESCRIPTION_HEADS if rest else path.suffix.lower() == ".csv"
    )
