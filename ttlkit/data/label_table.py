"""Reads a label table: a CSV file with a row for each image, which gives its label and perhaps its group."""

import os
import posixpath
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ttlkit.data.layout import entries
from ttlkit.inputs import tables
from ttlkit.inputs.image_formats import EXTENSIONS
from ttlkit.support.errors import InputError

MAX_BYTES = 100_000_000

# Best first, in the form that `tables.heading` gives.
_IMAGE_HEADINGS = tuple(
    "image imagepath imagefile path filepath filename file photo imagename images "
    "filepaths img imgpath".split()
)
_GROUP_HEADINGS = ("group", "groups", "subgroup")


@dataclass(frozen=True, slots=True)
class Row:
    image: str  # posix path from the table's folder
    label: str
    group: str = ""
    line: int = 0


def read_rows(path: Path) -> list[Row]:
    table = tables.find_table(path, tables.read_text(path, MAX_BYTES), _is_header)
    if table is None:
        raise InputError(
            f"{path} has no header that names the columns image and label: add one, as `image,label`."
        )
    image, label = table.columns(_IMAGE_HEADINGS)[0], table.label_column(tables.LABEL_HEADINGS)
    groups, files, rows = table.columns(_GROUP_HEADINGS), _FileNames(path.parent), []
    for line, cells in table.rows:
        group = cells[groups[0]] if groups else ""
        if tables.is_missing(group) and group != "NA":  # among groups, that is North America
            group = ""
        if cells[image] or cells[label] or group:
            where = f"{path}, line {line}"
            name = files.as_on_disk(_image_path(where, cells[image], path.parent), where)
            if tables.is_missing(cells[label]) or cells[label] == "None":  # as Python prints no value
                mark = f", only {cells[label]}" if cells[label] else ""
                raise InputError(f"{where}: {name!r} has no label{mark}. Add one, or remove the row.")
            rows.append(Row(name, cells[label], group, line))
    if not rows:
        raise InputError(f"{path} has no rows below its header: add one for each image.")
    if any(row.group for row in rows) and (bare := next((row for row in rows if not row.group), None)):
        raise InputError(
            f"{path}, line {bare.line}: {bare.image} has no group. Give every image one, or none."
        )
    return rows


def _is_header(headings: set[str]) -> bool:
    return not headings.isdisjoint(_IMAGE_HEADINGS) and not headings.isdisjoint(tables.LABEL_HEADINGS)


def _image_path(where: str, cell: str, folder: Path) -> str:
    image = posixpath.normpath(cell.replace("\\", "/"))
    if posixpath.splitext(image)[1].lower() not in EXTENSIONS:
        raise InputError(
            f"{where}: {cell[:200]!r} is not a photo's file name. "
            "Write one such as cats/1.jpg, or remove the row."
        )
    return image.removeprefix(f"{folder.as_posix()}/")


class _FileNames:
    """Finds files as Windows and macOS do, whatever the letter case and however accents are encoded."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._listing = cache(self._list)

    def as_on_disk(self, path: str, where: str) -> str:
        """The path in the spelling of the file that it names, or unchanged if there is no such file."""
        if os.path.exists(os.path.join(self._root, path)):
            return path
        folder, slash, name = path.rpartition("/")
        if folder:
            folder = self.as_on_disk(folder, where)
        spellings = self._listing(folder + slash).get(_folded(name), [name])
        if name not in spellings and len(spellings) > 1:
            raise InputError(f"{where}: {name!r} may be {' or '.join(spellings)}. Write its exact name.")
        return folder + slash + (name if name in spellings else spellings[0])

    def _list(self, folder: str) -> dict[str, list[str]]:
        spellings = defaultdict(list)
        for name in entries(self._root / folder):
            spellings[_folded(name)].append(name)
        return spellings


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
