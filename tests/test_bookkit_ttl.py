"""The numbers behind TTL's chapters on views and embeddings."""

import json

import numpy as np
import pandas as pd
import pytest
from conftest import make_photo
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from test_report import made

import ttlkit
from bookkit import features
from bookkit.ttl import PHOTOS, TILES, gains_by_kind, views_of
from ttlkit.support.errors import InputError


def cloud(seed, count=20):
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 8, count)
    return rng.normal(size=(count, 5)) + labels[:, None] / 2, labels


@given(st.integers(0, 999))
def test_separation_is_a_nearest_mean_classifier_fitted_without_the_image(seed):
    vectors, labels = cloud(seed)
    expected = []
    for i, label in enumerate(labels):
        means = pd.DataFrame(vectors).drop(i).groupby(np.delete(labels, i)).mean()
        nearest = ((means - vectors[i]) ** 2).sum(axis=1).idxmin()
        expected.append(nearest == label if label in means.index else np.nan)
    np.testing.assert_array_equal(features.separated(vectors, labels), expected)


@given(st.integers(0, 999))
def test_the_offsets_average_to_the_distance_between_the_means(seed):
    vectors, source = cloud(seed)[0], np.full(5, -1.0)
    assert features.offsets(vectors, source).mean() == approx(np.linalg.norm(vectors.mean(axis=0) - source))


def test_measured_embeddings_are_those_that_the_methods_classify(tmp_path, monkeypatch, backbone):
    for start, folder in enumerate(["imagenet/val", "imagenet-a"]):
        for number in range(8):
            path = tmp_path / folder / ("n01498041", "n01531178")[number % 2] / f"{number}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            make_photo(10 * start + number).save(path)
    monkeypatch.setenv("TTLKIT_DATA", str(tmp_path))
    monkeypatch.setattr(features, "find_spec", lambda name: None)  # UMAP takes half a minute to compile
    views = tmp_path / "views"
    records = ttlkit.evaluate(["clip", "ttl"], ["imagenet", "imagenet-a"], backbone=backbone, cache=views)
    shifted = records[records.dataset == "imagenet-a"]
    found = features.embeddings(shifted[shifted.method == "ttl"], views, backbone)
    text = backbone.encode_text(ttlkit.data.describe("imagenet-a").prompts).numpy()
    for method in ("clip", "ttl"):
        probabilities = np.exp(float(backbone.scale) * found[method] @ text.T)
        confidence = probabilities.max(axis=1) / probabilities.sum(axis=1)
        assert confidence == approx(shifted.confidence[shifted.method == method].to_numpy(), rel=0.01)
    assert np.abs(found["ttl"] - found["clip"]).max() > 0.01

    table = features.measure(records, views, backbone)
    assert set(table.dataset) == {"imagenet-a"} and table.separated.notna().sum() == 3 * 8
    assert table.tsne_x.notna().sum() == 16 and table.umap_x.isna().all()
    with pytest.raises(InputError, match="need TTL's records of imagenet and of another"):
        features.measure(shifted, views, backbone)


def test_photo_datasets_count_equally_and_tiles_stand_apart():
    scores = {"imagenet": ([0, 0, 1, 1], [1, 0, 1, 1]), "dtd": ([0, 0], [1, 1]), "eurosat": ([1, 1], [1, 0])}
    records = pd.concat(
        made(method, right, dataset=dataset)
        for dataset, pair in scores.items()
        for method, right in zip(["clip", "ttl"], pair)
    )
    assert gains_by_kind(records).gain.to_dict() == approx({(PHOTOS, "ttl"): 62.5, (TILES, "ttl"): -50})


def test_views_are_listed_for_the_images_whose_records_describe_them():
    details = [{"view_predictions": [1, 0], "view_entropies": [2, 0.5]}, {}]
    views = views_of(made("ttl", [1, 1], details=list(map(json.dumps, details))))
    assert views[["view", "answer", "entropy", "right"]].to_numpy().tolist() == [
        [0, 1, 2, True],
        [1, 0, 0.5, False],
    ]


def test_the_books_runs_never_mix_seeds():
    for seed in (0, 1):
        found = ttlkit.evaluate("ttl", "eurosat", seed=seed, scale="published")
        book = ttlkit.published().query("dataset == 'eurosat' and method == 'ttl' and seed == @seed")
        assert sorted(zip(found.seed, found.image)) == sorted(zip(book.seed, book.image))
