"""A picture of TTL at work on one photo."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from torch import Tensor

from ttlkit.entropy import entropy
from ttlkit.methods.ttl import Adaptation
from ttlkit.reporting.pictures import draw_predictions, new_figure
from ttlkit.reporting.style import colour, look

_GRID_ASPECT = 1.8
_MOST_SHOWN = 66


def plot_adaptation(crops: Tensor, result: Adaptation, names: Sequence[str]) -> Figure:
    entropies, weights = entropy(result.view_logits).cpu().numpy(), result.weights.cpu().numpy()
    order = entropies.argsort(kind="stable")
    shown = order[np.linspace(0, len(order) - 1, min(len(order), _MOST_SHOWN)).round().astype(int)]
    columns = math.ceil(math.sqrt(_GRID_ASPECT * len(shown)))
    rows = math.ceil(len(shown) / columns)
    with look():
        figure = new_figure(6, 8.4)
        views, doubt, share, answer = figure.subplots(4, 1, height_ratios=[3.3, 1.2, 1.2, 1.6])
        for place, view in enumerate(shown):
            row, column = divmod(place, columns)
            views.imshow(crops[view].numpy(), extent=(column, column + 0.95, row + 0.95, row))
        views.set(xlim=(0, columns), ylim=(rows, 0), title=f"{len(order)} views, from surest to least sure")
        views.set_axis_off()

        ranks = np.arange(1, len(order) + 1)
        colours = [colour("clip") if view == 0 else colour("ttl") for view in order]
        doubt.bar(ranks, entropies[order], color=colours)
        doubt.set(ylabel="entropy\n(nats)", xticklabels=[])
        share.bar(ranks, 100 * weights[order] / weights.sum(), color=colours)
        share.set(ylabel="weight\n(% of all)", xlabel="view, in that order (grey: the centre crop)")
        draw_predictions(answer, names, result.view_logits[0], result.logits, "ttl")
    return figure
