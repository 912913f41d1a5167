"""The masks that methods keep: how well they match a reference, and what they look like on free pictures."""

import json

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from PIL import Image

from bookkit.scenes import bird_drawing, pasted, photo
from ttlkit.segmentation.backdrops import Fill, backdrop
from ttlkit.segmentation.masks import central, dice, enlarge, unpack
from ttlkit.support.locations import bundled

MISSED = 0.2  # a mask with a lower DICE has missed the object
_SIDE = 224  # pixels, as CLIP sees a picture
_ZERO = (123, 117, 104)  # what 0 is after normalisation: the mean colour of CLIP's training images


def overlaps(records: pd.DataFrame, reference: str) -> pd.DataFrame:
    """A row for each record that holds a mask, with its `dice` against the mask of the method `reference`.

    `disc` is the DICE of a central disc of the same area, and `area` the share of the image that is kept.
    Images on which the reference's detector found nothing are left out.
    """
    rows = records[records.details.str.contains('"mask":', regex=False)]
    rows = rows[["method", "backbone", "image"]].astype(str).assign(details=rows.details.map(json.loads))
    found = rows[rows.method == reference].set_index("image").details
    truths = {image: unpack(each["mask"]) for image, each in found.items() if each.get("found", True)}
    rows = rows[rows.image.isin(truths)]
    pairs = [(unpack(each["mask"]), truths[image]) for image, each in zip(rows.image, rows.details)]
    return rows.drop(columns="details").assign(
        dice=[dice(mask, truth) for mask, truth in pairs],
        disc=[dice(central(mask), truth) for mask, truth in pairs],
        area=[mask.mean() for mask, _ in pairs],
    )


def pictures() -> dict[str, Image.Image]:
    """The free, square pictures on which the book shows masks, by their subject."""
    return {
        "bird": bird_drawing("waterbird", "land"),
        "cup": pasted(photo("coffee"), photo("china"), width=0.45, centre=(0.7, 0.65)),
        "person": photo("astronaut"),
    }


def stored_mask(picture: str, method: str, backbone: str = "") -> np.ndarray:
    """A method's mask on one of the `pictures`, as scripts/record_photo_masks.py stored it."""
    table = pd.read_csv(bundled("results") / "photo-masks.csv", index_col=[0, 1, 2], keep_default_na=False)
    return unpack(table["mask"][picture, backbone, method])


def draw(panel: Axes, picture: str, title: str, mask: np.ndarray | None = None, fill: Fill = "zero") -> None:
    """Draw one of the `pictures`, with `fill` in place of everything outside the mask."""
    pixels = np.asarray(pictures()[picture].resize((_SIDE, _SIDE)))
    if mask is not None:
        rest = _ZERO if fill == "zero" else backdrop(pixels, fill)
        pixels = np.where(enlarge(mask, _SIDE)[..., None], pixels, rest).astype(np.uint8)
    panel.imshow(pixels)
    panel.set(title=title, xticks=[], yticks=[])
    panel.spines[:].set(visible=True, color="lightgrey")
