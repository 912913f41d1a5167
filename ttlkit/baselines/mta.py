"""MeanShift for test-time augmentation (Zanella and Ben Ayed, CVPR 2024)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from ttlkit.baselines.parts.multiview import MultiView
from ttlkit.sample import Sample
from ttlkit.task import Task

NEIGHBOURS = 0.3  # the share of the other views that sets a view's bandwidth
ROUNDS = 5


@dataclass(frozen=True)
class MTA(MultiView):
    """Classifies the mode of the views' embeddings, found together with each view's inlierness."""

    name = "mta"

    lambda_q: float = 4.0  # rewards views whose predictions agree
    lambda_y: float = 0.2  # spreads the inlierness over more views

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.views >= 5, "views must be at least 5, to estimate a bandwidth")
        self.require(0 <= self.lambda_q < math.inf, "lambda_q must be 0 or more")
        self.require(0 < self.lambda_y < math.inf, "lambda_y must be above 0")

    def classify(self, sample: Sample, task: Task) -> Tensor:
        views = sample.embeddings(self.views)
        return task.logits(self.mode(views, task.logits(views).softmax(-1)))

    def mode(self, views: Tensor, probabilities: Tensor) -> Tensor:
        distances = torch.cdist(views, views, compute_mode="donot_use_mm_for_euclid_dist").square()
        nearest = distances.sort().values[:, 1 : 1 + int(NEIGHBOURS * (len(views) - 1))]
        spread = nearest.mean(1).clamp_min(1e-8)  # 2h², which identical views would leave at zero
        affinity = probabilities @ probabilities.T

        def log_kernel(mode: Tensor) -> Tensor:
            return -(views - mode).square().sum(-1) / spread

        def next_inlierness(y: Tensor) -> Tensor:
            return ((log_kernel(mode).exp() + self.lambda_q * affinity @ y) / self.lambda_y).softmax(0)

        def next_mode(mode: Tensor) -> Tensor:
            return F.normalize((inlierness.log() + log_kernel(mode)).softmax(0) @ views, dim=0)

        mode, inlierness = views[0], torch.full_like(spread, 1 / len(views))
        for _ in range(ROUNDS):
            inlierness = _settle(next_inlierness, inlierness)
            mode = _settle(next_mode, mode)
        return mode


def _settle(update: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    for _ in range(ROUNDS):
        before, x = x, update(x)
        if (x - before).norm() < 1e-6:
            break
    return x
