import sys
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from conftest import make_photo
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial import distance
from threadpoolctl import ThreadpoolController
from torch.testing import assert_close
from torchvision.transforms.functional import gaussian_blur

from ttlkit.baselines.detectors import GDINOSAM, TrueMask
from ttlkit.methods.ttr import TTR
from ttlkit.sample import Batch, Sample
from ttlkit.segmentation import masks
from ttlkit.segmentation.fills import masked
from ttlkit.segmentation.pca import components
from ttlkit.segmentation.queue import Queue
from ttlkit.segmentation.segmenters import SEGMENTERS, largest_coordinate, umap
from ttlkit.support.errors import InputError


def tokens_of(seed):
    """Like CLIP's: a large common part, and a spectrum that falls slowly."""
    values = np.random.default_rng(seed).normal(size=(49, 64)) / np.arange(1, 65) ** 0.5 + 1
    return torch.tensor(values, dtype=torch.float32)


def queue_of(seeds, length):
    queue = Queue()
    for seed in seeds:
        queue = queue.joined(seed, tokens_of(seed), length)
    return queue


@given(st.lists(st.integers(0, 99), min_size=1, max_size=12), st.integers(1, 5))
def test_images_that_left_the_queue_leave_no_trace(seeds, length):
    long, short = queue_of(seeds, length), queue_of(seeds[-length:], length)
    assert long.images == tuple(seeds[-length:])
    assert torch.equal(long.total, short.total) and torch.equal(components([long]), components([short]))


@pytest.mark.parametrize("centred", [False, True])
def test_components_are_scikit_learns_with_their_signs(centred):
    from sklearn.decomposition import PCA, TruncatedSVD

    model = PCA(3, svd_solver="full") if centred else TruncatedSVD(3, algorithm="arpack", random_state=0)
    queues = [queue_of(range(9), 6), queue_of(range(3), 6)]
    for queue, found in zip(queues, components(queues, centred)):
        np.testing.assert_allclose(found.T, model.fit(torch.cat(queue.tokens)).components_, atol=1e-3)


@pytest.mark.parametrize("name", [name for name in SEGMENTERS if "umap" not in name])
def test_segmenters_keep_like_patches_together(backbone, name, monkeypatch):
    monkeypatch.setattr(backbone.vision, "grid", (12, 12))
    truth = np.repeat([0, 1, 2], [36, 48, 60])
    noise = np.random.default_rng(0).normal(0, 0.01, (144, 24))
    queue = Queue().joined(0, torch.tensor(np.eye(24)[truth] + noise, dtype=torch.float32), 1)
    labels = SEGMENTERS[name](Batch([Sample(make_photo(0), backbone)]), [queue], 3, 0.72)[0]
    assert labels.shape == (12, 12) and len(np.unique(labels)) > 1
    if name != "tsne":  # its axes are arbitrary, so an arg-max may cut through a cluster
        assert len(set(zip(truth, labels.ravel()))) == len(np.unique(labels)) == 3


@pytest.mark.parametrize("version", ["0.5", "0.6"])
def test_umap_gets_one_image_the_seed_and_the_older_layout(backbone, monkeypatch, version):
    """The real library takes most of a minute to compile."""
    model = Mock()
    model.fit_transform.return_value = np.eye(3)[np.arange(16) % 3]

    def older(n_components, random_state, n_jobs):
        assert (n_components, random_state, n_jobs) == (3, 7, 1)
        return model

    def newer(n_components, random_state, n_jobs, compatibility_layout=None):
        assert compatibility_layout is True
        return older(n_components, random_state, n_jobs)

    monkeypatch.setitem(sys.modules, "umap", Mock(UMAP=older if version == "0.5" else newer))
    queue, sample = Queue().joined(0, tokens_of(0)[:16], 1), Sample(make_photo(0), backbone, seed=7)
    assert (SEGMENTERS["umap"](Batch([sample]), [queue], 3, 0.72).ravel() == np.arange(16) % 3).all()
    assert np.bincount(SEGMENTERS["umap-kmeans"](Batch([sample]), [queue], 3, 0.72).ravel()).max() == 6
    model.fit_transform.assert_called_once()


def test_umap_leaves_pytorchs_threads_alone(monkeypatch):
    def as_numba_does(**_):
        ThreadpoolController().limit(limits=before + 1, user_api="openmp")
        return Mock()

    before = torch.get_num_threads()
    monkeypatch.setitem(sys.modules, "umap", Mock(UMAP=as_numba_does))
    umap(tokens_of(0).numpy(), 0)
    assert torch.get_num_threads() == before


def test_the_largest_coordinate_ignores_offsets_scales_and_unused_places():
    points = torch.tensor(np.vstack([[1e3, -1e3, 0], np.eye(3) * [1, 20, 0.1] + [50, 0, -3]]))
    assert largest_coordinate(points.T[None], torch.tensor([3]))[0, 1:].tolist() == [0, 1, 2]


@given(arrays(bool, (4, 4)), arrays(bool, (6, 6)))
def test_dice_is_scipys_at_a_common_resolution(a, b):
    assert (masks.unpack(masks.pack(a)) == a).all()
    big = [np.kron(mask, np.ones((n, n), bool)).ravel() for mask, n in ((a, 3), (b, 2))]
    assert masks.dice(a, b) == pytest.approx(1 - distance.dice(*big) if a.any() or b.any() else 1)


@given(arrays(bool, (7, 7)))
def test_the_centre_mask_has_the_same_area_and_no_gap(mask):
    disc, radii = masks.central(mask), np.hypot(*np.mgrid[-3:4, -3:4])
    assert disc.sum() == mask.sum() and radii[disc].max(initial=0) <= radii[~disc].min(initial=9)


def test_fills(backbone):
    sample = Sample(make_photo(0), backbone)
    pixels, keep = sample.views(1), np.array([[True, False], [True, False]])

    def outside(fill):
        result = masked(sample, keep, fill)
        assert torch.equal(result[..., :16], pixels[..., :16])
        return (result * backbone.std + backbone.mean)[0, :, :, 16:]

    for fill, colour in ("zero", backbone.mean), ("black", 0.0), ("white", 1.0):
        assert_close(outside(fill), torch.zeros(3, 32, 16) + colour)
    blurred = sample.crops(1)[0].permute(2, 0, 1) / 255
    for _ in range(3):
        blurred = gaussian_blur(blurred, 51, 30.0)
    assert_close(outside("blur"), blurred[..., 16:], atol=1e-4, rtol=0)
    assert torch.equal(outside("noise"), outside("noise"))
    assert outside("noise").std() == pytest.approx(12**-0.5, abs=0.02)


@pytest.mark.parametrize("kind", [TTR, GDINOSAM, TrueMask])
def test_an_unknown_fill_is_refused_at_once(kind):
    with pytest.raises(InputError, match="fill must be one of zero, black"):
        kind(fill="grey")
