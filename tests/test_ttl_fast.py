import json
from unittest import mock

import numpy as np
import pytest
import torch
from conftest import make_photo
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from torch.testing import assert_close

import ttlkit
from ttlkit.methods.clip import CLIP
from ttlkit.methods.ttl import TTL
from ttlkit.methods.ttl_fast import TTLFast

SEEDS = range(10)


def plain(method, make_batch, seed, task):
    """The rule on one image, from whole runs of CLIP and of TTL."""
    (logits,) = CLIP().scores(make_batch(seed), task)
    if logits.softmax(0).max() >= method.sure:
        return logits, 1
    for n in method.checks:
        result = TTL(views=n).adapt(make_batch(seed)[0], task)
        if n == method.checks[-1] or lead(result.view_logits.numpy(), method.checks[-1]) >= method.clear:
            return result.logits, n


def lead(view_logits, budget):
    p = special.softmax(view_logits.astype(float), axis=1)
    votes = np.exp(-stats.entropy(p, axis=1))[:, None] * p
    second, first = votes.sum(0).argsort()[-2:]
    return stats.ttest_rel(votes[:, first], votes[:, second]).statistic / np.sqrt(1 - len(p) / budget)


def test_a_batch_gets_what_the_rule_gives_each_image_alone(make_batch, task):
    sure = CLIP().scores(make_batch(*SEEDS), task).softmax(1).amax(1).sort().values[-3:-1].mean()
    method = TTLFast(float(sure), (3, 6, 12), clear=3)
    logits, details = method.scores(make_batch(*SEEDS), task)
    expected, views = zip(*(plain(method, make_batch, seed, task) for seed in SEEDS))
    assert [each["views"] for each in details] == list(views)
    assert {1, 3, 12} <= set(views)
    assert_close(logits, torch.stack(expected), atol=2e-3, rtol=0)


@given(st.integers(0, 1000), st.integers(2, 9), st.floats(0.1, 4))
def test_the_lead_is_a_paired_t_statistic(seed, views, clear):
    logits = np.random.default_rng(seed).normal(0, 2, (views, 5))
    settled = TTLFast(checks=(views, 10), clear=clear).settled(torch.tensor(logits)[None].float())
    assert bool(settled) == (lead(logits, 10) >= clear)


@pytest.mark.parametrize("sure", [0, 1])
def test_no_view_is_encoded_twice_or_in_vain_and_passes_span_images(make_batch, task, sure):
    vision = task.backbone.vision
    with mock.patch.object(vision, "embed", wraps=vision.embed) as embed:
        _, details = TTLFast(sure, (3, 5), clear=3).scores(make_batch(0, 1, 2, 3), task)
    sizes = [len(call.args[0]) for call in embed.call_args_list]
    assert sum(sizes) == sum(each["views"] for each in details)
    assert sizes[:2] == ([4, 8] if sure else [4])


def test_it_leaves_clips_shared_embedding_alone(make_batch, task):
    batch = make_batch(0, 1)
    TTLFast(1, (4,)).scores(batch, task)
    assert_close(CLIP().scores(batch, task), CLIP().scores(make_batch(0, 1), task))


def test_run_counts_the_views_and_skips_development_images(backbone, benchmark_folder, tmp_path):
    rows = ttlkit.evaluate(
        "ttl-fast:sure=1:checks=2+4", benchmark_folder, backbone=backbone, out=tmp_path / "r"
    )
    assert len(rows) == 9 and {json.loads(details)["views"] for details in rows.details} <= {2, 4}


@pytest.mark.parametrize(
    "setting", ["sure=2", "sure=nan", "clear=-1", "checks=1", "checks=8+8", "checks=2000"]
)
def test_a_bad_setting_is_named(backbone, setting):
    with pytest.raises(ttlkit.InputError, match=setting.partition("=")[0]):
        ttlkit.Classifier(["cat", "dog"], f"ttl-fast:{setting}", backbone=backbone).predict(make_photo(0))
