"""The layouts of a class file: a list as typed, or a table as a spreadsheet saves it."""

import csv
import io
import re
from pathlib import Path
from typing import NamedTuple

from ttlkit.support.errors import InputError

MAX_FILE_BYTES = 5_000_000
LAYOUT = "write one class a line, as 'label' or 'label: description'"

_LABEL_HEADS = ("label", "labels", "class name", "classname", "name", "class", "classes", "category")
_DESCRIPTION_HEADS = ("description", "descriptions", "phrase")
_HEADER_WITHIN = 10  # rows; a spreadsheet may have a title above its header
_COLON = re.compile(r"(?<!\d)[:：]|[:：](?!\d)")  # not that of "4:3 screen"
_BULLET = re.compile(r"(?:[-*•]|\d+[.)])\s+")

Row = tuple[int, list[str]]  # line number, cells


class Entry(NamedTuple):
    line: int
    label: str
    description: str


def read_entries(path: Path) -> list[Entry]:
    text = _read_text(path)
    try:
        entries = _under_header(path, text)
        if entries is None:
            entries = _without_header(path, text)
    except csv.Error as error:
        raise InputError(f"{path} is not a readable table ({error}); check its quotation marks.") from error
    for line, label, description in entries:
        if not label:
            raise InputError(f"{path}, line {line}: the label is missing; {LAYOUT}.")
        if description.isdigit():
            raise InputError(f"{path}, line {line}: the number {description} is no description; {LAYOUT}.")
    return entries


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
    if path.suffix.lower() in (".json", ".yaml", ".yml") or re.match(r"""\s*(\[|\{\s*\d*)\s*["':]""", text):
        raise InputError(f"{path} is JSON, YAML or code, not a list of lines; {LAYOUT}.")
    # Left by joining files, by pasting from web pages and by old editors, and invisible in all of them.
    return re.sub("[\ufeff\u200b\x1a]", "", text)


def _cells(text: str, delimiter: str, *, strict: bool) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    return _tidy([(reader.line_num, cells) for cells in reader])


def _tidy(rows: list[Row]) -> list[Row]:
    """Without stray spaces, empty cells at the ends of rows, blank rows and comments."""
    tidy = []
    for line, cells in rows:
        cells = [" ".join(cell.split()) for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not cells[0].startswith(("# ", "```")):
            tidy.append((line, cells))
    return tidy


def _under_header(path: Path, text: str) -> list[Entry] | None:
    """The entries of a table whose header has several columns, one of them the label's."""
    start = "\n".join(text.split("\n", 100)[:100])
    for delimiter in ",;\t|":
        for index, (_, cells) in enumerate(_cells(start, delimiter, strict=False)[:_HEADER_WITHIN]):
            # "label, a tag on clothing" may be a class, so one familiar word counts only atop a CSV file.
            sure = _column(cells, _DESCRIPTION_HEADS) is not None or (index == 0 and _is_csv(path))
            if sure and len(cells) > 1 and (label := _column(cells, _LABEL_HEADS)) is not None:
                return _table(path, cells, label, _cells(text, delimiter, strict=True)[index + 1 :])
    return None


def _table(path: Path, header: list[str], label: int, rows: list[Row]) -> list[Entry]:
    description = _column(header, _DESCRIPTION_HEADS)
    entries = []
    for line, cells in rows:
        if cells == header:  # joined files repeat it
            continue
        if len(cells) > len(header):
            raise InputError(
                f"{path}, line {line}: more columns than in the header; "
                "put text that contains the separator in double quotes."
            )
        cells += [""] * (len(header) - len(cells))
        for column, cell in enumerate(cells):
            if description is None and column != label and any(map(str.isalpha, cell)):
                raise InputError(
                    f"{path}, line {line}: it is unclear what the column {header[column]!r} is for; "
                    "head it 'description' or remove it."
                )
        entries.append(Entry(line, cells[label], "" if description is None else cells[description]))
    return entries


def _column(cells: list[str], heads: tuple[str, ...]) -> int | None:
    found = [cell.lower().replace("_", " ") for cell in cells]
    return next((found.index(head) for head in heads if head in found), None)


def _is_csv(path: Path) -> bool:
    return path.suffix.lower() == ".csv"


def _without_header(path: Path, text: str) -> list[Entry]:
    if _is_csv(path):
        rows = _cells(text, ",", strict=True)
        for line, cells in rows + _cells(text, ";", strict=False):
            if len(cells) > 1:  # a class and its description, two classes, or a header in other words?
                raise InputError(
                    f"{path}, line {line}: there are several columns, but no header says which is which; "
                    "head them 'label' and 'description'."
                )
    else:
        rows = _tidy([(n, line.strip().split("\t")) for n, line in enumerate(text.split("\n"), 1)])

    lines = ["\t".join(filter(None, cells)) for _, cells in rows]
    if all(_BULLET.match(line) for line in lines):
        lines = [_BULLET.sub("", line, count=1) for line in lines]
    entries = [_split(path, number, line) for (number, _), line in zip(rows, lines)]
    if entries and _column([entries[0].label], _LABEL_HEADS) is not None:
        _, label, description = entries[0]
        alone = not description and (_is_csv(path) or label.lower() in ("labels", "classes"))
        if alone or description.lower() in _DESCRIPTION_HEADS:
            return entries[1:]
    return entries


def _split(path: Path, number: int, line: str) -> Entry:
    parts = line.split("\t") if "\t" in line else _COLON.split(line, maxsplit=1)
    if len(parts) > 2:
        raise InputError(f"{path}, line {number}: {len(parts)} columns, where two is the most; {LAYOUT}.")
    label, *description = (re.sub(r'^"([^"]*)"$', r"\1", part.rstrip(" ,;:").strip()) for part in parts)
    return Entry(number, label, "".join(description))
