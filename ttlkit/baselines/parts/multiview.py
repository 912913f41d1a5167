"""The base of methods that look at many views of one image at a time."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ttlkit.methods.base import Method
from ttlkit.methods.ttl import MAX_VIEWS
from ttlkit.sample import Batch, Sample
from ttlkit.task import Task


@dataclass(frozen=True)
class MultiView(Method):
    views: int = 64

    def __post_init__(self) -> None:
        self.require(1 <= self.views <= MAX_VIEWS, f"views must be from 1 to {MAX_VIEWS}")

    def classify(self, sample: Sample, task: Task) -> Tensor:
        """Logits [classes]."""
        raise NotImplementedError

    def scores(self, batch: Batch, task: Task) -> Tensor:
        with batch.without_waiting():
            batch.cut(self.views)
            return torch.stack([self.classify(sample, task) for sample in batch])
