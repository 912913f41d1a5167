"""TPT with AugMix on its crops, as its authors run it on every dataset but ImageNet and its variants."""

import random
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from ttlkit.baselines.tpt import TPT
from ttlkit.sample import Sample
from ttlkit.support.digests import seed_from
from ttlkit.task import Task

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
        lambda: affine(1, 0, shift, 0, 1, 0),
        lambda: affine(1, 0, 0, 0, 1, shift),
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


class Mixed(Sample):
    """The same crops with AugMix on all but view 0."""

    def __init__(self, plain: Sample, n: int) -> None:
        super().__init__(plain.image, plain.backbone, plain.run_seed)
        crops = plain.crops(n).numpy().copy()
        for i in range(1, n):
            crops[i] = augmix(crops[i], random.Random(seed_from(plain.seed, "augmix", i)))
        self._mixed = torch.from_numpy(crops)

    def crops(self, n: int) -> Tensor:
        return self._mixed[:n]

    fast_crops = crops


@dataclass(frozen=True)
class AugMixTPT(TPT):
    """It needs a pass of its own over the views."""

    name = "tpt-augmix"

    def classify(self, sample: Sample, task: Task) -> Tensor:
        return super().classify(sample.once(("augmix", self.views), lambda: Mixed(sample, self.views)), task)
