"""TDA, TransCLIP and StatA against their equations, written out one image and one class at a time."""

import io
import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from clustered_embeddings import clustered
from hypothesis import given
from hypothesis import strategies as st

from ttlkit import data
from ttlkit.baselines.stata import StatA
from ttlkit.baselines.tda import TDA
from ttlkit.baselines.transclip import TransCLIP
from ttlkit.evaluation.specs import parse_method, with_defaults
from ttlkit.methods import neighbours
from ttlkit.support.errors import InputError


def unit(v):
    return v / np.linalg.norm(v, axis=-1, keepdims=True)


def softmax(s):
    e = np.exp(s - s.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def plain_tda(f, t, a, b):
    sure, doubtful, answers = [[] for _ in t], [[] for _ in t], []
    for x in f:
        s = 100 * t @ x
        y, c = softmax(s), s.argmax()
        h = -(y * np.log(y)).sum()
        sure[c] = sorted([*sure[c], (h, x)], key=lambda entry: entry[0])[:3]
        if 0.2 < h / math.log2(len(t)) < 0.5:
            doubtful[c] = sorted([*doubtful[c], (h, x, y)], key=lambda entry: entry[0])[:2]
        for k in range(len(t)):
            s[k] += a * sum(math.exp(-b * (1 - x @ other)) for _, other in sure[k])
            for _, other, p in doubtful[k]:
                s -= 0.117 * math.exp(-(1 - x @ other)) * ((p > 0.03) & (p < 1))
        answers.append(s)
    assert any(doubtful)
    return np.array(answers)


def plain_assign(f, y, z, likelihood):
    w = np.zeros((len(f), len(f)))
    for i in range(len(f)):
        for j in [j for j in np.argsort(-f @ f[i]) if j != i][:3]:
            w[i, j] = f[i] @ f[j]
    for _ in range(5):
        z = softmax(np.log(y) + likelihood / 50 + (w + w.T) @ z / 6)
    return z


def plain_transclip(f, t):
    z = y = softmax(100 * f @ t.T)
    mu = unit(np.array([sum(p[i] * f[i] for i in np.argsort(-p)[:8]) for p in y.T]))
    v = 1 / f.shape[1]
    for _ in range(11):
        z = plain_assign(f, y, z, -((f[:, None] - mu) ** 2 / v).sum(2) / 2)
        mu = unit(z.T @ f)
        v = (z[..., None] * (f[:, None] - mu) ** 2).sum((0, 1)) / len(f)
    return z


def plain_stata(f, t):
    z = y = softmax(100 * f @ t.T)
    anchor = (y[..., None] * (f[:, None] - t) ** 2).sum((0, 1)) / len(f)
    mu, v = t.copy(), np.tile(anchor, (len(t), 1))
    for _ in range(11):
        z = plain_assign(f, y, z, -((f[:, None] - mu) ** 2 / v + np.log(v)).sum(2) / 2)
        for k in range(len(t)):
            n = (z.argmax(1) == k).sum()
            beta = n / (n + 1)
            mu[k] = unit(beta * unit(z[:, k] @ f) + (1 - beta) * t[k])
            fitted = z[:, k] @ (f - mu[k]) ** 2 / z[:, k].sum()
            v[k] = beta * fitted + (1 - beta) * (anchor + (t[k] - mu[k]) ** 2)
    return z


def as_arrays(features, task):
    return features.double().numpy(), task.text.double().numpy()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("method, plain", [(TransCLIP(), plain_transclip), (StatA(), plain_stata)])
def test_whole_set_methods_follow_their_equations(method, plain, seed):
    features, _, task = clustered([20, 12, 5, 1, 0], seed)
    expected = plain(*as_arrays(features, task))
    np.testing.assert_allclose(method.label(features, task).softmax(1), expected, atol=2e-3)
    assert np.abs(expected - task.logits(features).softmax(1).numpy()).max() > 0.1


@pytest.mark.parametrize("classes", [4, 40])
@pytest.mark.parametrize("method, a, b", [(TDA(), 2, 5), (TDA(alpha=4, beta=8), 4, 8)])
def test_tda_follows_its_equations_across_a_saved_state(method, a, b, classes):
    features, _, task = clustered([120 // classes] * classes)
    state, answers = {}, []
    for part in features.split(50):
        answers.append(method.advance(SimpleNamespace(embeddings=part.clone), task, state))
        torch.save(state, saved := io.BytesIO())
        state = torch.load(io.BytesIO(saved.getvalue()), weights_only=True)
    np.testing.assert_allclose(torch.cat(answers), plain_tda(*as_arrays(features, task), a, b), atol=1e-3)


@pytest.mark.parametrize("method", [TransCLIP(), StatA()])
@pytest.mark.parametrize("copies", [1, 2, 9])
def test_one_image_and_its_copies_get_finite_scores(method, copies):
    features, _, task = clustered([1, 0, 0])
    assert method.label(features.repeat(copies, 1), task).isfinite().all()


@given(st.integers(1, 30), st.integers(1, 6), st.integers(1, 200))
def test_neighbours_do_not_depend_on_how_many_pairs_are_held(images, count, pairs):
    features, *_ = clustered([images, 0])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(neighbours, "_PAIRS_AT_ONCE", pairs)
        cosines, rows = neighbours.nearest(features, count)
    table = (features @ features.T).numpy()
    for i in range(images):
        expected = sorted(np.delete(table[i], i), reverse=True)[:count]
        np.testing.assert_allclose(cosines[i], expected, atol=1e-6)
        np.testing.assert_allclose(table[i, rows[i].tolist()], expected, atol=1e-6)


def test_too_many_images_are_refused_before_any_work():
    StatA().check_count(1_000_000)
    with pytest.raises(InputError, match="over its limit of 1,000,000"):
        StatA().check_count(1_000_001)


@pytest.mark.parametrize("name", ["tda", "transclip", "stata"])
def test_the_authors_prompt_comes_from_the_manifest_only_when_asked_for(name, task):
    settings = data.describe("eurosat").settings[name]
    authors = with_defaults(parse_method(f"{name}:prompts=authors"), settings)
    prompts = [f"a centered satellite photo of {phrase}." for phrase in task.classes.phrases]
    torch.testing.assert_close(authors.text(task), task.backbone.encode_text(prompts))
    assert torch.equal(with_defaults(parse_method(name), settings).text(task), task.text)
    with pytest.raises(InputError, match="set authors_template"):
        parse_method(f"{name}:prompts=authors").check(task)


def test_the_seven_templates_are_openais(task):
    from open_clip import SIMPLE_IMAGENET_TEMPLATES

    mean = task.backbone.encode_text([template("dog") for template in SIMPLE_IMAGENET_TEMPLATES]).mean(0)
    torch.testing.assert_close(StatA(prompts="seven").text(task)[1], mean / mean.norm())
