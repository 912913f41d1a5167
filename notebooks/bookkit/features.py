"""What TTL's Figures 1b and 7 show of image embeddings, as a few numbers for each image.

The embeddings themselves are too large to ship, so `results/ttl-features.csv` holds these numbers.
"""

import base64
import json
import warnings
from importlib.util import find_spec
from math import nan
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ttlkit import data
from ttlkit.inputs.images import open_image
from ttlkit.support.errors import InputError
from ttlkit.support.locations import bundled

if TYPE_CHECKING:
    from ttlkit.backbone.shared import BackboneSpec

Vectors = NDArray[np.float64]  # [images, dimensions]

STORED = bundled("results") / "ttl-features.csv"
SOURCE = "imagenet"  # stands in for CLIP's training data
METHODS = ("clip", "view-mean", "ttl")  # TPT tunes only the text, so its image embeddings are CLIP's
MAPS = ("tsne", "umap")
MAPPED_CLASSES = 10  # the commonest; more cannot be told apart by colour
_FEWEST_MAPPED = 8
_COLUMNS = "dataset image method label ttl_answer offset separated tsne_x tsne_y umap_x umap_y".split()


def stored() -> pd.DataFrame:
    """The book's table; empty if there is none."""
    return pd.read_csv(STORED, encoding="utf-8") if STORED.exists() else pd.DataFrame(columns=_COLUMNS)


def measure(records: pd.DataFrame, cache: str | Path, backbone: "BackboneSpec | None" = None) -> pd.DataFrame:
    """A row for each of `METHODS` and each image of TTL's records, other than the source's.

    It needs the images. `cache` is that of the run, without which every view is encoded again.
    """
    rows = records[(records.method == "ttl") & (records.prediction >= 0)]
    if SOURCE not in set(rows.dataset) or rows.dataset.nunique() < 2:
        raise InputError(f"These figures need TTL's records of {SOURCE} and of another dataset; run both.")
    parts = {str(name): part for name, part in rows.groupby(rows.dataset.astype(str))}
    source = embeddings(parts.pop(SOURCE), Path(cache), backbone)["clip"].mean(axis=0)
    tables = []
    for dataset, part in parts.items():
        labels = part.label.to_numpy()
        for method, vectors in embeddings(part, Path(cache), backbone).items():
            found = {"dataset": dataset, "image": part.image, "method": method, "label": labels}
            found["ttl_answer"] = part.prediction
            found |= {"offset": offsets(vectors, source), "separated": separated(vectors, labels)}
            tables.append(pd.DataFrame(found | ({} if method == "view-mean" else maps(vectors, labels))))
    return pd.concat(tables, ignore_index=True).reindex(columns=_COLUMNS)


def embeddings(ttl: pd.DataFrame, cache: Path, backbone: "BackboneSpec | None" = None) -> dict[str, Vectors]:
    """Unit embeddings under each of `METHODS`, for TTL's records of one dataset."""
    from sklearn.preprocessing import normalize

    from ttlkit.backbone.shared import get_backbone
    from ttlkit.sample import Sample

    paths = {example.id: example.path for example in data.load(ttl.dataset.iloc[0]).examples}
    if absent := set(ttl.image) - set(paths):
        raise InputError(f"{min(absent)} has a record but is not in the data folder; run TTL on this copy.")
    # At the records' own precision, or rounding would pass for an effect of TTL's step.
    model = get_backbone(backbone or ttl.backbone.iloc[0], precision=ttl.precision.mode().iloc[0])
    found = []
    for image, seed, details in zip(ttl.image, ttl.seed, map(json.loads, ttl.details)):
        sample = Sample(open_image(paths[image]), model, seed, cache)
        views = sample.embeddings(len(details["view_entropies"])).cpu().numpy()
        found.append(
            [views[0], views.mean(axis=0), np.frombuffer(base64.b64decode(details["embedding"]), "<f2")]
        )
    return dict(zip(METHODS, map(normalize, np.array(found, float).swapaxes(0, 1))))


def offsets(vectors: Vectors, source: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each image's part in the distance from the source's mean to theirs, which is the parts' mean."""
    gap = vectors.mean(axis=0) - source
    return (vectors - source) @ gap / np.linalg.norm(gap)


def separated(vectors: Vectors, labels: NDArray[np.integer]) -> NDArray[np.float64]:
    """1 if the nearest class mean, without the image itself, is its own class's; NaN if it is alone."""
    from scipy.spatial.distance import cdist

    _, own, counts = np.unique(labels, return_inverse=True, return_counts=True)
    distances = cdist(vectors, [vectors[own == each].mean(axis=0) for each in range(len(counts))])
    # Leaving an image out of a mean of n moves that mean n / (n - 1) times as far from it.
    distances[np.arange(len(own)), own] *= counts[own] / np.maximum(counts[own] - 1, 1)
    return np.where(counts[own] > 1, distances.argmin(axis=1) == own, nan)


def maps(vectors: Vectors, labels: NDArray[np.integer]) -> dict[str, NDArray[np.float64]]:
    """Coordinates of the commonest classes' images, and NaN for the others. UMAP's need `ttlkit[umap]`."""
    from sklearn.manifold import TSNE

    shown = np.isin(labels, np.argsort(-np.bincount(labels), kind="stable")[:MAPPED_CLASSES])
    if (count := int(shown.sum())) < _FEWEST_MAPPED:
        return {}
    makers = {"tsne": TSNE(perplexity=min(30, (count - 1) / 3), metric="cosine", random_state=0)}
    if find_spec("umap"):
        from umap import UMAP

        makers["umap"] = UMAP(n_neighbors=min(15, count - 1), metric="cosine", random_state=0, n_jobs=1)
    columns: dict[str, NDArray[np.float64]] = {}
    for kind, maker in makers.items():
        places = np.full((len(labels), 2), nan)
        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # UMAP's calls of scikit-learn
            places[shown] = maker.fit_transform(vectors[shown])
        columns |= {f"{kind}_x": places[:, 0], f"{kind}_y": places[:, 1]}
    return columns
