"""A report as terminal text, CSV, Markdown or LaTeX. Users' text stays text in each."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from tabulate import tabulate

from ttlkit.reporting import summary
from ttlkit.reporting.tables import Table, notes, tables
from ttlkit.reporting.variants import Records, Variant, variants_of
from ttlkit.support import spreadsheet
from ttlkit.support.errors import InputError
from ttlkit.support.outputs import save_output

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$#{}]|:(?=//)")  # with the marks of MyST and of GitHub
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    # A row that starts with [ or * would be read as an option of the \\ before it.
    | {character: "{" + character + "}" for character in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


@dataclass(frozen=True)
class Report:
    """Everything that is printed or saved, computed once."""

    per_dataset: pd.DataFrame
    pooled: pd.DataFrame
    baseline: str

    @classmethod
    def of(cls, variants: list[Variant], baseline: str) -> "Report":
        return cls(
            summary.per_dataset(variants, baseline), summary.over_datasets(variants, baseline), baseline
        )

    def terminal(self) -> str:
        return self._text(lambda table: f"{_line(table.title)}\n{_grid(table, 'simple', _line)}", _line, "\n")

    def markdown(self) -> str:
        def block(table: Table) -> str:
            return f"### {_markdown(table.title)}\n\n{_grid(table, 'pipe', _markdown)}"

        return self._text(block, _markdown, "\n\n")

    def latex(self) -> str:
        def block(table: Table) -> str:
            title, grid = _latex(table.title), _grid(table, "latex_raw", _latex)
            return f"\\noindent\\textbf{{{title}}}\n\n\\noindent{grid}"

        return self._text(block, _latex, "\n\n")

    def csv(self) -> str:
        return as_csv(self.per_dataset)

    def save(self, path: Path) -> None:
        """Write the format that the file's suffix names. Only a report that nobody edited is replaced."""
        render, encoding = format_of(path)
        save_output(path, render(self).encode(encoding))

    def _text(self, block: Callable[[Table], str], escape: Callable[[str], str], between: str) -> str:
        remarks = notes(self.per_dataset, self.pooled, self.baseline)
        remarks += [f"ALARM: {alarm}" for alarm in summary.alarms(self.per_dataset)]
        blocks = [block(table) for table in tables(self.per_dataset, self.pooled)]
        return "\n\n".join([*blocks, between.join(map(escape, remarks))])


def as_terminal(records: Records, baseline: str = summary.DEFAULT_BASELINE, *, common: bool = False) -> str:
    """The compact text that `ttlkit run` and `ttlkit report` print. The baseline need not have been run."""
    return Report.of(variants_of(records, common), baseline).terminal()


def as_csv(table: pd.DataFrame) -> str:
    """Any table, unrounded, with no text that a spreadsheet would run. Negative numbers stay numbers."""
    safe = table.map(lambda cell: spreadsheet.as_text(cell) if isinstance(cell, str) else cell)
    return str(safe.to_csv(index=False, lineterminator="\r\n"))


def format_of(path: Path) -> tuple[Callable[[Report], str], str]:
    """How to render a report for this file, and its encoding."""
    formats = {
        ".csv": (Report.csv, spreadsheet.ENCODING),
        ".md": (lambda report: report.markdown() + "\n", "utf-8"),
        ".tex": (lambda report: report.latex() + "\n", "utf-8"),
    }
    if path.suffix.lower() not in formats:
        raise InputError(f"{path} names no format that a report has. End it in .csv, .md or .tex.")
    return formats[path.suffix.lower()]


def _grid(table: Table, style: str, escape: Callable[[str], str]) -> str:
    rows = [[escape(cell) for cell in row] for row in table.rows]
    sides = ["left" if column in ("method", "against", "needs") else "right" for column in table.header]
    return str(tabulate(rows, table.header, style, disable_numparse=True, colalign=sides))


def _line(text: str) -> str:
    return _CONTROL.sub(" ", text)


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", _line(text))


def _latex(text: str) -> str:
    return _line(text).translate(_LATEX)
