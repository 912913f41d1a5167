"""K-means on several sets of points at once, on any device.

It makes the same random draws and stops by the same rule as scikit-learn's `KMeans(n_init=1)`, so the two
give the same clusters but for rounding.
"""

import math

import numpy as np
import torch
from torch import Tensor

_MOST_STEPS, _TOLERANCE = 300, 1e-4  # scikit-learn's defaults


def kmeans(points: Tensor, counts: Tensor, clusters: int, seed: int) -> Tensor:
    """The centres [sets, clusters, dimensions] of points [sets, dimensions, places], each set alone.

    Only the last `counts` places of a set hold its points, so that sets of different sizes can share a call.
    """
    places = points.shape[-1]
    counts = counts[:, None, None]
    weights = (torch.arange(places, device=points.device) >= places - counts).to(points.dtype)
    mean = (points * weights).sum(-1, keepdim=True) / counts
    points = (points - mean) * weights  # distances between centred points lose fewer digits
    tolerance = _TOLERANCE * (points.square().mean(1, keepdim=True) / counts).sum((1, 2))
    start = _spread_out(points, weights, counts, clusters, seed)
    return _settle(points, weights, start, tolerance) + mean.mT


def nearest(points: Tensor, centres: Tensor) -> Tensor:
    """The number of each point's nearest centre, [sets, places]. The first of equally near ones wins."""
    return _squared_distances(points, centres).min(1).indices


def _spread_out(points: Tensor, weights: Tensor, counts: Tensor, clusters: int, seed: int) -> Tensor:
    """Greedy k-means++: each next centre is the best of a few points, drawn by their squared distance."""
    random, places = np.random.RandomState(seed), points.shape[-1]
    first = (int(random.random_sample() * 2**32) * counts) >> 32
    draws = torch.tensor(random.random_sample((clusters - 1, 2 + int(math.log(clusters))))).float()

    centres = [points.take_along_dim(places - counts + first, 2).mT]
    closest = _squared_distances(points, centres[0]) * weights  # [sets, 1, places]
    for shares in draws.to(points.device):
        running = closest.cumsum(-1)
        drawn = torch.searchsorted(running, shares * running[..., -1:]).clamp(max=places - 1)
        candidates = points.take_along_dim(drawn, 2).mT
        closer = torch.minimum(closest, _squared_distances(points, candidates))
        best = closer.sum(-1, keepdim=True).argmin(1, keepdim=True)
        centres.append(candidates.take_along_dim(best, 1))
        closest = closer.take_along_dim(best, 1)
    return torch.cat(centres, 1)


def _settle(points: Tensor, weights: Tensor, centres: Tensor, tolerance: Tensor) -> Tensor:
    """Lloyd's steps. The host waits once a step for all sets, and drops those that have settled."""
    result, moving = centres.clone(), torch.arange(len(points), device=points.device)
    # With the weights as one more coordinate, one product gives a cluster's sum and its size.
    weighted = torch.cat([points, weights], 1)
    for _ in range(_MOST_STEPS):
        closeness = torch.cat([centres, centres.square().sum(-1, keepdim=True) / -2], -1) @ weighted
        members = closeness.sub_(closeness.amax(1, keepdim=True)).sign_().add_(1)  # 1 if nearest, else 0
        sums = members @ weighted.mT
        new = sums[..., :-1] / sums[..., -1:]
        shift = (new - centres).square().sum((1, 2))  # not a number if a cluster is empty
        excess = (shift - tolerance).tolist()
        for i in np.flatnonzero(np.isnan(excess)):
            new[i] = _refill(weighted[i], members[i], centres[i])
            excess[i] = float((new[i] - centres[i]).square().sum() - tolerance[i])
        centres = new
        if len(rest := [i for i, more in enumerate(excess) if more > 0]) < len(moving):
            result[moving] = centres
            if not rest:
                return result
            keep = torch.tensor(rest, device=points.device)
            moving, weighted, centres, tolerance = (x[keep] for x in (moving, weighted, centres, tolerance))
    result[moving] = centres
    return result


def _refill(weighted: Tensor, members: Tensor, centres: Tensor) -> Tensor:
    """One set's next centres, after each empty cluster has taken a point that is far from its own centre."""
    empty = (members @ weighted[-1] == 0).nonzero()[:, 0]
    distances = _squared_distances(weighted[None, :-1], centres[None])[0].amin(0) * weighted[-1]
    furthest = distances.topk(len(empty)).indices
    members[:, furthest] = 0
    members[empty, furthest] = 1
    sums = members @ weighted.T
    return torch.where(sums[:, -1:] > 0, sums[:, :-1] / sums[:, -1:], centres)


def _squared_distances(points: Tensor, centres: Tensor) -> Tensor:
    """[sets, centres, places]."""
    return (points[:, None] - centres[..., None]).square_().sum(2)
