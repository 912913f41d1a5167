"""Each method in one picture. These are sketches on a bundled photo: no model runs."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from PIL import Image

from ttlkit.inputs.views import Framing, random_view
from ttlkit.reporting.style import colour, look

_SIDE, _PATCHES = 224, 14
_GREY = 120


def ttl_diagram() -> Figure:
    photo, blue = _photo(), colour("ttl")
    views = np.stack([np.asarray(random_view(photo, _SIDE, 0, index)) for index in range(1, 10)])
    views = np.pad(views, ((0, 0), (6, 6), (6, 6), (0, 0)), constant_values=255)
    grid = np.vstack([np.hstack(list(row)) for row in np.split(views, 3)])

    def blocks(axes: Axes) -> None:
        axes.bar(range(12), 1, 0.75, color=["#BBBBBB"] * 9 + [blue] * 3)
        axes.text(4, 1.08, "frozen", ha="center")
        axes.text(10, 1.08, "+BA", ha="center", color=blue)
        axes.set_ylim(-0.25, 1.5)

    def weights(axes: Axes) -> None:
        axes.bar(range(9), np.exp(-np.linspace(0, 2.5, 9)), color=blue)
        axes.text(-0.4, -0.18, "sure")
        axes.text(8.4, -0.18, "unsure", ha="right")
        axes.set_ylim(-0.3, 1.2)

    def step(axes: Axes) -> None:
        x = np.linspace(-1, 1, 50)
        axes.plot(x, x**2, color="#BBBBBB")
        axes.annotate("", (-0.2, 0.04), (-0.85, 0.72), arrowprops={"color": blue, "width": 2})
        axes.set_ylim(-0.3, 1.2)

    return _storyboard(
        {
            "One photo": _crop(),
            "Many random\nviews of it": grid,
            "Adapters in the\nlast three blocks": blocks,
            "Sure views\nweigh more": weights,
            "One step down\ntheir entropy": step,
            "Classify the\nphoto, and reset": _crop(),
        }
    )


def ttr_diagram() -> Figure:
    crop, cell = _crop(), _SIDE // _PATCHES
    core = _cup(_PATCHES)
    rows, columns = np.indices(core.shape)
    segments = np.where(core, 2, rows + columns > _PATCHES)
    lines = np.arange(_SIDE) % cell == 0
    patches = np.where((lines[:, None] | lines)[..., None], 255, crop).astype(np.uint8)

    def queue(axes: Axes) -> None:
        for place in (3, 2, 1):
            axes.fill_between(np.array([0, 6]) + place, place, place + 6, color=str(0.6 + 0.09 * place))
        axes.imshow(patches, extent=(0, 6, 0, 6), zorder=2)
        axes.set(xlim=(0, 9), ylim=(0, 9))

    def painted(*colours: str) -> Callable[[Axes], object]:
        return lambda axes: axes.imshow(segments, cmap=ListedColormap(colours))

    return _storyboard(
        {
            "One photo": crop,
            "CLIP's token\nfor each patch": patches,
            "Join a queue of\nrecent photos": queue,
            "PCA, then\nK-means": painted("#44AA99", "#DDCC77", colour("ttr")),
            "A prompt\npicks the core": painted("#DDDDDD", "#DDDDDD", colour("ttr")),
            "Classify the\ncore alone": _filled(core.repeat(cell, 0).repeat(cell, 1), _GREY),
        }
    )


def _storyboard(steps: dict[str, np.ndarray | Callable[[Axes], object]]) -> Figure:
    rows = len(steps) // 3
    with look():
        figure, grid = pyplot.subplots(rows, 3, figsize=(6, 2.25 * rows))
        panels: Sequence[Axes] = grid.ravel()
        for number, (axes, (text, content)) in enumerate(zip(panels, steps.items()), 1):
            content(axes) if callable(content) else axes.imshow(content)
            axes.set_title(f"{number}. {text}")
            axes.set(xticks=[], yticks=[], box_aspect=1)
            axes.spines[:].set(visible=True, color="#CCCCCC")
    pyplot.close(figure)
    return figure


def _photo() -> Image.Image:
    from skimage import data

    return Image.fromarray(data.coffee())


def _crop() -> np.ndarray:
    return np.asarray(Framing(_SIDE).centre(_photo()))


def _cup(side: int) -> np.ndarray:
    y, x = (np.indices((side, side)) + 0.5) / side
    return np.hypot((x - 0.47) / 0.32, (y - 0.41) / 0.39) < 1


def _filled(mask: np.ndarray, grey: int) -> np.ndarray:
    return np.where(mask[..., None], _crop(), grey).astype(np.uint8)
