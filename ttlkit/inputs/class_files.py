"""Reads a class file: a list as someone types it, or a table as a spreadsheet saves it."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from ttlkit.inputs import tables
from ttlkit.inputs.class_codes import is_id, is_number, plain_words
from ttlkit.inputs.classes import MAX_CLASSES, first_repeat
from ttlkit.inputs.tables import Row, Table, heading, is_missing
from ttlkit.support.errors import InputError

MAX_FILE_BYTES = 5_000_000
_LAYOUT = "write one class a line, as 'label' or 'label: description'"

_LABEL_HEADINGS = ("label", "labels", "classname", "name", "names", *tables.LABEL_HEADINGS)
_ID_HEADINGS = ("id", "classid", "labelid", "index", "wnid", "synset")
_DESCRIPTION_HEADINGS = ("description", "descriptions", "phrase")
_IGNORED_HEADINGS = ("note", "notes", "remark", "remarks", "comment", "comments", "supercategory")
_COULD_BE_A_CLASS = ("label", "labels", "name", "names", "class", "species", "breed")
_TITLE_WITHIN = 4  # rows above the heading of a one-column list

_COLON = re.compile(r"(?<!\d)[:：](?![/\\])|[:：](?![\d/\\])")  # not that of "4:3 screen" or "C:\cats"
_BULLET = re.compile(r"(?:[-*•]|\d+[.)])\s+")
_WRAPPED = re.compile(r"""^(?:"([^"]*)"|'([^']*)'|“(.*)”|\*\*(.*)\*\*)$""")  # in quotes, or Markdown's bold
_COMMENT = re.compile(r"#+(\s|$)|```|sep=.?$")
_TITLE_WORDS = re.compile(r"(?i)\b(classes|labels|categories|list|(class|label|category) names)\b")
_HEADING_PHRASE = re.compile(r"(?i)my .*s|.*[ _](names?|type|class|category)")
_SHEET_NAME = re.compile(r"(?i)(sheet|table|column|unnamed:) ?\d+")


class Entry(NamedTuple):
    line: int
    label: str
    description: str


def read_classes(path: str | os.PathLike[str]) -> dict[str, str]:
    """Read a class file as a mapping from label to description, which is "" where there is none.

    Each line is `label`, `label: description` or `label<tab>description`. A spreadsheet saved as CSV
    has one column of labels, or a header row that names a `label` and a `description` column.
    """
    entries = _read_entries(Path(path))
    if len(entries) < 2:
        found = f"only one class, {entries[0].label[:60]!r}" if entries else "no classes"
        raise InputError(f"{path} has {found}, and at least two are needed; {_LAYOUT}.")
    if len(entries) > MAX_CLASSES:
        raise InputError(f"{path} has {len(entries):,} classes, over the limit of {MAX_CLASSES:,}.")
    if repeat := first_repeat(entry.label for entry in entries):
        first, second = (entries[index] for index in repeat)
        raise InputError(
            f"{path}, line {second.line}: the class {second.label!r} is repeated from line {first.line}; "
            "list each class once."
        )
    return {entry.label: entry.description for entry in entries}


def _read_entries(path: Path) -> list[Entry]:
    text = tables.read_text(path, MAX_FILE_BYTES)
    if path.suffix.lower() in (".json", ".yaml", ".yml") or re.match(r"""\s*(\[|\{\s*\d*)\s*["':]""", text):
        raise InputError(f"{path} is JSON, YAML or code, not a list of lines; {_LAYOUT}.")
    table = _find_table(path, text)
    entries = []
    for line, label, description in _from_table(table) if table else _from_list(path, text):
        if is_missing(label):
            mark = f" ({label} marks a missing value)" if label else ""
            raise InputError(f"{path}, line {line}: the label is missing{mark}; {_LAYOUT}.")
        if description.isdigit():
            raise InputError(f"{path}, line {line}: the number {description} is no description; {_LAYOUT}.")
        description = "" if is_missing(description) else description
        entries.append(Entry(line, " ".join(label.split()), " ".join(description.split())))
    return entries


def _find_table(path: Path, text: str) -> Table | None:
    familiar = {*_LABEL_HEADINGS, *_ID_HEADINGS, *_DESCRIPTION_HEADINGS}
    table = tables.find_table(path, text, lambda headings: len(headings & familiar) > 1)
    if table or path.suffix.lower() not in (".csv", ".tsv"):
        return table
    # "label, a tag on clothing" may be a class. So one familiar word counts only in a spreadsheet, and only
    # if its line has no number in it and does not follow another line of several cells.
    table = tables.find_table(path, text, lambda headings: not headings.isdisjoint(_LABEL_HEADINGS))
    if table is None or any(map(is_id, table.header.cells)):
        return None
    above = ["", *text.split("\n", table.header.line)][table.header.line - 1]
    width = len(table.header.cells)
    return None if any(len(tables.split_line(above, s)) == width for s in tables.SEPARATORS) else table


def _from_table(table: Table) -> list[Entry]:
    label = table.label_column((*_LABEL_HEADINGS, *_ID_HEADINGS, *_DESCRIPTION_HEADINGS[:1]))
    described = [column for column in table.columns(_DESCRIPTION_HEADINGS) if column != label]
    if not described:
        for column, name in enumerate(table.header.cells):
            if column != label and heading(name) not in _IGNORED_HEADINGS and table.has_words(column):
                raise InputError(
                    f"{table.path}, line {table.header.line}: it is unclear what the column {name!r} is for; "
                    "head it 'description' or remove it."
                )
    return [Entry(line, cells[label], cells[described[0]] if described else "") for line, cells in table.rows]


