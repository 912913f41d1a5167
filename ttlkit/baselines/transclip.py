"""TransCLIP (Zanella, Gérin and Ben Ayed, NeurIPS 2024), in its zero-shot form."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from ttlkit.baselines.parts.transduction import Transductive, distances, scatter
from ttlkit.task import Task

_FIRST_IMAGES = 8  # each class's mean starts from this many of its likeliest images
_SMALLEST_VARIANCE = 1e-8  # one image, or copies of one, would have none


@dataclass(frozen=True)
class TransCLIP(Transductive):
    """Fits one Gaussian to each class, with one shared diagonal variance, while neighbours agree.

    It gives every class some of the images, so it fails when many classes are absent.
    """

    name = "transclip"

    def label(self, features: Tensor, task: Task) -> Tensor:
        zero_shot, graph = task.logits(features, self.text(task)), self.graph(features)
        weights, likeliest = zero_shot.softmax(1).T.topk(min(_FIRST_IMAGES, len(features)))  # [classes, 8]
        means = F.normalize((weights[..., None] * features[likeliest]).sum(1), dim=1)
        variance = torch.full_like(features[:1], 1 / features.shape[1])

        logits = self.assign(zero_shot, zero_shot, -distances(features, means, variance) / 2, graph)
        for _ in range(self.rounds):
            z = logits.softmax(1)
            means = F.normalize(z.T @ features, dim=1)
            variance = scatter(features, z, means).sum(0, keepdim=True) / len(features)
            likelihood = -distances(features, means, variance.clamp_min(_SMALLEST_VARIANCE)) / 2
            logits = self.assign(logits, zero_shot, likelihood, graph)
        return logits
