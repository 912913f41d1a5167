"""`consensus` against its equations written out plainly, and on folders whose right answers are known."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from clustered_embeddings import clustered
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import fractional_matrix_power
from scipy.special import expit, softmax
from scipy.stats import entropy
from torch.testing import assert_close

from ttlkit.methods import consensus, consensus_space
from ttlkit.methods.consensus import Consensus
from ttlkit.support.errors import InputError

SIZES = st.lists(st.integers(0, 12), min_size=2, max_size=6).filter(sum)


def unit(v):
    return v / np.linalg.norm(v, axis=-1, keepdims=True)


def plain_consensus(f, t, c):
    """One photo at a time, each class summed afresh without that photo."""
    (n, d), classes = f.shape, len(t)
    y = softmax(100 * f @ t.T, 1)
    classmates = sum(y[i] @ y[j] for i in range(n) for j in range(n) if i != j) / n
    trust = 1 / (1 + (c.classmates / classmates) ** 4)
    centred = f @ (t - t.mean(0)).T
    variety = centred.var(0).sum() / (centred**2).mean(0).sum()
    coverage = (np.exp(entropy(y.mean(0))) - 1) / (classes - 1) * variety**0.5
    full = expit((coverage - c.coverage) / c.coverage_width) * classes / (classes + c.short_list)
    few = (1 - full) * classmates / (classmates + 1)

    covariance = np.cov(f.T)
    shrunk = covariance * d / np.trace(covariance) + (0.2 + 0.6 * d / n) * np.eye(d)
    x = unit((f - f.mean(0)) @ fractional_matrix_power(shrunk, -0.25).real)
    prompts = unit((t - t.mean(0)) @ fractional_matrix_power(shrunk, -0.75).real)
    near = [np.argsort(-x @ x[i])[1 : c.neighbours + 1] for i in range(n)]
    mutual = [[j for j in near[i] if i in near[j]] for i in range(n)]

    softening = np.interp(full, [0, 1], [c.prompts, c.full_prompts]) ** trust
    start = softening * 100 * f @ t.T + trust * full * c.contrast * x @ prompts.T
    logits, crowding = start.copy(), 0
    for _ in range(c.rounds):
        z = softmax(logits, 1)
        votes = np.where(z >= np.sort(z, 1)[:, [-3]], z, 0)
        crowding = (crowding + np.log(z.mean(0) * classes + 0.01)) / 2
        for i in range(n):
            others = np.arange(n) != i
            sums = z[others].T @ x[others]
            likeness = sums @ x[i] / np.sqrt((sums**2).sum(1) + 0.1)
            agreement = votes[mutual[i]].sum(0) / (len(mutual[i]) + 1)
            presence = -np.log1p(5 * classmates / (z[others].sum(0) + 0.4))
            evidence = full * (c.likeness * likeness - c.damping * crowding) + c.agreement * agreement
            logits[i] = start[i] + trust * evidence + few * c.favour * presence
    z = softmax(logits, 1)
    backing = ((z * y).sum(0) + 1e-3) / (z.sum(0) + 1e-3)
    return softmax(logits * (c.sharpness * backing[z.argmax(1), None] ** c.doubt) ** trust, 1)


def accuracies(sizes):
    """Of the prompts alone and of consensus, in percent, with prompts about as biased as CLIP's."""
    scores = []
    for seed in range(12):
        features, labels, task = clustered(sizes, seed, bias=0.4)
        both = task.logits(features), Consensus().label(features, task)
        scores.append([100 * (logits.argmax(1) == labels).float().mean() for logits in both])
    return np.mean(scores, 0)


@pytest.mark.parametrize("sizes", [[15, 12, 9, 10, 14], [30, 6, 0, 0, 0, 0], [1, 2, 1, 0]])
def test_it_follows_its_equations(sizes):
    features, _, task = clustered(sizes)
    expected = plain_consensus(features.double().numpy(), task.text.double().numpy(), Consensus())
    np.testing.assert_allclose(Consensus().label(features, task).softmax(1), expected, atol=1e-3)


@pytest.mark.parametrize("sizes", [[30] * 10, [30] * 3 + [0] * 17, [80, 50, 30, 20, 10, 5, 3, 2]])
def test_photos_that_look_alike_correct_the_prompts(sizes):
    prompts, ours = accuracies(sizes)
    assert ours > prompts + 5


@pytest.mark.parametrize("sizes", [[40] + [0] * 19, [1] * 60, [1] * 5 + [0] * 30])
def test_it_does_no_harm_with_one_class_or_one_photo_a_class(sizes):
    prompts, ours = accuracies(sizes)
    assert ours > prompts - 2


def test_one_photo_gets_the_prompts_answer():
    features, _, task = clustered([1, 0, 0])
    assert_close(Consensus().label(features, task), task.logits(features))


@given(SIZES, st.integers(1, 12))
def test_copies_get_one_answer_and_the_order_does_not_matter(sizes, copies):
    features, _, task = clustered(sizes)
    repeated = features.repeat(copies, 1)
    order = torch.tensor(np.random.RandomState(0).permutation(len(repeated)))
    answers = Consensus().label(repeated, task).softmax(1)
    assert_close(answers, answers[: len(features)].repeat(copies, 1), atol=5e-3, rtol=0)
    assert_close(Consensus().label(repeated[order], task).softmax(1), answers[order], atol=5e-3, rtol=0)


@given(SIZES, st.integers(1, 40))
def test_working_in_parts_changes_nothing(sizes, at_once):
    features, _, task = clustered(sizes)
    whole = Consensus().label(features, task)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(consensus, "_CELLS_AT_ONCE", at_once)
        patch.setattr(consensus_space, "_ROWS_AT_ONCE", at_once)
        assert_close(Consensus().label(features, task), whole, atol=2e-3, rtol=0)


def test_the_settings_of_confidence_change_no_label():
    features, _, task = clustered([20] * 5, prompt_error=3)
    usual, other = (m.label(features, task) for m in (Consensus(), Consensus(sharpness=9, doubt=3)))
    assert torch.equal(usual.argmax(1), other.argmax(1)) and not torch.allclose(usual, other)


@pytest.mark.parametrize("setting", [{"rounds": -1}, {"neighbours": 0}, {"prompts": 0}, {"favour": np.nan}])
def test_bad_settings_are_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        Consensus(**setting)


def test_the_defaults_are_those_that_the_recorded_search_chose():
    chosen = pd.read_csv(Path(__file__).parents[1] / "results/consensus-search.csv").iloc[-1]
    defaults = asdict(Consensus())
    assert chosen[list(defaults)].to_dict() == defaults
