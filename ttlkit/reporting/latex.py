"""Tables in LaTeX that need no package, and are cut into parts where they would overflow the page."""

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

# In points. The usual two-column styles, from `article` to CVPR's, all have at least this much room.
COLUMN_WIDTH = 225
PAGE_WIDTH = 465
PAGE_HEIGHT = 550

_PADDING = 2.5  # on each side of a cell
_WIDEST_CELL = 100  # longer text is wrapped
_TALLEST_PART = 360  # a tabular cannot run on to the next page
_LINE = 10
_AROUND_PART = 5  # its rules, and the space below it

_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"


def _greek_command(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return f"$\\{name.capitalize() if letter.isupper() else name.lower()}$"


_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    # A row that starts with [ or * would be read as an option of the \\ before it.
    | {character: "{" + character + "}" for character in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$", "†": r"\dag{}"}
    | {letter: _greek_command(letter) for letter in _GREEK}
)


class Cell(NamedTuple):
    markup: str
    width: float  # in points; an estimate that errs on the wide side


def escape(text: str) -> str:
    return text.translate(_ESCAPES)


def text_cell(text: str) -> Cell:
    """Plain text, as wide as 8-point Computer Modern sets it, which is wider than Times."""
    width = sum(_letter_width(letter) for letter in text)
    if width <= _WIDEST_CELL:
        return Cell(escape(text), width)
    pieces = re.findall(r"[^:/_=,-]{0,11}.", text)  # a long name may have no space to break at
    return Cell(r"\allowbreak{}".join(map(escape, pieces)), width)


def table_width(rows: Sequence[Sequence[Cell]]) -> float:
    return sum(_column_width(column) for column in zip(*rows, strict=True))


def tabulars(rows: Sequence[Sequence[Cell]], width: float, height: float = math.inf) -> list[str]:
    """The rows, header first, as tabulars of at most that width, in stacks of at most that height.

    Each tabular repeats the header and the first column.
    """
    names, *columns = zip(*rows, strict=True)
    parts = next(
        parts
        for count in range(1, len(columns) + 1)
        for parts in [_divided(columns, count)]
        if count == len(columns) or all(sum(map(_column_width, [names, *part])) <= width for part in parts)
    )
    header, *heights = map(_row_height, rows)
    header += _AROUND_PART
    blocks, block_heights = [], []
    for run in _runs(heights, min(height, _TALLEST_PART) - header):
        for part in parts:
            blocks.append(_tabular([(column[0], *column[1:][run]) for column in (names, *part)]))
            block_heights.append(header + sum(heights[run]))
    size = rf"\fontsize{{8}}{{{_LINE}}}\selectfont\setlength{{\tabcolsep}}{{{_PADDING}pt}}"
    return [
        "{" + size + "\n" + "\\par\\smallskip\n".join(blocks[run]) + "\\par}"
        for run in _runs(block_heights, height)
    ]


def caption_height(text: str, width: float) -> float:
    """With the space around it. A caption has 10-point type on lines of 12 points."""
    return 12 * math.ceil(1.25 * text_cell(f"Table 1: {text}").width / width) + 25


def _runs(heights: Sequence[float], room: float) -> list[slice]:
    """Consecutive entries that fit into that room together."""
    starts, used = [0], 0.0
    for index, height in enumerate(heights):
        if used and used + height > room:
            starts, used = [*starts, index], 0.0
        used += height
    return [slice(start, stop) for start, stop in zip(starts, [*starts[1:], None])]


def _row_height(row: Sequence[Cell]) -> float:
    widest = max(cell.width for cell in row)
    # Wrapped lines end ragged, so they hold less than their cell's width.
    return _LINE * (1 if widest <= _WIDEST_CELL else math.ceil(widest / (0.8 * _WIDEST_CELL)))


def _divided(columns: list[tuple[Cell, ...]], count: int) -> list[list[tuple[Cell, ...]]]:
    size = -(-len(columns) // count)
    return [columns[start : start + size] for start in range(0, len(columns), size)]


def _tabular(columns: list[tuple[Cell, ...]]) -> str:
    wrapped = [max(cell.width for cell in column) > _WIDEST_CELL for column in columns]
    kinds = [f"p{{{_WIDEST_CELL}pt}}" if wrap else "r" if i else "l" for i, wrap in enumerate(wrapped)]
    header, *body = (
        " & ".join(
            rf"\raggedright {cell.markup}" if wrap else cell.markup for cell, wrap in zip(row, wrapped)
        )
        + (r" \tabularnewline" if wrapped[-1] else r" \\")  # \raggedright redefines \\ in its cell
        for row in zip(*columns, strict=True)
    )
    start = rf"\noindent\begin{{tabular}}{{{''.join(kinds)}}}"
    return "\n".join([start, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}"])


def _column_width(column: Sequence[Cell]) -> float:
    return min(max(cell.width for cell in column), _WIDEST_CELL) + 2 * _PADDING


def _letter_width(letter: str) -> float:
    if letter in " .,:;'il()[]fjtr-":
        return 3.35
    if letter in "mwMW%@":
        return 8.0
    return 4.6 if letter.islower() else 4.25 if letter.isdigit() else 6.7
