"""TDA, the training-free dynamic adapter (Karmanov, Guan, Lu, El Saddik and Xing, CVPR 2024)."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ttlkit.baselines.parts.templates import WithPrompts
from ttlkit.entropy import entropy
from ttlkit.methods.base import Streaming
from ttlkit.sample import Batch
from ttlkit.task import Task

_POSITIVE_SLOTS, _NEGATIVE_SLOTS = 3, 2  # for each class
_DOUBTFUL = 0.2, 0.5  # the entropy in nats over log₂ of the number of classes, as the authors divide it
_NEGATIVE_ALPHA, _NEGATIVE_BETA = 0.117, 1.0
_SUSPECTED = 0.03  # a doubtful image counts against the classes to which it gives more than this
_MOST_SUSPECTS = int(1 / _SUSPECTED)


@dataclass(frozen=True)
class TDA(WithPrompts, Streaming):
    """Keeps two caches of earlier images for each class, and adds their votes to CLIP's logits.

    The surest images vote for their class. The doubtful ones vote against every class that they suspected.
    """

    name = "tda"

    # The manifests hold the authors' values for each dataset. Elsewhere those for ImageNet apply: 2 and 5.
    alpha: float | None = None  # the weight of a sure image's vote
    beta: float | None = None  # how fast that vote falls with distance

    def __post_init__(self) -> None:
        super().__post_init__()
        given = [value for value in (self.alpha, self.beta) if value is not None]
        self.require(all(0 <= value < math.inf for value in given), "alpha and beta must be 0 or more")

    def advance(self, batch: Batch, task: Task, state: dict[str, Any]) -> Tensor:
        features = batch.embeddings()
        logits = task.logits(features, self.text(task)).cpu()
        classes = logits.shape[1]
        alpha, beta = 2.0 if self.alpha is None else self.alpha, 5.0 if self.beta is None else self.beta
        probabilities, suspects = logits.softmax(1).topk(min(_MOST_SUSPECTS, classes))
        suspects[(probabilities <= _SUSPECTED) | (probabilities >= 1)] = classes  # stands for no class

        sure = _Cache(state, "sure", (classes, _POSITIVE_SLOTS, features.shape[1]), 0)
        doubtful = _Cache(state, "doubtful", (classes, _NEGATIVE_SLOTS, features.shape[1]), suspects.shape[1])
        images = zip(features.cpu().numpy(), logits.numpy(), entropy(logits).tolist(), suspects.numpy())
        for f, row, h, suspected in images:
            sure.offer(int(row.argmax()), f, h, suspected[:0])  # first, so that an image can vote for itself
            if _DOUBTFUL[0] < h / math.log2(classes) < _DOUBTFUL[1]:
                doubtful.offer(int(row.argmax()), f, h, suspected)
            against = doubtful.affinity(f, _NEGATIVE_BETA).repeat(len(suspected))
            row += alpha * sure.affinity(f, beta).sum(1)  # `row` is a view of `logits`
            row -= _NEGATIVE_ALPHA * np.bincount(doubtful.suspects.ravel(), against, classes)[:classes]
        return logits.to(features.device)


class _Cache:
    """The images of lowest entropy in each class, as NumPy views of tensors in the stream's state."""

    def __init__(self, state: dict[str, Any], name: str, shape: tuple[int, int, int], suspects: int) -> None:
        if name not in state:
            empty = torch.full(shape[:2], math.inf)
            state[name] = [torch.zeros(shape), empty, torch.zeros(*shape[:2], suspects, dtype=torch.long)]
        state[name] = [tensor.cpu() for tensor in state[name]]
        self.features, self.entropies, self.suspects = (tensor.numpy() for tensor in state[name])

    def offer(self, label: int, feature: np.ndarray, h: float, suspects: np.ndarray) -> None:
        slot = label, self.entropies[label].argmax()
        if h < self.entropies[slot]:
            self.features[slot], self.entropies[slot], self.suspects[slot] = feature, h, suspects

    def affinity(self, feature: np.ndarray, beta: float) -> np.ndarray:
        """exp(-β (1 - cosine)) for each slot, [classes, slots], and 0 for an empty one."""
        cosines = (self.features.reshape(-1, len(feature)) @ feature).reshape(self.entropies.shape)
        return np.exp(-beta * (1 - cosines)) * np.isfinite(self.entropies)
