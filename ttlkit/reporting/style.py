"""The look that all figures share, and the colour of each method."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

# Okabe and Ito's colour-blind-safe palette, with grey for its black; a variant is a hue near its parent's.
_MAIN = {
    "clip": "#666666",
    "ttl": "#0072B2",
    "ttl-fast": "#56B4E9",
    "ttr": "#D55E00",
    "ttr-plus": "#E69F00",
    "tpt": "#009E73",
    "zero": "#CC79A7",
}
# From Paul Tol's "muted" palette. No safe palette has a colour for every method, so these are shared.
_OTHERS = ("#332288", "#999933", "#882255", "#44AA99", "#DDCC77", "#117733", "#AA4499", "#CC6677")
_OFTEN_TOGETHER = ("ensemble", "mta", "calip", "coop", "cocoop", "promptalign", "promptalign-trained")


def colour(method: str) -> str:
    """The one colour of a method, whatever its settings and whatever else the figure shows."""
    name = method.partition(":")[0].strip().lower()
    if name in _MAIN:
        return _MAIN[name]
    if name in _OFTEN_TOGETHER:
        return _OTHERS[_OFTEN_TOGETHER.index(name)]
    return _OTHERS[zlib.crc32(name.encode()) % len(_OTHERS)]  # hash() differs from process to process


@contextmanager
def look() -> Iterator[None]:
    """Draw, and show or save, inside `with look():`. Matplotlib's settings are restored afterwards."""
    import matplotlib
    from cycler import cycler

    with matplotlib.rc_context(
        {
            # A phone shows the figure about 3.5 inches wide: 12 points on 6 inches stay readable.
            "figure.figsize": (6, 3.8),
            "figure.dpi": 110,
            "figure.constrained_layout.use": True,
            "font.size": 12,
            "axes.titlesize": 12,
            "legend.fontsize": 11,
            "legend.frameon": False,
            # Opaque white, since dark text on a transparent ground vanishes in a dark theme.
            "figure.facecolor": "white",
            "axes.facecolor": "white",
            "savefig.facecolor": "white",
            "savefig.transparent": False,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.axisbelow": True,
            "axes.prop_cycle": cycler(color=_OTHERS),  # what is not a method never takes a main colour
            "grid.color": "#DDDDDD",
            "lines.linewidth": 2,
            "errorbar.capsize": 3,
        }
    ):
        yield
