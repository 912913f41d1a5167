"""CALIP (Guo et al., AAAI 2023): attention between patches and classes, with nothing to train."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from ttlkit.methods.base import Method
from ttlkit.methods.clip import SEVEN_TEMPLATES, mean_text
from ttlkit.sample import Batch
from ttlkit.task import Task


def terms(batch: Batch, task: Task) -> Tensor:
    """Logits [images, 3, classes]: CLIP's, with classes that attend to the patches, and the reverse."""
    text, count = mean_text(task, SEVEN_TEMPLATES), math.prod(task.backbone.vision.grid)
    rows = []
    for tokens, image in zip(batch.tokens(), batch.embeddings(), strict=True):
        patches = F.normalize(tokens[-count:], dim=-1)
        attention = 2 * patches @ text.T  # [patches, classes]
        guided_text = attention.softmax(0).T @ patches
        guided_patches = attention.softmax(1) @ text
        guided_image = guided_patches.mean(0) + guided_patches.amax(0)
        pairs = (image, text), (image, guided_text), (guided_image, text)
        rows.append(torch.stack([task.logits(*pair) for pair in pairs]))
    return torch.stack(rows)


@dataclass(frozen=True)
class CALIP(Method):
    """One pair of weights serves all datasets; `scripts/tuning/calip_weights.py` chose it."""

    name = "calip"
    tuned = True

    beta2: float = 0.2809
    beta3: float = 0.05

    def __post_init__(self) -> None:
        self.require(
            0 <= self.beta2 < math.inf and 0 <= self.beta3 < math.inf, "beta2 and beta3 must be 0 or more"
        )

    def check(self, task: Task) -> None:
        _ = task.backbone.vision  # refuses an image encoder that has no stages
        mean_text(task, SEVEN_TEMPLATES)

    def scores(self, batch: Batch, task: Task) -> Tensor:
        plain, guided_text, guided_image = terms(batch, task).unbind(1)
        return plain + self.beta2 * guided_text + self.beta3 * guided_image
