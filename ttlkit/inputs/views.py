"""An image's views: the centre crop, then random resized crops, half of them flipped."""

import math
import random
from dataclasses import dataclass

import numpy as np
from PIL import Image

from ttlkit.support.digests import seed_from

SMALLEST_CROP = 0.08  # the least share of the photo's area that a random view keeps
ASPECT = (3 / 4, 4 / 3)

Cut = tuple[tuple[int, int, int, int], bool]  # a view's box, and whether it is flipped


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


def random_cut(image: Image.Image, seed: int, index: int, smallest: float = SMALLEST_CROP) -> Cut:
    """Each view has its own generator, so 16 views are the first 16 of 64."""
    rng = random.Random(seed_from(seed, index))
    return random_box(*image.size, rng, smallest), rng.random() < 0.5


def random_view(
    image: Image.Image, size: int, seed: int, index: int, smallest: float = SMALLEST_CROP
) -> Image.Image:
    box, flip = random_cut(image, seed, index, smallest)
    view = image.crop(box).resize((size, size), Image.Resampling.BILINEAR)
    return view.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if flip else view


def as_array(views: list[Image.Image]) -> np.ndarray:
    return np.stack([np.asarray(view) for view in views])  # uint8 [views, size, size, 3]
