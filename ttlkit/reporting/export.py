"""A report as terminal text, CSV, Markdown, LaTeX or a figure. Users' text stays text in each."""

import io
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from tabulate import tabulate

from ttlkit.reporting import latex, summary
from ttlkit.reporting.grid import Grid
from ttlkit.reporting.paper import PaperTable
from ttlkit.reporting.tables import Table, notes, tables
from ttlkit.reporting.variants import Records, Variant, variants_of
from ttlkit.support import spreadsheet
from ttlkit.support.errors import InputError
from ttlkit.support.outputs import check_output, save_output

# Each figure's format, with the metadata that leaves the date out, so that equal records give equal files.
FIGURES: dict[str, dict[str, None]] = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}, ".png": {}}

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$#{}]|:(?=//)")  # with the marks of MyST and of GitHub
_NOT_RUN = "not run"


@dataclass(frozen=True)
class Report:
    """The full report: tables for each dataset, with intervals and tests."""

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
            cells = [[latex.text_cell(_line(text)) for text in row] for row in (table.header, *table.rows)]
            title = rf"\medskip\noindent\textbf{{{_latex(table.title)}}}\par\nobreak"
            return "\n".join([title, *latex.tabulars(cells, latex.COLUMN_WIDTH)])

        return "{\\raggedright\n" + self._text(block, _latex, "\n\n") + "\\par}"

    def csv(self) -> str:
        return as_csv(self.per_dataset)

    def save(self, path: Path) -> None:
        _save_text(self, path)

    def _text(self, block: Callable[[Table], str], escape: Callable[[str], str], between: str) -> str:
        remarks = notes(self.per_dataset, self.pooled, self.baseline)
        remarks += [f"ALARM: {alarm}" for alarm in summary.alarms(self.per_dataset)]
        blocks = [block(table) for table in tables(self.per_dataset, self.pooled)]
        return "\n\n".join([*blocks, between.join(map(escape, remarks))])


@dataclass(frozen=True)
class PaperReport:
    """The one table of methods by datasets."""

    table: PaperTable

    def terminal(self) -> str:
        return self._text("simple", _line, "*", self.table.caption.replace("in bold", "between stars"))

    def markdown(self) -> str:
        return self._text("pipe", _markdown, "**", self.table.caption)

    def latex(self) -> str:
        def cell(text: str) -> latex.Cell:
            return latex.text_cell(_line(text))

        rows = [[cell(name) for name in self.table.header]]
        for name, results in self.table.rows():
            rows.append([cell(name), *(result.latex() if result else cell(_NOT_RUN) for result in results)])
        is_narrow = latex.table_width(rows) <= latex.COLUMN_WIDTH
        kind, width = ("table", latex.COLUMN_WIDTH) if is_narrow else ("table*", latex.PAGE_WIDTH)
        height = latex.PAGE_HEIGHT - latex.caption_height(self.table.caption, width)
        caption, lines = rf"\caption{{{_latex(self.table.caption)}}}" + "\n\\label{tab:accuracy}", []
        for body in latex.tabulars(rows, width, height):  # what overflows a float falls off the page
            lines += [
                rf"\begin{{{kind}}}[tp]",
                r"\centering",
                caption,
                r"\smallskip",
                body,
                rf"\end{{{kind}}}",
            ]
            caption = r"\caption{Accuracy (\%), continued from the table before.}"
        return "\n".join(lines)

    def csv(self) -> str:
        return as_csv(self.table.frame())

    def save(self, path: Path) -> None:
        _save_text(self, path)

    def _text(self, style: str, escape: Callable[[str], str], bold: str, caption: str) -> str:
        rows = [
            [escape(name), *(result.text(bold) if result else _NOT_RUN for result in results)]
            for name, results in self.table.rows()
        ]
        header = [escape(name) for name in self.table.header]
        sides = ["left"] + ["right"] * len(self.table.columns)
        grid = tabulate(rows, header, style, disable_numparse=True, colalign=sides)
        return f"{grid}\n\n{escape(caption)}"


def as_terminal(records: Records, baseline: str = summary.DEFAULT_BASELINE, *, common: bool = False) -> str:
    """The compact text that `ttlkit run` and `ttlkit report` print. The baseline need not have been run."""
    return Report.of(variants_of(records, common), baseline).terminal()


def as_csv(table: pd.DataFrame) -> str:
    """Any table, unrounded, with no text that a spreadsheet would run. Negative numbers stay numbers."""
    safe = table.map(lambda cell: spreadsheet.as_text(cell) if isinstance(cell, str) else cell)
    return str(safe.rename(columns=spreadsheet.as_text).to_csv(index=False, lineterminator="\r\n"))


def check_destination(path: Path) -> None:
    """Refuse a file that a report cannot or must not be saved in."""
    if path.suffix.lower() not in (".csv", ".md", ".tex", *FIGURES):
        raise InputError(
            f"{path} names no format that a report has. End it in .csv, .md or .tex, "
            "or for a figure in .pdf, .svg or .png."
        )
    check_output(path)


def save_figure(path: Path, variants: list[Variant], baseline: str, names: Mapping[str, str]) -> None:
    """Draw the gains and sweeps, in the format that the file's suffix names."""
    import matplotlib

    from ttlkit.reporting import gains
    from ttlkit.reporting.style import look

    file, suffix = io.BytesIO(), path.suffix.lower()
    with look(), matplotlib.rc_context(gains.SETTINGS):
        figure = gains.plot_gains(Grid.of(variants, baseline, names), baseline)
        figure.savefig(file, format=suffix[1:], dpi=200, metadata=FIGURES[suffix])
    save_output(path, file.getvalue())


def _save_text(report: Report | PaperReport, path: Path) -> None:
    """Write the format that the file's suffix names. Only a report that nobody edited is replaced."""
    if (suffix := path.suffix.lower()) == ".csv":
        save_output(path, report.csv().encode(spreadsheet.ENCODING))
    else:
        save_output(path, f"{report.markdown() if suffix == '.md' else report.latex()}\n".encode())


def _grid(table: Table, style: str, escape: Callable[[str], str]) -> str:
    rows = [[escape(cell) for cell in row] for row in table.rows]
    sides = ["left" if column in ("method", "against", "needs") else "right" for column in table.header]
    return str(tabulate(rows, table.header, style, disable_numparse=True, colalign=sides))


def _line(text: str) -> str:
    return _CONTROL.sub(" ", text)


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", _line(text))


def _latex(text: str) -> str:
    return latex.escape(_line(text))
