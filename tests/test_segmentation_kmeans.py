import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d
from sklearn.cluster import KMeans

from ttlkit.segmentation.kmeans import _settle, kmeans, nearest
from ttlkit.segmentation.segmenters import smooth


def stacked(sets):
    """Sets of points as one tensor. The unused places hold a value that would show if it were used."""
    longest = max(map(len, sets))
    padded = [np.pad(points, ((longest - len(points), 0), (0, 0)), constant_values=99) for points in sets]
    return torch.tensor(np.stack(padded)).float().mT, torch.tensor([len(points) for points in sets])


@given(st.integers(0, 2**32 - 1), st.integers(2, 16), st.sampled_from([3, 24]))
def test_sets_of_any_sizes_get_scikit_learns_clusters(seed, clusters, dimensions):
    rng = np.random.default_rng(seed)
    sets = [rng.normal(5, 1, (size, dimensions)) for size in rng.integers(49, 400, 4)]
    points, counts = stacked(sets)
    for own, labels in zip(sets, nearest(points, kmeans(points, counts, clusters, seed))):
        expected = KMeans(clusters, n_init=1, random_state=seed).fit_predict(own)
        assert labels[-len(own) :].tolist() == expected.tolist()


def test_an_empty_cluster_takes_the_furthest_point_as_in_scikit_learn():
    points = np.random.default_rng(0).normal(size=(60, 3))
    start = np.vstack([points[:2], [50, 50, 50]])
    expected = KMeans(3, init=start, n_init=1, tol=0).fit(points).cluster_centers_
    found = _settle(
        stacked([points])[0], torch.ones(1, 1, 60), torch.tensor(start)[None].float(), torch.zeros(1)
    )
    np.testing.assert_allclose(found[0], expected, atol=1e-5)


def test_equal_points_make_one_cluster():
    points, counts = stacked([np.ones((9, 3)), np.ones((4, 3))])
    assert not nearest(points, kmeans(points, counts, 3, 0))[:, -4:].any()


@pytest.mark.parametrize("sigma", [0.1, 0.72, 0.85, 5])
def test_smoothing_is_scipys(sigma):
    sets = [np.random.default_rng(size).normal(size=(size, 3)) for size in (1, 16, 48)]
    for own, found in zip(sets, smooth(*stacked(sets), sigma)):
        np.testing.assert_allclose(found.T[-len(own) :], gaussian_filter1d(own, sigma, axis=0), atol=1e-5)
