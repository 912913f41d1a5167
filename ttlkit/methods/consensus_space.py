"""The space in which `consensus` compares a set's photos with each other and with the prompts."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from ttlkit.methods.neighbours import nearest

_ROWS_AT_ONCE = 8192
_ROUNDING = 1e-4  # differences below this are rounding errors, as between copies of one photo


@dataclass(frozen=True)
class Space:
    """Embeddings without what the whole set has in common, and with its loudest directions turned down."""

    photos: Tensor  # [photos, dimensions], unit vectors
    prompts: Tensor  # [classes, dimensions], unit vectors
    neighbours: Tensor  # [photos, neighbours], the rows of each photo's nearest others
    weights: Tensor  # of those neighbours: 0 unless the nearness is mutual, and less than 1 in all

    @classmethod
    def of(cls, features: Tensor, text: Tensor, neighbours: int) -> "Space":
        """With the set's shrunk covariance C, a photo becomes C^(-1/4) (f - mean f).

        A prompt becomes C^(-3/4) (t - mean t), so that their product is a linear discriminant, with C⁻¹.
        """
        count, dimensions = features.shape
        mean, parts = features.mean(0), features.split(_ROWS_AT_ONCE)
        scatter = features.new_zeros(dimensions, dimensions)
        for part in parts:
            scatter += (part - mean).T @ (part - mean)
        variances, axes = (x.to(features) for x in torch.linalg.eigh(scatter.cpu().double()))
        # The fewer the photos, the less their covariance is believed, and the nearer C is to the identity.
        variances = (
            variances.clamp_min(0) / (variances.mean() + _ROUNDING**2) + 0.2 + 0.6 * dimensions / count
        )

        photos = torch.empty_like(features)
        for part, place in zip(parts, photos.split(_ROWS_AT_ONCE)):
            place[:] = F.normalize((part - mean) @ axes * variances**-0.25, dim=1, eps=_ROUNDING)
        prompts = F.normalize((text - text.mean(0)) @ axes * variances**-0.75, dim=1)

        cosines, rows = nearest(photos, neighbours)
        # A photo is among its neighbour's nearest if it is as near as the last of those. Copies thus tie.
        mutual = (cosines >= cosines[:, -1:][rows].flatten(1) - _ROUNDING).float()
        return cls(photos, prompts, rows, mutual / (mutual.sum(1, keepdim=True) + 1))

    def from_neighbours(self, part: slice, votes: Tensor, voted: Tensor) -> Tensor:
        """For some photos, the weighted sum of their neighbours' votes, [photos, classes].

        `votes` holds a few probabilities for each photo of the set, and `voted` the classes they are for.
        """
        rows, weights = self.neighbours[part], self.weights[part]
        total = votes.new_zeros(len(rows), len(self.prompts))
        for row, weight in zip(rows.T, weights.T):  # one at a time, so that a GPU adds in a fixed order
            total.scatter_add_(1, voted[row], weight[:, None] * votes[row])
        return total
