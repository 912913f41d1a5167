"""From patch tokens to a segment number for each patch: a reducer, then a clusterer."""

import inspect
import warnings
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from ttlkit.sample import Sample
from ttlkit.segmentation.queue import COMPONENTS, Queue

SIGMA = 0.72


def pca(queue: Queue, seed: int) -> np.ndarray:
    """Every patch in the queue on the queue's top three components, oldest image first."""
    components = queue.components().T.contiguous().to(queue.tokens[0].device)
    return torch.cat([tokens @ components.T for tokens in queue.tokens]).cpu().numpy()


def full_tokens(queue: Queue, seed: int) -> np.ndarray:
    return queue.tokens[-1].cpu().numpy()


def tsne(queue: Queue, seed: int) -> np.ndarray:
    from sklearn.manifold import TSNE

    tokens = full_tokens(queue, seed)
    # For so few points the exact gradient is the quicker one, and scikit-learn's least step, 50, overshoots:
    # with its rule for larger sets, t-SNE reaches a lower loss in half the iterations.
    steps = {"learning_rate": len(tokens) / 48, "max_iter": 500, "method": "exact"}
    model = TSNE(COMPONENTS, perplexity=min(30, len(tokens) / 4), random_state=seed, **steps)
    return model.fit_transform(tokens)


def umap(queue: Queue, seed: int) -> np.ndarray:
    # On starting, Numba sets OpenMP to use every core, for PyTorch too. Leaving the limit undoes that.
    with ThreadpoolController().limit(limits=1, user_api="openmp"):
        from umap import UMAP

        # umap-learn 0.6 has two layouts, and warns unless one is named. 0.5 has only the one named here.
        layout = {"compatibility_layout": True}
        known = layout if layout.keys() <= inspect.signature(UMAP).parameters.keys() else {}
        model = UMAP(n_components=COMPONENTS, random_state=seed, n_jobs=1, **known)
        return model.fit_transform(full_tokens(queue, seed))


def kmeans(points: np.ndarray, clusters: int, seed: int) -> np.ndarray:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    # Threads would add up in no fixed order. A blank image may have fewer distinct points than clusters.
    with (
        _thread_pools().limit(limits=1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        return KMeans(clusters, n_init=1, random_state=seed).fit_predict(points)


def smoothed_kmeans(points: np.ndarray, clusters: int, seed: int) -> np.ndarray:
    """Smoothing runs along the list of patches: along rows, and on into the next row or image."""
    from scipy.ndimage import gaussian_filter1d

    return kmeans(gaussian_filter1d(points, SIGMA, axis=0), clusters, seed)


def arg_max(points: np.ndarray, clusters: int, seed: int) -> np.ndarray:
    """Each patch's largest coordinate. Unless each is scaled to 0..1 first, an arbitrary offset decides."""
    return ((points - points.min(0)) / np.ptp(points, axis=0).clip(1e-12)).argmax(1)


class Segmenter(NamedTuple):
    reduce: Callable[[Queue, int], np.ndarray]
    cluster: Callable[[np.ndarray, int, int], np.ndarray]

    @property
    def reads_earlier_images(self) -> bool:
        return self.reduce is pca

    def points(self, sample: Sample, queue: Queue) -> np.ndarray:
        return sample.once((self.reduce, queue.images), lambda: self.reduce(queue, _seed(sample)))

    def __call__(self, sample: Sample, queue: Queue, clusters: int) -> np.ndarray:
        """The segment of each patch of `sample`, the newest image in the queue: [rows, columns]."""
        points = self.points(sample, queue)
        labels = sample.once(
            (self, queue.images, clusters), lambda: self.cluster(points, clusters, _seed(sample))
        )
        return labels[-len(queue.tokens[-1]) :].reshape(sample.backbone.vision.grid)


SEGMENTERS = {
    "pca-kmeans": Segmenter(pca, smoothed_kmeans),
    "tsne-kmeans": Segmenter(tsne, kmeans),
    "umap-kmeans": Segmenter(umap, kmeans),
    "kmeans": Segmenter(full_tokens, kmeans),
    "pca": Segmenter(pca, arg_max),
    "tsne": Segmenter(tsne, arg_max),
    "umap": Segmenter(umap, arg_max),
}


def _seed(sample: Sample) -> int:
    """Like the authors, one seed for every image. scikit-learn takes 32 bits."""
    return sample.run_seed % 2**32


@cache
def _thread_pools() -> ThreadpoolController:
    """Finding the loaded libraries takes longer than K-means."""
    return ThreadpoolController().select(user_api="openmp")
