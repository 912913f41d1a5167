"""What several chapters of the book share. It is not part of the ttlkit package, which never imports it."""

from bookkit.charts import plot_gains, use_look
from bookkit.comparisons import MEAN, gains, scores, worst_groups
from bookkit.datasets import CROSS, SHIFTS, TTL_DATASETS, available
from bookkit.names import architecture, name, title
from bookkit.page import interval, say, show_figure, show_source, show_table
from bookkit.times import seconds, timings
from ttlkit.reporting.style import colour

__all__ = [
    "CROSS",
    "MEAN",
    "SHIFTS",
    "TTL_DATASETS",
    "architecture",
    "available",
    "colour",
    "gains",
    "interval",
    "name",
    "plot_gains",
    "say",
    "scores",
    "seconds",
    "show_figure",
    "show_source",
    "show_table",
    "timings",
    "title",
    "use_look",
    "worst_groups",
]
