"""AugMix (Hendrycks et al., ICLR 2020) as TPT's authors use it. It needs no torch, so workers can run it."""

import random

import numpy as np
from PIL import Image, ImageOps

from ttlkit.support.digests import seed_from

CHAINS = 3


def distort(image: Image.Image, rng: random.Random) -> Image.Image:
    """One of nine operations, at severity 1 of 10."""
    level, sign, bilinear = rng.uniform(0.1, 1), rng.choice((-1, 1)), Image.Resampling.BILINEAR
    shear, shift = sign * 0.03 * level, sign * int(image.width * level / 30)

    def affine(*matrix: float) -> Image.Image:
        return image.transform(image.size, Image.Transform.AFFINE, matrix, bilinear)

    operations = (
        lambda: ImageOps.autocontrast(image),
        lambda: ImageOps.equalize(image),
        lambda: ImageOps.posterize(image, 4),
        lambda: image.rotate(sign * int(3 * level), bilinear),
        lambda: ImageOps.solarize(image, 256 - int(25.6 * level)),
        lambda: affine(1, shear, 0, 0, 1, 0),
        lambda: affine(1, 0, 0, shear, 1, 0),
        lambda: image.crop((shift, 0, image.width + shift, image.height)),  # moves it by whole pixels
        lambda: image.crop((0, shift, image.width, image.height + shift)),
    )
    return rng.choice(operations)()


def augmix(crop: np.ndarray, rng: random.Random) -> np.ndarray:
    """A random blend of a uint8 crop with three chains of one to three operations."""
    kept, weights = rng.random(), [rng.expovariate(1) for _ in range(CHAINS)]  # Dirichlet, once normalised
    mixed = kept * crop
    for weight in weights:
        image = Image.fromarray(crop)
        for _ in range(rng.randint(1, 3)):
            image = distort(image, rng)
        mixed += (1 - kept) * weight / sum(weights) * np.asarray(image)
    return mixed.round().astype(np.uint8)


def mixed_view(crop: np.ndarray, seed: int, index: int) -> np.ndarray:
    """View `index` of the image with that seed, after AugMix. View 0 stays as it is."""
    return augmix(crop, random.Random(seed_from(seed, "augmix", index))) if index else crop
