"""StatA (Zanella, Fuchs, De Vleeschouwer and Ben Ayed, CVPR 2025)."""

import math
from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional as F

from ttlkit.baselines.parts.transduction import Transductive, distances, scatter
from ttlkit.task import Task

_TINY = 1e-12


@dataclass(frozen=True)
class StatA(Transductive):
    """Fits one Gaussian to each class, and holds it near an anchor: the prompt, with a broad variance.

    The fewer images a class wins, the nearer it stays to its anchor, so an absent class attracts none.
    """

    name = "stata"

    alpha: float = 1.0  # the anchor counts as this many images

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(0 < self.alpha < math.inf, "alpha must be above 0")

    def label(self, features: Tensor, task: Task) -> Tensor:
        text, graph = self.text(task), self.graph(features)
        zero_shot = task.logits(features, text)
        anchor = scatter(features, zero_shot.softmax(1), text).sum(0, keepdim=True) / len(features)

        logits = self.assign(zero_shot, zero_shot, _likelihood(features, text, anchor), graph)
        for _ in range(self.rounds):
            z = logits.softmax(1)
            counts = z.argmax(1).bincount(minlength=len(text))[:, None]
            beta = counts / (counts + self.alpha)  # [classes, 1]
            means = F.normalize(beta * F.normalize(z.T @ features, dim=1) + (1 - beta) * text, dim=1)
            fitted = scatter(features, z, means) / z.sum(0)[:, None].clamp_min(_TINY)
            variances = beta * fitted + (1 - beta) * (anchor + (text - means).square())
            logits = self.assign(logits, zero_shot, _likelihood(features, means, variances), graph)
        return logits


def _likelihood(features: Tensor, means: Tensor, variances: Tensor) -> Tensor:
    """Each image's log-density under each class's Gaussian, up to a constant: [images, classes]."""
    variances = variances.clamp_min(_TINY)
    return -(distances(features, means, variances) + variances.log().sum(1)) / 2
