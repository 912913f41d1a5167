"""Boxes and masks that people drew: CUB's for Waterbirds, and Oxford-IIIT Pet's trimaps.

`images` is the dataset's image folder, and `name` an image's path below it.
"""

from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image

from ttlkit.segmentation.masks import Box
from ttlkit.support.errors import InputError

_CUB = "CUB_200_2011"
_CUB_HOME = "https://www.vision.caltech.edu/datasets/cub_200_2011/"


def cub_boxes(images: Path) -> dict[str, Box]:
    """Each image's left, top, right and bottom. Waterbirds keeps CUB's names and pixel positions."""
    listed = _find(images, f"{_CUB}/bounding_boxes.txt")
    if listed is None:
        raise InputError(f"There are no boxes for {images}; unpack {_CUB} from {_CUB_HOME} beside it.")
    try:
        names, boxes = (
            {row[0]: row[1:] for row in map(str.split, path.read_text("utf-8-sig").splitlines()) if row}
            for path in (listed.with_name("images.txt"), listed)
        )
        sized = {names[number][0]: map(float, values) for number, values in boxes.items()}
        return {name: (x, y, x + width, y + height) for name, (x, y, width, height) in sized.items()}
    except (OSError, ValueError, LookupError) as error:
        raise InputError(
            f"CUB's lists in {listed.parent} cannot be read ({error}); unpack them again."
        ) from error


def human_mask(images: Path, name: str, border: bool) -> Image.Image:
    """The object in white. `border` says whether a trimap's undecided band belongs to it."""
    png = PurePosixPath(name).with_suffix(".png")
    trimap = _find(images, f"annotations/trimaps/{png.name}")
    path = trimap or _find(images, f"{_CUB}/segmentations/{png}") or _find(images, f"segmentations/{png}")
    if path is None:
        raise InputError(
            f"There is no human-made mask for {name}; unpack CUB's segmentations or Pets' annotations "
            f"beside {images}, or use a model's masks (detr-sam, gdino-sam)."
        )
    try:
        with Image.open(path) as file:
            if trimap:  # 1 is the animal, 2 the background and 3 the band between them
                return Image.fromarray(np.isin(np.asarray(file), (1, 3) if border else 1))
            return Image.fromarray(np.asarray(file.convert("L")) > 127)  # the share of people who drew it
    except OSError as error:
        raise InputError(f"The mask {path} cannot be read ({error}); unpack it again.") from error


def _find(images: Path, relative: str) -> Path | None:
    """Annotations lie in the image folder, beside it, or beside its parent."""
    return next((path for top in (images, *images.parents[:2]) if (path := top / relative).is_file()), None)
