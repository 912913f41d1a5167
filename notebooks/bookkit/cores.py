"""Pictures of what masks keep. They are drawn from stored masks, so no model runs."""

import json
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from ttlkit.inputs.views import Framing, random_view
from ttlkit.reporting.pictures import new_figure, photos
from ttlkit.reporting.style import look
from ttlkit.segmentation.masks import enlarge, unpack
from ttlkit.support.backbone_names import DEFAULT_BACKBONE
from ttlkit.support.locations import bundled

_FRAMING = Framing()
_COLOURS = {"zero": (123, 117, 104), "black": 0, "white": 255}  # zero is the mean of CLIP's training images


@dataclass(frozen=True)
class Core:
    """Whose mask to show, and what replaces the rest."""

    method: str = "ttr"
    backbone: str = DEFAULT_BACKBONE
    fill: str = "zero"


def plot_cores(
    scale: str,
    records: pd.DataFrame,
    cores: Mapping[str, Core],
    which: Sequence[int] = (0,),
    whole: str = "photo",
) -> Figure:
    """Each of the `photos` numbered in `which`, titled `whole`, and then its `cores` under their titles."""
    shown = list(photos(scale, records).items())
    panels = []
    for image, photo in (shown[number] for number in which if number < len(shown)):
        crop = np.asarray(_FRAMING.centre(photo))
        kept = {title: _kept(crop, _mask(scale, records, image, core), core) for title, core in cores.items()}
        panels += [(whole, crop), *kept.items()]
    return _grid(panels, 3 if len(cores) in (2, 5) else 4)


def plot_inputs(scale: str, records: pd.DataFrame, which: int = 0) -> Figure:
    """What the three kinds of method send through the image encoder."""
    shown = list(photos(scale, records).items())
    image, photo = shown[which % len(shown)]
    crop = np.asarray(_FRAMING.centre(photo))
    core = _kept(crop, _mask(scale, records, image, Core()), Core())
    return _grid([("CLIP: one crop", crop), ("TTR: and its core", core), ("TTL: 64 views", _views(photo))], 3)


def filled(crop: np.ndarray, mask: np.ndarray, fill: str) -> np.ndarray:
    """`segmentation.fills.masked` for the eye: uint8 [side, side, 3], and without torch."""
    from scipy.ndimage import gaussian_filter

    if fill == "blur":
        rest = crop.astype(float)
        for _ in range(3):
            rest = gaussian_filter(rest, (30, 30, 0), mode="mirror", radius=(25, 25, 0))
    elif fill == "noise":
        rest = np.random.default_rng(0).integers(0, 256, crop.shape)
    else:
        rest = np.array(_COLOURS[fill])
    return np.where(enlarge(mask, len(crop))[..., None], crop, rest.round()).astype(np.uint8)


def _mask(scale: str, records: pd.DataFrame, image: str, core: Core) -> np.ndarray | None:
    method = core.method
    if scale == "published":  # scripts/record_photo_masks.py made these
        records = pd.read_csv(bundled("results") / "photo-masks.csv", encoding="utf-8")
        method = method.partition(":target=")[0]  # each photo has a target of its own
    rows = records[(records.image == image) & (records.method == method)]
    details = rows.details[rows.backbone == core.backbone]
    return unpack(json.loads(details.iloc[0])["mask"]) if len(details) else None


def _kept(crop: np.ndarray, mask: np.ndarray | None, core: Core) -> np.ndarray | None:
    return None if mask is None else filled(crop, mask, core.fill)


def _views(photo: Image.Image) -> np.ndarray:
    views = np.stack([np.asarray(random_view(photo, 28, 0, index)) for index in range(64)])
    views = np.pad(views, ((0, 0), (1, 1), (1, 1), (0, 0)), constant_values=255)
    return np.vstack([np.hstack(list(row)) for row in np.split(views, 8)])


def _grid(panels: Sequence[tuple[str, np.ndarray | None]], columns: int) -> Figure:
    width, rows = 6 / columns, -(-len(panels) // columns)
    titles = ["\n".join(textwrap.fill(line, int(11 * width)) for line in t.split("\n")) for t, _ in panels]
    lines = 1 + max(title.count("\n") for title in titles)
    with look():
        figure = new_figure(6, rows * (width + 0.2 * lines))
        for place, (title, (_, picture)) in enumerate(zip(titles, panels), 1):
            axes = figure.add_subplot(rows, columns, place)
            if picture is None:
                axes.text(0.5, 0.5, "not run", ha="center", va="center")
            else:
                axes.imshow(picture)
            axes.set_title(title, fontsize=11)
            axes.set_box_aspect(1)
            axes.set_axis_off()
    return figure
