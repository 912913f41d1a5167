"""Embeddings that lie as CLIP's do: images in a narrow cone, and imperfect prompts in another."""

from types import SimpleNamespace

import numpy as np
import torch
from torch.nn import functional as F

from ttlkit.inputs.classes import user_classes
from ttlkit.task import Task


def clustered(sizes, seed=0, dimensions=64, prompt_error=1.5, bias=1.0):
    """Shuffled unit embeddings with `sizes[k]` images of class k, their labels, and a task for them.

    `bias` scales the error of the prompts that all images share, and that makes some classes greedy.
    """
    rng = np.random.RandomState(seed)

    def draw(count):
        return torch.tensor(rng.normal(size=(count, dimensions)) / dimensions**0.5, dtype=torch.float32)

    centres, images_cone, prompts_cone = draw(len(sizes)), draw(1), draw(1)
    meanings, shared = centres + prompt_error * draw(len(sizes)), F.normalize(images_cone, dim=1)
    meanings -= (1 - bias) * (meanings @ shared.T) * shared
    text = F.normalize(prompts_cone + 0.15 * meanings, dim=1)
    labels = torch.tensor(rng.permutation(np.repeat(range(len(sizes)), sizes)))
    features = F.normalize(images_cone + 0.45 * (centres[labels] + draw(len(labels))), dim=1)

    backbone = SimpleNamespace(scale=100.0, bias=0.0, class_embeddings=lambda *_, **__: text)
    backbone.fp32 = backbone
    return features, labels, Task(backbone, user_classes([f"class {k}" for k in range(len(sizes))]))
