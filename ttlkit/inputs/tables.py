"""The one reader of tables, as people type them and spreadsheets save them.

Class files and label tables both come through here, so they take the same separators, titles and headings.
"""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ttlkit.inputs.class_codes import is_id
from ttlkit.support.errors import InputError
from ttlkit.support.spreadsheet import ENCODING

SEPARATORS = ",;\t|"
HEADER_WITHIN = 50  # lines; those above the header are titles and notes

# Headings of the column that names the class, best first, in the form that `heading` gives.
LABEL_HEADINGS = tuple(
    "label classname classnames labelname classlabel class classes categoryname category categories "
    "labels displayname species breed".split()
)
# What people, spreadsheets, pandas, R and databases write where a value is missing or a formula failed.
_MISSING = re.compile(
    r"#(n/a|nv|(name|ref|value|num|null|div/0|spill|calc|error)[!?])|n/a|<?na>?|nan|null|\\n|[-–—?.]+"
)
_RULE = re.compile(r"[-=_:|+\s]*[-=_]{3}[-=_:|+\s]*")


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Table:
    """A header and the rows below it, each with exactly one cell for each column."""

    path: Path
    header: Row
    rows: list[Row]

    def columns(self, headings: Iterable[str]) -> list[int]:
        """The positions of the columns that have one of these headings, in the order of the headings."""
        present = [heading(cell) for cell in self.header.cells]
        found = [wanted for wanted in headings if wanted in present]
        if found and present.count(found[0]) > 1:
            raise InputError(
                f"{self.path}, line {self.header.line}: two columns are called {found[0]!r}; rename one."
            )
        return [present.index(wanted) for wanted in found]

    def has_words(self, column: int) -> bool:
        """Whether a column holds anything other than numbers and ids."""
        cells = (row.cells[column] for row in self.rows)
        return any(any(map(str.isalpha, cell)) and not is_id(cell) and not is_missing(cell) for cell in cells)

    def label_column(self, headings: Iterable[str]) -> int:
        """Of the columns with these headings, the first that holds words, as ids mean nothing in a prompt."""
        columns = self.columns(headings)
        return next(filter(self.has_words, columns), columns[0])


def heading(cell: str) -> str:
    """A header's cell in lower case, without spaces or punctuation: "Class Name" is "classname"."""
    return re.sub(r"[\W_]", "", cell.lower())


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or holds a mark such as #N/A or NaN in place of a value."""
    return not cell or bool(_MISSING.fullmatch(cell.lower()))


def is_rule(text: str) -> bool:
    """Whether a line only underlines a title or a header."""
    return len(text) < 1000 and bool(_RULE.fullmatch(text))


def read_text(path: Path, max_bytes: int) -> str:
    advice = 'save it as plain text in UTF-8 (in a spreadsheet, as "CSV UTF-8")'
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
        if len(data) > max_bytes:
            raise InputError(f"{path} is over the limit: it may have at most {max_bytes // 10**6} MB.")
        text = io.TextIOWrapper(io.BytesIO(data), ENCODING).read()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; {advice}.") from error
    if "\0" in text or text.startswith("{\\rtf"):  # UTF-16 without a byte-order mark passes for UTF-8
        raise InputError(f"{path} is not plain UTF-8 text; {advice}.")
    # Left by joined files, web pages, old editors and `ls --color`, and invisible in all of them.
    return re.sub(r"[\ufeff\u200b\x1a]|\x1b\[[\d;]*m", "", text)


def find_table(path: Path, text: str, is_header: Callable[[set[str]], bool]) -> Table | None:
    """The table under the first line of several columns whose headings satisfy `is_header`.

    That line also settles the separator, so nothing is guessed.
    """
    lines = text.split("\n")
    for number, line in enumerate(lines[:HEADER_WITHIN], 1):
        for separator in SEPARATORS:
            cells = split_line(line, separator)
            if len(cells) > 1 and is_header(set(map(heading, cells))):
                return _table(path, Row(number, cells), split_rows(path, lines, separator, number))
    return None


def split_line(line: str, separator: str) -> list[str]:
    """The cells of one line, which may be a title with any quotation marks in it."""
    cut = line[: csv.field_size_limit()]
    return _trimmed(next(csv.reader([cut], delimiter=separator, skipinitialspace=True)))


def split_rows(path: Path, lines: Sequence[str], separator: str, skip: int = 0) -> list[Row]:
    """The rows after the first `skip` lines, without empty rows and without empty cells at their ends."""
    padding = re.compile(f'" +(?={re.escape(separator)}|$)')  # after a closing quotation mark
    body = (padding.sub('"', line) + "\n" for line in lines[skip:])
    # Strict, or a quotation mark that is left open swallows the rows after it.
    reader = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)
    rows, line = [], skip + 1
    try:
        for cells in map(_trimmed, reader):
            if cells:
                rows.append(Row(line, cells))
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}; check the quotation marks there.") from error
    return rows


def _trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _table(path: Path, header: Row, rows: list[Row]) -> Table:
    width, headings = len(header.cells), [heading(cell) for cell in header.cells]
    kept = []
    for line, cells in rows:
        repeats_header = len(cells) == width and all(heading(a) == b for a, b in zip(cells, headings))
        comment = len(cells) == 1 and cells[0].startswith(("# ", "```"))
        if repeats_header or comment or is_rule("".join(cells)):  # joined files repeat their header
            continue
        if len(cells) > width:
            raise InputError(
                f"{path}, line {line}: more columns than in the header; "
                "put text that contains the separator in double quotes."
            )
        kept.append(Row(line, cells + [""] * (width - len(cells))))
    return Table(path, header, kept)
