"""The main table of a paper: methods by datasets, with mean ± sd over seeds and the average."""

from dataclasses import dataclass, replace
from math import isnan, nan

import numpy as np
import pandas as pd

from ttlkit.reporting import latex
from ttlkit.reporting.grid import Grid, Row
from ttlkit.reporting.summary import scores_by_seed
from ttlkit.reporting.variants import Variant

_AVERAGE = "Average"


@dataclass(frozen=True)
class Result:
    """One cell of the table."""

    mean: float
    by_seed: dict[int, float]
    partial: bool  # it lacks some of the images that another method of its column and backbone ran
    best: bool = False

    @property
    def sd(self) -> float:
        return float(np.std(list(self.by_seed.values()), ddof=1)) if len(self.by_seed) > 1 else nan

    def text(self, bold: str) -> str:
        """`bold` goes on both sides of the best mean."""
        mark, spread = bold * self.best, "" if isnan(self.sd) else f" ± {self.sd:.1f}"
        return f"{mark}{self.mean:.1f}{mark}{spread}{'†' * self.partial}"

    def latex(self) -> latex.Cell:
        mean, sd = f"{self.mean:.1f}", "" if isnan(self.sd) else f"{self.sd:.1f}"
        markup = rf"\textbf{{{mean}}}" if self.best else mean
        markup += rf"{{\fontsize{{6}}{{6}}\selectfont$\pm${sd}}}" * bool(sd) + r"$^\dagger$" * self.partial
        return latex.Cell(markup, 4.5 * len(mean) + (3.5 + 3.7 * len(sd)) * bool(sd) + 4 * self.partial)


@dataclass(frozen=True)
class PaperTable:
    grid: Grid
    columns: list[tuple[str, dict[Row, Result]]]
    caption: str

    @classmethod
    def of(cls, grid: Grid) -> "PaperTable":
        columns, accuracies, samples = [], [], []
        for dataset in grid.datasets:
            variants = {row: grid.cells[row, dataset] for row in grid.rows if (row, dataset) in grid.cells}
            accuracy, worst_group, counts = _results(variants)
            accuracies += [accuracy] * (dataset in grid.averaged)
            columns += [(dataset, accuracy), *[(f"{dataset}, worst group", worst_group)] * bool(worst_group)]
            if counts[0] < (total := max(variant.total for variant in variants.values())):
                images = " or ".join(f"{count:,}" for count in counts)
                samples.append(f"{images} of {total:,} of {dataset}")
        if len(accuracies) > 1:
            complete = [row for row in grid.rows if all(row in column for column in accuracies)]
            columns.append((_AVERAGE, {row: _average([c[row] for c in accuracies]) for row in complete}))
        columns = [(name, _with_best(column)) for name, column in columns]
        return cls(grid, columns, _caption(grid, [r for _, c in columns for r in c.values()], samples))

    @property
    def header(self) -> list[str]:
        return ["Method", *(name for name, _ in self.columns)]

    def rows(self) -> list[tuple[str, list[Result | None]]]:
        return [(self.grid.title_of(row), [c.get(row) for _, c in self.columns]) for row in self.grid.rows]

    def frame(self) -> pd.DataFrame:
        """The unrounded numbers, with a column of standard deviations after each column of means."""
        table = pd.DataFrame(self.grid.rows)
        for name, column in self.columns:
            for title, figure in ((name, "mean"), (f"{name} sd", "sd")):
                values = [getattr(column.get(row), figure, nan) for row in self.grid.rows]
                table.insert(table.shape[1], title, values, allow_duplicates=True)
        partial = [any(result and result.partial for result in results) for _, results in self.rows()]
        return table.assign(on_other_images=partial)


def _results(variants: dict[Row, Variant]) -> tuple[dict[Row, Result], dict[Row, Result], list[int]]:
    """One dataset's accuracies, those of its worst groups if it has any, and how many images were used."""
    variants = {
        row: variant.with_complete_seeds().on_images_of_all_seeds() for row, variant in variants.items()
    }
    by_size = sorted(variants.values(), key=lambda variant: len(variant.images))
    fullest = {variant.backbone: variant.images for variant in by_size}  # the last of each backbone stays
    accuracy: dict[Row, Result] = {}
    worst_group: dict[Row, Result] = {}
    for row, variant in variants.items():
        for column, by_seed in zip((accuracy, worst_group), scores_by_seed(variant), strict=True):
            if by_seed and not isnan(mean := float(np.mean(list(by_seed.values())))):
                column[row] = Result(
                    mean, by_seed, not np.array_equal(variant.images, fullest[variant.backbone])
                )
    return accuracy, worst_group, sorted(set(map(len, fullest.values())))


def _average(results: list[Result]) -> Result:
    """Its spread is that of each seed's own average, so it needs the same seeds on every dataset."""
    seeds = (
        results[0].by_seed.keys()
        if all(r.by_seed.keys() == results[0].by_seed.keys() for r in results)
        else []
    )
    by_seed = {seed: float(np.mean([result.by_seed[seed] for result in results])) for seed in seeds}
    return Result(float(np.mean([r.mean for r in results])), by_seed, any(r.partial for r in results))


def _with_best(column: dict[Row, Result]) -> dict[Row, Result]:
    """Marks the highest printed mean of each backbone. A result on other images does not compete."""

    def is_best(row: Row, result: Result) -> bool:
        rivals = [r.mean for other, r in column.items() if other.backbone == row.backbone and not r.partial]
        return not result.partial and round(result.mean, 1) == round(max(rivals), 1)

    return {row: replace(result, best=is_best(row, result)) for row, result in column.items()}


def _caption(grid: Grid, results: list[Result], samples: list[str]) -> str:
    backbones = {row.backbone for row in grid.rows}
    sentences = ["Accuracy (%)" + (f" with {min(backbones)}." if len(backbones) == 1 else ".")]
    if counts := sorted({len(result.by_seed) for result in results} - {0, 1}):
        seeds = " to ".join(map(str, sorted({counts[0], counts[-1]})))
        sentences.append(f"± is the standard deviation over {seeds} seeds.")
    sentences.append(f"The best{' of each backbone' * (len(backbones) > 1)} is in bold.")
    if 1 < len(grid.averaged) < len(grid.datasets):
        sentences.append("The average is over the test splits.")
    if samples:
        sentences.append(f"Images used: {'; '.join(samples)}.")
    if any(result.partial for result in results):
        sentences.append("† Not on the same images as the rest of its column, and never in bold.")
    prompts = {(dataset, variant.prompts) for (_, dataset), variant in grid.cells.items()}
    if mixed := [dataset for dataset in grid.datasets if sum(name == dataset for name, _ in prompts) > 1]:
        sentences.append(f"The rows do not all have the same prompts on {', '.join(mixed)}.")
    return " ".join(sentences)