def _from_list(path: Path, text: str) -> list[Entry]:
    """The entries of a file that has no header of several columns."""
    lines = [
        "" if _COMMENT.match(line.strip()) or tables.is_rule(line) else line for line in text.split("\n")
    ]
    # In a typed list, commas and quotation marks are part of the text.
    if path.suffix.lower() == ".csv":
        fitting = (s for s in tables.SEPARATORS if any(len(tables.split_line(x, s)) > 1 for x in lines))
        separator = next(fitting, None) or next((s for s in ";\t" if f"{s}\n" in text), ",")
        rows = tables.split_rows(path, lines, separator)
    else:
        rows = [Row(number, line.split("\t")) for number, line in enumerate(lines, 1) if line.strip()]
    rows = [Row(line, [cell.strip() for cell in cells if cell.strip()]) for line, cells in rows]
    rows = _without_ids(_without_title(path, rows), keep_first=path.suffix.lower() != ".csv")
    if path.suffix.lower() == ".csv" and (wide := next((row for row in rows if len(row.cells) > 1), None)):
        raise InputError(  # a class and its description, two classes, or a header in other words?
            f"{path}, line {wide.line}: there are several columns, but no header says which is which; "
            "head them 'label' and 'description'."
        )
    return [_entry(path, row) for row in _without_bullets(rows)]


def _without_title(path: Path, rows: list[Row]) -> list[Row]:
    """Drops a title and a heading above the list. A first line that may as well be a class is refused."""
    texts = ["\t".join(cells) for _, cells in rows]
    for index, text in enumerate(texts[: min(_TITLE_WITHIN + 1, len(texts) - 2)]):
        word = heading(text)
        if word in _LABEL_HEADINGS or word in ("labeldescription", "classdescription", "namedescription"):
            set_off = index == 0 or rows[index].line > rows[index - 1].line + 1
            if set_off or word not in _COULD_BE_A_CLASS or _TITLE_WORDS.search(texts[0]):
                return rows[index + 1 :]
            raise InputError(
                f"{path}, line {rows[index].line}: {text!r} may be a heading or a class. If it is a heading, "
                "remove the lines above it; if it is a class, move it to the end."
            )
    if len(rows) < 3:
        return rows
    first, rest = texts[0], texts[1:]
    gaps = [below.line > above.line + 1 for above, below in zip(rows, rows[1:])]
    set_off = gaps[0] and sum(gaps) < max(2, len(gaps) / 2)
    if (
        (first.endswith(":") and not any(_COLON.search(text) for text in rest))
        or (not _BULLET.match(first) and all(map(_BULLET.match, rest)))
        or (first in ("0", "x") and all(len(text) > 1 and not is_number(text) for text in rest))  # pandas, R
        or _SHEET_NAME.fullmatch(first)
        or (set_off and _TITLE_WORDS.search(first))
    ):
        return _without_title(path, rows[1:])
    if (set_off or _unlike_the_rest(first, rest)) and not re.search(r"\t|:\s*[^\d\s]", first):
        raise InputError(
            f"{path}, line {rows[0].line}: {first[:80]!r} may be a title or a class. If it is a title, "
            "put '# ' before it; if it is a class, move it to the end."
        )
    return rows


def _unlike_the_rest(first: str, rest: list[str]) -> bool:
    """Whether a first line reads like a title: "Pets" above "cat" and "dog", or "id name" above "1 cat"."""
    capitalised = first[0].isupper() and all(text[0].islower() for text in rest)
    # "Breed name" heads a column, but "first class" above "economy class" does not.
    headings = [bool(_HEADING_PHRASE.fullmatch(text)) for text in (first, *rest)]
    coded = all(
        is_id(text.split()[0]) and text.split()[0] not in w for text, w in zip(rest, plain_words(rest))
    )
    return bool(
        _TITLE_WORDS.search(first)
        or first.lower() in ("object", "item", "type", "tag", "target", "value")
        or capitalised
        or (headings[0] and not any(headings[1:]))
        or (coded and not is_id(first.split()[0]))
    )


def _without_ids(rows: list[Row], keep_first: bool) -> list[Row]:
    """Drops the columns that hold only numbers or ids. In a typed list, a first one is the label."""
    widths = {len(row.cells) for row in rows}
    if len(widths) != 1:
        return rows
    words = [i for i in range(widths.pop()) if not all(is_id(row.cells[i]) for row in rows)]
    if not words:
        return rows
    columns = [0, *words] if keep_first and len(words) == 1 and words != [0] else words
    return [Row(line, [cells[i] for i in columns]) for line, cells in rows]


def _without_bullets(rows: list[Row]) -> list[Row]:
    """Among bulleted lines, one that has no bullet and ends in a colon heads a section."""
    listed = [row for row in rows if _BULLET.match(row.cells[0]) or not row.cells[-1].endswith(":")]
    if not listed or not all(_BULLET.match(row.cells[0]) for row in listed):
        return rows
    return [Row(line, [_BULLET.sub("", cells[0], count=1), *cells[1:]]) for line, cells in listed]


def _entry(path: Path, row: Row) -> Entry:
    parts = row.cells if len(row.cells) > 1 else _COLON.split(row.cells[0], maxsplit=1)
    if len(parts) > 2:
        raise InputError(f"{path}, line {row.line}: {len(parts)} columns, where two is the most; {_LAYOUT}.")
    label, *description = (re.sub(_WRAPPED, r"\1\2\3\4", part.rstrip(" ,;:").strip()) for part in parts)
    return Entry(row.line, label, "".join(description))
