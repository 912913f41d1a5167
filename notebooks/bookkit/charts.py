"""The look of the book's figures, and the one chart that most chapters need."""

from collections.abc import Sequence
from typing import Any

import matplotlib
import pandas as pd
from matplotlib import pyplot
from matplotlib.axes import Axes

from ttlkit.reporting.style import look


def use_look() -> None:
    """Draw every later figure as ttlkit does: on opaque white, with text that a phone can show."""
    pyplot.close(pyplot.figure())  # Jupyter's backend applies its own settings when it draws its first figure
    before = dict(matplotlib.rcParams)
    with look():
        changed = {key: value for key, value in matplotlib.rcParams.items() if value != before[key]}
    matplotlib.rcParams.update(changed)


def plot_gains(axes: Axes, rows: pd.DataFrame, colours: str | Sequence[str]) -> None:
    """A dot and its 95% interval for each row of `gains` or `worst_groups`, labelled by the index.

    Where a row has a `paper_gain`, a hollow diamond marks it. `colours` is one colour, or one for each row.
    """
    places = range(len(rows))
    axes.axvline(0, color="black", linewidth=0.8)
    axes.hlines(places, rows.low, rows.high, colors=colours)
    axes.scatter(rows.gain, places, color=colours, zorder=3, label="ours, with its 95% interval")
    if "paper_gain" in rows and rows.paper_gain.notna().any():
        hollow: dict[str, Any] = {"marker": "D", "facecolors": "none", "edgecolors": "black"}
        axes.scatter(rows.paper_gain, places, zorder=4, label="the paper's", **hollow)
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, columnspacing=1, handletextpad=0)
    axes.set_yticks(places, rows.index)
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel="gain over CLIP (percentage points)")
    axes.grid(axis="x")
