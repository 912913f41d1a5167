"""Gains with their intervals, and maps, as figures. `cells.gain_table` gives the same numbers as text."""

from collections.abc import Mapping
from math import floor, isnan, log10

import pandas as pd
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from bookkit.cells import name, title
from bookkit.verdicts import NOT_RUN, Gain
from ttlkit.data import describe
from ttlkit.reporting.style import colour, look


def plot_gains(gains: Mapping[str, Gain], label: str = "accuracy minus CLIP's (points)") -> Figure:
    """A row for each gain. A diamond marks the paper's gain for the same datasets and weights."""
    with look():
        figure, axes = pyplot.subplots(figsize=(6, 1.2 + 0.36 * len(gains)))
        axes.axvline(0, color=colour("clip"), linewidth=1)
        for row, gain in enumerate(gains.values()):
            if gain:
                axes.errorbar(gain.value, row, xerr=_errors(gain), fmt="o", color=colour(gain.method))
            note = f"n={gain.n:,}" if gain else NOT_RUN
            axes.text(1.02, row, note, transform=axes.get_yaxis_transform(), va="center", fontsize=10)
        if papers := [(gain.paper, row) for row, gain in enumerate(gains.values()) if not isnan(gain.paper)]:
            axes.scatter(*zip(*papers), marker="D", facecolor="white", color="black", zorder=3, label="paper")
            axes.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)
        axes.set_yticks(range(len(gains)), list(gains))
        axes.set_ylim(len(gains) - 0.5, -0.5)
        axes.grid(axis="x")
        figure.supxlabel(label, fontsize=12)  # centred on the figure, so long row labels cannot push it out
    pyplot.close(figure)
    return figure


def plot_curves(
    curves: Mapping[str, Mapping[str, Gain]], setting: str, label: str = "accuracy minus CLIP's (points)"
) -> Figure:
    """For each method, its gain at each value of a setting. The values are evenly spaced."""
    values = list(dict.fromkeys(value for curve in curves.values() for value in curve))
    with look():
        figure, axes = pyplot.subplots(figsize=(6, 3.6))
        axes.axhline(0, color=colour("clip"), linewidth=1)
        for number, (method, curve) in enumerate(curves.items()):
            shift = 0.08 * (number - (len(curves) - 1) / 2)
            _draw_curve(axes, {values.index(v) + shift: gain for v, gain in curve.items() if gain}, method)
        if axes.get_legend_handles_labels()[0]:
            axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=len(curves), borderaxespad=0)
        else:
            axes.set_title(NOT_RUN)
        axes.set_xticks(range(len(values)), values)
        axes.set(xlabel=setting, ylabel=label, xlim=(-0.5, len(values) - 0.5))
        axes.grid(axis="y")
    pyplot.close(figure)
    return figure


def plot_against(gains: Mapping[str, Gain], costs: Mapping[str, float], cost: str, label: str) -> Figure:
    """Each gain beside its cost, cheapest first. In a scatter plot the labels would collide."""
    known = sorted((each for each in gains if gains[each] and not isnan(costs[each])), key=costs.__getitem__)
    with look():
        figure, (left, right) = pyplot.subplots(
            1, 2, sharey=True, figsize=(6, 1.5 + 0.34 * len(known)), width_ratios=[2, 3]
        )
        right.axvline(0, color=colour("clip"), linewidth=1)
        for row, each in enumerate(known):
            gain = gains[each]
            left.plot(costs[each], row, "s", color=colour(gain.method))
            right.errorbar(gain.value, row, xerr=_errors(gain), fmt="o", color=colour(gain.method))
        left.set_yticks(range(len(known)), known)
        left.set(xlabel=cost, xscale="log", ylim=(max(len(known), 1) - 0.5, -0.5))
        left.xaxis.set_major_locator(LogLocator(numticks=9))
        left.xaxis.set_major_formatter("{x:g}")
        left.tick_params(axis="x", which="minor", labelbottom=False)
        if known:  # whole decades, so that at least two ticks have a label
            left.set_xlim(10 ** floor(log10(costs[known[0]])), 10 ** (floor(log10(costs[known[-1]])) + 1))
        right.set(xlabel=label, title="" if known else NOT_RUN)
        for axes in (left, right):
            axes.grid()
    pyplot.close(figure)
    return figure


def plot_maps(table: pd.DataFrame, methods: Mapping[str, str]) -> Figure:
    """t-SNE beside UMAP, from one dataset's rows of `features.measure`. `methods` gives each row's label."""
    dataset = table.dataset.iloc[0]
    classes, shown = describe(dataset).classes, table.dropna(subset="tsne_x")
    with look():
        figure, grid = pyplot.subplots(len(methods), 2, figsize=(6, 2 + 2.6 * len(methods)), squeeze=False)
        for row, (method, label) in zip(grid, methods.items()):
            for axes, (kind, heading) in zip(row, {"tsne": "t-SNE", "umap": "UMAP"}.items()):
                points = shown[shown.method == method].dropna(subset=f"{kind}_x")
                axes.set_prop_cycle(color=pyplot.get_cmap("tab10")(range(10)))
                # Each class has a shape too, since no safe palette has ten colours.
                for (number, part), marker in zip(points.groupby("label"), "osv^DP*X<>"):
                    axes.scatter(
                        part[f"{kind}_x"], part[f"{kind}_y"], 16, marker=marker, label=classes[number]
                    )
                axes.set(
                    title=f"{label}: {heading}" if len(points) else f"{heading}: {NOT_RUN}",
                    xticks=[],
                    yticks=[],
                )
                axes.spines[:].set(visible=True, color="#BBBBBB")
        figure.suptitle(f"{title(dataset)}, {shown.image.nunique():,} images")
        legend = grid[0, 0].get_legend_handles_labels()
        figure.legend(*legend, loc="outside lower center", ncols=2, markerscale=1.8, columnspacing=0.8)
    pyplot.close(figure)
    return figure


def _draw_curve(axes: Axes, gains: Mapping[float, Gain], method: str) -> None:
    if gains:
        errors = [[error for gain in gains.values() for error in _errors(gain)[side]] for side in (0, 1)]
        heights = [gain.value for gain in gains.values()]
        axes.errorbar(list(gains), heights, errors, fmt="o-", color=colour(method), label=name(method))


def _errors(gain: Gain) -> list[list[float]]:
    return [[max(gain.value - gain.low, 0)], [max(gain.high - gain.value, 0)]]
