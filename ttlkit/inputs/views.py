"""An image's views: the centre crop, then random resized crops, half of them flipped."""

import math
import random
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from ttlkit.inputs.images import Photo, open_image
from ttlkit.support.digests import seed_from

SMALLEST_CROP = 0.08  # the least share of the photo's area that a random view keeps
ASPECT = (3 / 4, 4 / 3)

Cut = tuple[int, int, int, int, bool]  # a view's left, top, right and bottom, and whether it is flipped


@dataclass(frozen=True)
class Framing:
    """How a backbone wants its input: the side in pixels, and how a whole photo gets there."""

    size: int = 224
    squash: bool = False
    bicubic: bool = True

    def centre_box(self, width: int, height: int) -> tuple[float, float, float, float]:
        """What resizing the short side and cropping the centre keeps, with torchvision's rounding."""
        if self.squash:
            return 0, 0, width, height
        short = min(width, height)
        wide, high = int(self.size * width / short), int(self.size * height / short)
        left, top = round((wide - self.size) / 2), round((high - self.size) / 2)
        right, bottom = left + self.size, top + self.size
        return left * width / wide, top * height / high, right * width / wide, bottom * height / high

    def centre(self, image: Image.Image) -> Image.Image:
        resample = Image.Resampling.BICUBIC if self.bicubic else Image.Resampling.BILINEAR
        return image.resize((self.size, self.size), resample, self.centre_box(*image.size))


def image_seed(image: Image.Image, seed: int) -> int:
    """Seeded by the pixels, an image's views cannot depend on its name or on what came before it."""
    return seed_from(seed, image.size, image.tobytes())


def random_box(
    width: int, height: int, rng: random.Random, smallest: float = SMALLEST_CROP
) -> tuple[int, int, int, int]:
    """Distributed as torchvision's `RandomResizedCrop`, which can only draw from the global generator."""
    for _ in range(10):
        area = width * height * rng.uniform(smallest, 1.0)
        aspect = math.exp(rng.uniform(*map(math.log, ASPECT)))
        wide, high = round(math.sqrt(area * aspect)), round(math.sqrt(area / aspect))
        if 0 < wide <= width and 0 < high <= height:
            left, top = int(rng.random() * (width - wide + 1)), int(rng.random() * (height - high + 1))
            break
    else:
        wide, high = min(width, round(height * ASPECT[1])), min(height, round(width / ASPECT[0]))
        left, top = (width - wide) // 2, (height - high) // 2
    return left, top, left + wide, top + high


def random_cut(size: tuple[int, int], seed: int, index: int, smallest: float = SMALLEST_CROP) -> Cut:
    """Each view has its own generator, so 16 views are the first 16 of 64."""
    rng = random.Random(seed_from(seed, index))
    return *random_box(*size, rng, smallest), rng.random() < 0.5


def random_view(
    image: Image.Image, size: int, seed: int, index: int, smallest: float = SMALLEST_CROP
) -> Image.Image:
    left, top, right, bottom, flip = random_cut(image.size, seed, index, smallest)
    view = image.crop((left, top, right, bottom)).resize((size, size), Image.Resampling.BILINEAR)
    return view.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if flip else view


def as_array(views: list[Image.Image]) -> np.ndarray:
    return np.stack([np.asarray(view) for view in views])  # uint8 [views, size, size, 3]


class Views:
    """One photo and what the CPU has made of it so far. It needs no torch, so a worker can make it."""

    def __init__(
        self, image: Image.Image, framing: Framing, run_seed: int, smallest: float = SMALLEST_CROP
    ) -> None:
        self.image, self.size = image, image.size
        self.framing, self.run_seed, self.smallest = framing, run_seed, smallest
        self._crops = as_array([framing.centre(image)])
        self._cuts = np.empty((0, 5), np.int64)

    @cached_property
    def image(self) -> Image.Image:
        """After a journey between processes, the image is rebuilt only if somebody asks for it."""
        return Image.fromarray(self.pixels)

    @cached_property
    def pixels(self) -> np.ndarray:
        """uint8 [height, width, 3]"""
        return np.asarray(self.image)

    @cached_property
    def seed(self) -> int:
        return image_seed(self.image, self.run_seed)

    def crops(self, n: int) -> np.ndarray:
        """The first n views, cut by Pillow: uint8 [n, size, size, 3]."""
        if new := range(len(self._crops), n):
            more = [random_view(self.image, self.framing.size, self.seed, i, self.smallest) for i in new]
            self._crops = np.concatenate([self._crops, as_array(more)])
        return self._crops[:n]

    def cuts(self, n: int) -> np.ndarray:
        """The `Cut` of each of the first n views but the centre crop, [n - 1, 5]."""
        if new := range(1 + len(self._cuts), n):
            more = [random_cut(self.size, self.seed, i, self.smallest) for i in new]
            self._cuts = np.concatenate([self._cuts, more])
        return self._cuts[: n - 1]

    def __getstate__(self) -> dict[str, Any]:
        state = vars(self) | {"pixels": self.pixels, "seed": self.seed}
        return {name: value for name, value in state.items() if name != "image"}


def open_views(photo: Photo, framing: Framing, run_seed: int, n: int, boxes_only: bool) -> Views:
    """Open a photo and do the CPU's share of its first n views: just their boxes, if a GPU will cut them."""
    views = Views(open_image(photo), framing, run_seed)
    (views.cuts if boxes_only else views.crops)(n)
    return views
