"""From patch tokens to a segment number for each patch: reduce the tokens to points, then cluster those."""

import inspect
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from threadpoolctl import ThreadpoolController
from torch import Tensor

from ttlkit.sample import Batch
from ttlkit.segmentation.kmeans import kmeans, nearest
from ttlkit.segmentation.pca import COMPONENTS, project
from ttlkit.segmentation.queue import Queue


def tsne(tokens: np.ndarray, seed: int) -> np.ndarray:
    from sklearn.manifold import TSNE

    # For so few points the exact gradient is the quicker one, and scikit-learn's least step, 50, overshoots:
    # with its rule for larger sets, t-SNE reaches a lower loss in half the iterations.
    steps = {"learning_rate": len(tokens) / 48, "max_iter": 500, "method": "exact"}
    model = TSNE(COMPONENTS, perplexity=min(30, len(tokens) / 4), random_state=seed, **steps)
    return model.fit_transform(tokens)


def umap(tokens: np.ndarray, seed: int) -> np.ndarray:
    # On starting, Numba sets OpenMP to use every core, for PyTorch too. Leaving the limit undoes that.
    with ThreadpoolController().limit(limits=1, user_api="openmp"):
        from umap import UMAP

        # umap-learn 0.6 has two layouts, and warns unless one is named. 0.5 has only the one named here.
        layout = {"compatibility_layout": True}
        known = layout if layout.keys() <= inspect.signature(UMAP).parameters.keys() else {}
        return UMAP(n_components=COMPONENTS, random_state=seed, n_jobs=1, **known).fit_transform(tokens)


def unreduced(tokens: np.ndarray, seed: int) -> np.ndarray:
    return tokens


def smooth(points: Tensor, counts: Tensor, sigma: float) -> Tensor:
    """SciPy's Gaussian filter along the last `counts` places of each set of points [sets, 3, places].

    As in the authors' notebooks, it runs along the list of patches: on into the next row or image.
    """
    if not (radius := int(4 * sigma + 0.5)):
        return points
    places, counts = points.shape[-1], counts[:, None, None]
    start = places - counts
    offsets = (torch.arange(-radius, places + radius, device=points.device) - start) % (2 * counts)
    mirrored = points.gather(
        2, (start + offsets.minimum(2 * counts - 1 - offsets)).expand(-1, COMPONENTS, -1)
    )
    kernel = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    result = torch.zeros_like(points)
    for shift, weight in enumerate(kernel / kernel.sum()):
        result.add_(mirrored[..., shift : shift + places], alpha=weight)
    return result


def largest_coordinate(points: Tensor, counts: Tensor) -> Tensor:
    """Which coordinate of each point is largest, once each is scaled to 0..1 so that no offset decides."""
    places = points.shape[-1]
    used = torch.arange(places, device=points.device) >= places - counts[:, None, None]
    low, high = points.where(used, points[..., -1:]).aminmax(dim=-1, keepdim=True)
    return ((points - low) / (high - low).clamp(min=1e-12)).max(1).indices


class Segmenter(NamedTuple):
    """`embed` reduces one image's tokens alone. Without it, PCA reduces the tokens of the whole queue."""

    embed: Callable[[np.ndarray, int], np.ndarray] | None
    uses_kmeans: bool  # otherwise a patch's segment is its largest coordinate

    @property
    def reads_earlier_images(self) -> bool:
        return self.embed is None

    def points(self, batch: Batch, queues: Sequence[Queue], centred: bool = False) -> Tensor:
        """What is clustered for each image, [images, dimensions, places]. Its own patches come last."""
        if not (embed := self.embed):
            return batch[0].once(("pca", centred, *_images(queues)), lambda: project(queues, centred))
        embedded = [
            sample.once(embed, partial(embed, queue.tokens[-1].cpu().numpy(), _seed(batch)))
            for sample, queue in zip(batch, queues, strict=True)
        ]
        return torch.tensor(np.stack(embedded)).to(queues[0].tokens[0]).mT

    def __call__(
        self, batch: Batch, queues: Sequence[Queue], clusters: int, sigma: float, centred: bool = False
    ) -> np.ndarray:
        """The segment number of each patch of the newest image in each queue: [images, rows, columns]."""

        def compute() -> np.ndarray:
            points, patches = self.points(batch, queues, centred), len(queues[0].tokens[0])
            lengths = [len(queue.tokens) if self.reads_earlier_images else 1 for queue in queues]
            counts = patches * torch.tensor(lengths, device=points.device)
            if not self.uses_kmeans:
                return largest_coordinate(points, counts)[:, -patches:].cpu().numpy()
            if self.reads_earlier_images:
                points = smooth(points, counts, sigma)
            centres = kmeans(points, counts, clusters, _seed(batch))
            return nearest(points[..., -patches:], centres).cpu().numpy()

        labels = batch[0].once((self, clusters, sigma, centred, *_images(queues)), compute)
        return labels.reshape(-1, *batch[0].backbone.vision.grid)


SEGMENTERS = {
    "pca-kmeans": Segmenter(None, uses_kmeans=True),
    "tsne-kmeans": Segmenter(tsne, uses_kmeans=True),
    "umap-kmeans": Segmenter(umap, uses_kmeans=True),
    "kmeans": Segmenter(unreduced, uses_kmeans=True),
    "pca": Segmenter(None, uses_kmeans=False),
    "tsne": Segmenter(tsne, uses_kmeans=False),
    "umap": Segmenter(umap, uses_kmeans=False),
}


def _images(queues: Sequence[Queue]) -> list[Hashable]:
    """A key for work on these queues, under which variants of TTR share it."""
    return [queue.images for queue in queues]


def _seed(batch: Batch) -> int:
    """Like the authors, one seed for every image. NumPy's generator takes 32 bits."""
    return batch[0].run_seed % 2**32
