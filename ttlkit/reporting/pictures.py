"""Parts that the pictures of methods share."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ttlkit.reporting.style import colour

if TYPE_CHECKING:
    from torch import Tensor

_CLASSES_SHOWN = 3


def new_figure(width: float, height: float) -> Figure:
    """A figure that pyplot does not keep, so a notebook shows it only once and figures do not pile up."""
    figure = pyplot.figure(figsize=(width, height))
    pyplot.close(figure)
    return figure


def draw_predictions(
    axes: Axes, names: Sequence[str], before: "Tensor", after: "Tensor", method: str
) -> None:
    """The likeliest classes' probabilities under CLIP and under a method, from their logits."""
    pair = np.stack([100 * logits.detach().float().softmax(-1).cpu().numpy() for logits in (before, after)])
    top = np.argsort(-pair.max(0))[:_CLASSES_SHOWN]
    places = np.arange(len(top))
    for offset, name, label, percent in zip((-0.2, 0.2), ("clip", method), ("before", "after"), pair):
        bars = axes.barh(
            places + offset, percent[top], 0.4, color=colour(name), label=f"{label} ({name.upper()})"
        )
        axes.bar_label(bars, fmt="%.0f", padding=2, fontsize=10)
    labels = [textwrap.fill(names[i], 14, max_lines=2, placeholder="…") for i in top]
    axes.set_yticks(places, labels, parse_math=False)  # a class may hold dollar signs
    axes.set(xlim=(0, 110), ylim=(len(top) - 0.5, -0.5), xlabel="probability (%)")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, borderaxespad=0)
