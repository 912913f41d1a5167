"""The figure of a report: each method's gain with its interval, and each swept setting as a curve."""

import json
import textwrap
from collections import defaultdict
from contextlib import suppress
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from ttlkit.records import statistics
from ttlkit.records.statistics import Estimate
from ttlkit.reporting.grid import Grid, Row
from ttlkit.reporting.pictures import new_figure
from ttlkit.reporting.style import colour
from ttlkit.reporting.summary import average_gain, gains_over
from ttlkit.reporting.variants import Variant, baselines_of
from ttlkit.support.errors import InputError

# Sized for the full width of a two-column page.
SETTINGS: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "legend.fontsize": 7,
    "lines.linewidth": 1.2,
    "errorbar.capsize": 2,
    "pdf.fonttype": 42,  # publishers refuse matplotlib's default, Type 3
    "text.parse_math": False,  # a name may hold dollar signs
    "svg.hashsalt": "ttlkit",  # otherwise the ids in an SVG file are random
}
_WIDTH = 6.8
_PANELS_A_ROW = 4
_CURVES_A_ROW = 2


class Sweep(NamedTuple):
    title: str  # the method, with the settings that were held
    setting: str
    points: dict[str, dict[float, Variant]]  # by dataset, then by the setting's value


def plot_gains(grid: Grid, baseline: str) -> Figure:
    """Gains over `baseline`, or accuracies if it was not run. Call it under `look()` and `SETTINGS`."""
    variants = list(grid.cells.values())
    baselines = baselines_of(variants, baseline)
    if baselines:
        values = {ours: gains_over(ours, theirs) for ours, theirs in baselines.items()}
        quantity = f"gain over {grid.names.get(baseline, baseline)} (points)"
    else:
        values, quantity = {v: (statistics.accuracy(v.scores), Estimate()) for v in variants}, "accuracy (%)"
    sweeps = _sweeps(grid, set(values))
    swept = {variant for sweep in sweeps for curve in sweep.points.values() for variant in curve.values()}
    cells = {place: variant for place, variant in grid.cells.items() if variant in values.keys() - swept}

    panels: dict[str, dict[Row, Estimate]] = defaultdict(dict)
    rows = [row for row in grid.rows if any((row, dataset) in cells for dataset in grid.datasets)]
    for dataset in grid.datasets:
        for row in (row for row in rows if (row, dataset) in cells):
            for title, found in zip((dataset, f"{dataset}, worst group"), values[cells[row, dataset]]):
                if not np.isnan(found.value):
                    panels[title][row] = found
    for row in rows if baselines and len(grid.averaged) > 1 else []:
        if all((row, dataset) in cells for dataset in grid.averaged):
            pairs = [(cells[row, d], baselines[cells[row, d]]) for d in grid.averaged]
            panels["Average"][row] = average_gain(pairs)
    if not panels and not sweeps:
        raise InputError(f"No method shares an image with {baseline}, so there is no gain to draw.")

    heights = [-(-len(panels) // _PANELS_A_ROW) * (0.55 + 0.2 * len(rows)) + 0.25] * bool(panels)
    heights += [-(-len(sweeps) // _CURVES_A_ROW) * 2.4] * bool(sweeps)
    figure = new_figure(_WIDTH, sum(heights))
    parts = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    if panels:
        colours = {row: colour(variant.name) for (row, _), variant in cells.items()}
        _draw_panels(
            parts[0], panels, {row: (grid.title_of(row), colours[row]) for row in rows}, bool(baselines)
        )
        parts[0].supxlabel(f"{quantity}, with 95% intervals", fontsize=8)
    for axes, sweep in zip(_panels(parts[-1], len(sweeps), _CURVES_A_ROW) if sweeps else [], sweeps):
        _draw_sweep(axes, sweep, {variant: found[0] for variant, found in values.items()}, bool(baselines))
        axes.set_ylabel(f"{quantity},\nwith 95% intervals")
    return figure


def _panels(part: SubFigure, count: int, most_a_row: int, **sharing: bool) -> list[Axes]:
    rows = -(-count // most_a_row)
    every = list(part.subplots(rows, -(-count // rows), squeeze=False, **sharing).flat)  # type: ignore[call-overload]
    for unused in every[count:]:
        unused.remove()
    return every[:count]


def _draw_panels(
    part: SubFigure, panels: dict[str, dict[Row, Estimate]], rows: dict[Row, tuple[str, str]], zero: bool
) -> None:
    """A panel for each dataset. `rows` gives each method's title and colour."""
    for axes, (title, found) in zip(_panels(part, len(panels), _PANELS_A_ROW, sharey=True), panels.items()):
        if zero:
            axes.axvline(0, color=colour("clip"), linewidth=0.8)
        for place, (row, (_, hue)) in enumerate(rows.items()):
            if row in found:
                axes.errorbar(found[row].value, place, xerr=_arms([found[row]]), fmt="o", ms=3.5, color=hue)
        axes.set_yticks(range(len(rows)), [textwrap.fill(name, 36) for name, _ in rows.values()])
        axes.set(title=textwrap.fill(title, 22), ylim=(len(rows) - 0.5, -0.5))
        axes.grid(axis="y")


def _draw_sweep(axes: Axes, sweep: Sweep, values: dict[Variant, Estimate], zero: bool) -> None:
    if zero:
        axes.axhline(0, color=colour("clip"), linewidth=0.8)
    for (dataset, curve), marker in zip(sweep.points.items(), cycle("os^Dv")):
        found = [values[curve[x]] for x in sorted(curve)]
        axes.errorbar(
            sorted(curve), [f.value for f in found], _arms(found), marker=marker, ms=3.5, label=dataset
        )
    tried = sorted({x for curve in sweep.points.values() for x in curve})
    if tried[0] > 0 and tried[-1] >= 10 * tried[0]:
        axes.set_xscale("log")
        axes.minorticks_off()
    ticks = tried[:: -(-len(tried) // 8)]
    axes.set_xticks(ticks, [f"{x:g}" for x in ticks])
    axes.set(title=textwrap.fill(sweep.title, 45), xlabel=sweep.setting)
    axes.legend(axes.containers, list(sweep.points), ncols=1 + len(sweep.points) // 6)


def _arms(found: list[Estimate]) -> list[list[float]]:
    return [[f.value - f.low for f in found], [f.high - f.value for f in found]]


def _sweeps(grid: Grid, variants: set[Variant]) -> list[Sweep]:
    """Every set of runs that differ in one numeric setting and in nothing else."""
    found: dict[tuple[str, ...], Sweep] = {}
    for (row, dataset), v in grid.cells.items():
        # A setting at its default is left out of `settings`, but a sweep spells it in the method's name.
        spelt = dict(part.split("=", 1) for text in v.spellings for part in text.split(":") if "=" in part)
        settings = {name: json.dumps(value) for name, value in v.chosen.items()} | spelt
        for setting, value in settings.items() if v in variants else []:
            held = "".join(f":{name}={other}" for name, other in sorted(settings.items()) if name != setting)
            title = grid.title_of(Row(row.backbone, grid.names.get(v.name, v.name) + held))
            alike = title, setting, v.version, v.order, v.chosen_template
            with suppress(ValueError):  # the setting is no number
                x = float(value)
                found.setdefault(alike, Sweep(title, setting, {})).points.setdefault(dataset, {})[x] = v
    return [sweep for sweep in found.values() if any(len(curve) > 1 for curve in sweep.points.values())]
