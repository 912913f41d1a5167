"""The numbers behind TTL's chapters on embeddings and small objects."""

import json

import numpy as np
import pandas as pd
import pytest
from conftest import make_photo
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from test_report import made

import ttlkit
from bookkit import examples, features, shrinking, ttl_claims
from bookkit.verdicts import Evidence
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


def offsets_table(source, **vectors):
    parts = (
        pd.DataFrame({"dataset": "dtd", "method": method, "offset": features.offsets(each, source)})
        for method, each in vectors.items()
    )
    return pd.concat(parts).reset_index(names="image")


def test_alignment_is_the_change_in_distance_and_its_interval_is_the_bootstraps():
    before, source = cloud(0, 200)[0], np.full(5, -1.0)
    after = 0.8 * before + cloud(1, 200)[0] / 10

    def closer(rows):
        old, new = (np.linalg.norm(each[rows].mean(axis=0) - source) for each in (before, after))
        return 100 * (old - new)

    gain = features.closer(offsets_table(source, clip=before, ttl=after))
    expected = stats.bootstrap([np.arange(200)], closer, n_resamples=2000, random_state=0).confidence_interval
    assert (gain.value, gain.n, gain.seen) == (approx(closer(np.arange(200))), 200, "ahead")
    assert gain.high - gain.low == approx(expected.high - expected.low, rel=0.1)


def test_without_a_table_the_claims_on_embeddings_were_not_run(tmp_path, monkeypatch):
    monkeypatch.setattr(features, "STORED", tmp_path / "absent.csv")
    evidence = Evidence(made("clip", [1]))
    assert ttl_claims.alignment(evidence)[1] == ttl_claims.separation(evidence)[1] == "not run"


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
    assert set(table.dataset) == {"imagenet-a"} and features.separation(table).n == 8
    assert table.tsne_x.notna().sum() == 16 and table.umap_x.isna().all()
    with pytest.raises(InputError, match="need TTL's records of imagenet and of another"):
        features.measure(shifted, views, backbone)

    shown = examples.example("quick", shifted)
    texts = [text.get_text() for text in examples.plot_answers(shown, ["clip", "mta"]).axes[1].texts]
    assert texts[0].endswith(f"{shown.answers.confidence['clip']:.0%}") and texts[1] == "not run"


def test_the_extra_gain_is_a_difference_of_paired_gains():
    records = pd.concat(
        [
            made("clip", [1, 1, 1, 0, 0, 0], dataset="imagenet"),
            made("ttl", [1, 1, 0, 0, 1], dataset="imagenet"),
            made("clip", [0, 0, 0, 0, 1], dataset="imagenet-small"),
            made("ttl", [1, 1, 1, 0, -1], dataset="imagenet-small"),
        ]
    )
    extra = shrinking.extra_gain(records, "ttl")
    assert (extra.value, extra.n) == approx((75 - -25, 4)) and extra.low < extra.value < extra.high
    assert shrinking.change(records, "clip").value == approx(20 - 60)
    assert shrinking.twins(records).groupby("method").size().to_dict() == {"clip": 10, "ttl": 8}
    assert not shrinking.extra_gain(records, "mta") and shrinking.twins(records[:11]).empty


def test_views_are_ranked_by_entropy():
    details = [{"view_predictions": [1, 0, 1], "view_entropies": h} for h in ([2, 0, 1], [0, 2, 1])]
    records = made("ttl", [1, 1], dataset="flowers102", details=list(map(json.dumps, details)))
    assert ttl_claims.ranked_views(records).to_numpy().tolist() == [[False, True, True], [True, True, False]]
    assert "wrong on 50.0%" in ttl_claims.sure_views(Evidence(records))[0]
    assert ttl_claims.sure_views(Evidence(records[1:]))[1] == "not reproduced"


def test_a_gain_in_confidence_ignores_accuracy():
    records = pd.concat([made("clip", [1, 1], confidence=0.5), made("ttl", [0, 0], confidence=[0.6, 0.8])])
    gain = Evidence(records).gain("ttl", metric="confidence")
    assert (gain.value, gain.score) == approx((20, 70))


def test_the_books_runs_never_mix_seeds():
    for seed in (0, 1):
        found = ttlkit.evaluate("ttl", "eurosat", seed=seed, scale="published")
        book = ttlkit.published().query("dataset == 'eurosat' and method == 'ttl' and seed == @seed")
        assert sorted(zip(found.seed, found.image)) == sorted(zip(book.seed, book.image))
