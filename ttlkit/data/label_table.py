"""Reads a CSV file of image, label and optional group, as spreadsheets save it."""

import csv
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from io import StringIO
from itertools import islice
from pathlib import Path

from ttlkit.inputs.image_formats import EXTENSIONS
from ttlkit.support.errors import InputError
from ttlkit.support.spreadsheet import ENCODING

MAX_BYTES = 100_000_000
HEADER_WITHIN = 50  # lines; those above the header are titles and notes

# Headings, best first, in lower case and without spaces or punctuation.
_HEADINGS = {
    "image": (
        "image",
        "imagepath",
        "imagefile",
        "path",
        "filepath",
        "filename",
        "file",
        "photo",
        "imagename",
        "images",
    ),
    "label": ("label", "classname", "class", "category", "labels"),
    "group": ("group", "groups", "subgroup"),
}


@dataclass(frozen=True, slots=True)
class Row:
    image: str  # posix path from the table's folder
    label: str
    group: str = ""
    line: int = 0


def read_rows(path: Path) -> list[Row]:
    lines = list(StringIO(_text(path), newline=None))
    start, delimiter, header = _find_header(path, lines)
    columns = _columns(header)
    for index in columns.values():
        if header.count(header[index]) > 1:
            raise InputError(
                f"{path}, line {start + 1}: two columns are called {header[index]!r}. Rename one."
            )
    rows = []
    for line, cells in _records(path, lines, start + 1, delimiter):
        if any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {line}: more cells than the header has. Put quotes around a name that "
                f"contains {delimiter!r}."
            )
        values = {name: cells[index] if index < len(cells) else "" for name, index in columns.items()}
        # Files that were joined repeat their header.
        if any(values.values()) and _heading(values["image"]) != header[columns["image"]]:
            rows.append(_row(path, line, values))
    if not rows:
        raise InputError(f"{path} has no rows below its header: add one for each image.")
    if any(row.group for row in rows) and (bare := next((row for row in rows if not row.group), None)):
        raise InputError(
            f"{path}, line {bare.line}: {bare.image} has no group. Give every image one, or none."
        )
    return rows


def _text(path: Path) -> str:
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise InputError(
                f"{path} is not a file of at most {MAX_BYTES // 10**6} MB: give a smaller CSV file."
            )
        text = path.read_text(encoding=ENCODING)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from error
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:  # UTF-16 without a byte-order mark passes for UTF-8
        raise InputError(f'{path} is not UTF-8 text: in your spreadsheet, save it as "CSV UTF-8".')
    return text


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The first line that names both needed columns. That also settles the delimiter, with no guess."""
    for index, line in enumerate(lines[:HEADER_WITHIN]):
        for delimiter in ",;\t|":
            cells = next(
                csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True)
            )
            header = [_heading(cell) for cell in cells]
            if {"image", "label"} <= _columns(header).keys():
                return index, delimiter, header
    raise InputError(
        f"{path} has no header that names the columns image and label: add one, as `image,label`."
    )


def _heading(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.lower())


def _columns(header: list[str]) -> dict[str, int]:
    found = {
        name: [header.index(word) for word in words if word in header] for name, words in _HEADINGS.items()
    }
    return {name: indices[0] for name, indices in found.items() if indices}


def _records(path: Path, lines: list[str], start: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    # Strict, or a quote left open swallows the rows after it.
    body = (line.rstrip(" \n") + "\n" for line in islice(lines, start, None))
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Check the quotes there.") from error


def _row(path: Path, line: int, values: dict[str, str]) -> Row:
    image = posixpath.normpath(values["image"].replace("\\", "/"))
    if posixpath.splitext(image)[1].lower() not in EXTENSIONS:
        raise InputError(
            f"{path}, line {line}: {values['image'][:200]!r} is not a photo's file name. "
            "Write one such as cats/1.jpg, or remove the row."
        )
    if not values["label"]:
        raise InputError(f"{path}, line {line}: {image!r} has no label. Add one, or remove the row.")
    return Row(
        image.removeprefix(f"{path.parent.as_posix()}/"), values["label"], values.get("group", ""), line
    )
