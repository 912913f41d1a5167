"""What TransCLIP and StatA share: a graph of neighbours, and the step that assigns images to classes."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ttlkit.baselines.parts.templates import WithPrompts
from ttlkit.methods.base import WholeSet
from ttlkit.methods.neighbours import nearest, require_searchable

_LIKELIHOOD_TEMPERATURE = 50  # a constant of the authors' code


@dataclass(frozen=True)
class Transductive(WithPrompts, WholeSet):
    """A method that alternates between fitting a Gaussian to each class and assigning the images."""

    neighbours: int = 3
    rounds: int = 10  # of fitting the Gaussians
    steps: int = 5  # of assigning the images, in each round

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(1 <= self.neighbours <= 100, "neighbours must be from 1 to 100")
        self.require(self.rounds >= 0 and self.steps >= 1, "rounds must be 0 or more, and steps 1 or more")

    def check_count(self, images: int) -> None:
        require_searchable(self, images)

    def graph(self, features: Tensor) -> Tensor:
        """The sparse matrix (W + Wᵀ) / 2n, where W holds each image's cosines with its n nearest others."""
        cosines, others = nearest(features, self.neighbours)
        own = torch.arange(len(features), device=features.device)[:, None].expand_as(others)
        edges, shape = torch.stack([own, others]).flatten(1), (len(features),) * 2
        w = torch.sparse_coo_tensor(edges, cosines.flatten(), shape, check_invariants=True)
        return (w + w.T).coalesce() / (2 * self.neighbours)

    def assign(self, logits: Tensor, zero_shot: Tensor, likelihood: Tensor, graph: Tensor) -> Tensor:
        """New logits of z, from its old ones: z ∝ y · exp(L / 50 + graph · z), repeated `steps` times."""
        fixed = zero_shot + likelihood / _LIKELIHOOD_TEMPERATURE
        for _ in range(self.steps):
            logits = fixed + graph @ logits.softmax(1)
        return logits


def scatter(features: Tensor, z: Tensor, means: Tensor) -> Tensor:
    """Σᵢ zᵢₖ (fᵢ - μₖ)², [classes, dimensions], with no table of images by classes by dimensions."""
    sums = z.T @ features.square() - 2 * means * (z.T @ features) + z.sum(0)[:, None] * means.square()
    return sums.clamp_min(0)


def distances(features: Tensor, means: Tensor, variances: Tensor) -> Tensor:
    """Σₘ (fᵢₘ - μₖₘ)² / vₖₘ, [images, classes]. `variances` has one row, or one for each class."""
    centre = features.mean(0)  # smaller terms lose fewer digits when they cancel
    f, mu = features - centre, means - centre
    return f.square() @ (1 / variances).T - 2 * f @ (mu / variances).T + (mu.square() / variances).sum(1)
