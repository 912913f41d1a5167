"""The methods that take no gradient: the mean over views, ZERO, MTA and CALIP."""

import random

import numpy as np
import pytest
import torch
from PIL import Image
from torch.nn import functional as F

from ttlkit.baselines.calip import CALIP
from ttlkit.baselines.mta import MTA
from ttlkit.baselines.parts.augmix import augmix
from ttlkit.baselines.tpt_augmix import mixed
from ttlkit.baselines.view_mean import ViewMean
from ttlkit.baselines.zero import Zero, vote
from ttlkit.evaluation.specs import parse_method
from ttlkit.methods.clip import CLIP, SEVEN_TEMPLATES
from ttlkit.sample import Batch, Sample
from ttlkit.support.errors import InputError


def plain_views(task, sample, n):
    model, prompts = task.backbone.model, task.backbone.tokenizer(list(task.classes.prompts))
    return model.encode_image(sample.views(n), normalize=True), model.encode_text(prompts, normalize=True)


@pytest.mark.parametrize("weighted", [False, True])
def test_view_mean_averages_probabilities(task, make_batch, weighted):
    batch = make_batch(1)
    views, text = plain_views(task, batch[0], 12)
    p = (20 * views @ text.T).softmax(-1)
    weights = (0.4 - torch.special.entr(p).sum(-1)).exp() if weighted else torch.ones(12)
    found = ViewMean(12, weighted).scores(batch, task)[0].softmax(-1)
    torch.testing.assert_close(found, weights @ p / weights.sum())


def views_voting(*choices):
    """Views that are less and less sure of these classes, in another order."""
    return (F.one_hot(torch.tensor(choices), 4) * torch.linspace(9, 2, len(choices))[:, None]).flip(0)


def test_zero_counts_the_surest_votes():
    assert vote(views_voting(1, 2, 2, 0, 0, 0), 0.5).tolist() == [0, 1, 2, 0]


def test_zero_breaks_a_tie_with_the_next_view_that_takes_a_side():
    assert vote(views_voting(1, 2, 0, 2, 1, 1), 1 / 3).tolist() == [0, 1, 1.5, 0]


def test_zero_breaks_a_tie_that_no_view_decides():
    logits = views_voting(1, 2, 0, 3)
    logits[1, 2] = 0.1  # the first view without a vote leans to class 2
    assert vote(logits, 0.5).argmax() == 2
    assert vote(views_voting(3, 1), 1).argmax() == 3


def test_zero_gives_the_share_of_19_votes(task, make_batch):
    batch = make_batch(1)
    views, text = plain_views(task, batch[0], 64)
    p = (20 * views @ text.T).softmax(-1)
    votes = p[torch.special.entr(p).sum(-1).argsort()[:19]].argmax(-1).bincount(minlength=4)
    torch.testing.assert_close(Zero().scores(batch, task)[0].softmax(-1), votes / 19)


def test_mta_follows_its_equations(task, make_batch):
    batch = make_batch(2)
    views, text = (x.double() for x in plain_views(task, batch[0], 21))
    p = (20 * views @ text.T).softmax(-1)
    h2 = torch.tensor([sum(sorted(float((a - b).norm() ** 2) for b in views)[1:7]) / 12 for a in views])
    mode, y = views[0], torch.ones(21).double() / 21
    for _ in range(5):
        for _ in range(5):
            y = ((torch.exp(-((views - mode) ** 2).sum(1) / (2 * h2)) + 4 * p @ p.T @ y) / 0.2).softmax(0)
        for _ in range(5):
            mode = F.normalize(y * torch.exp(-((views - mode) ** 2).sum(1) / (2 * h2)) @ views, dim=0)
    found = MTA(21).scores(batch, task)[0]
    torch.testing.assert_close(found.double(), 20 * text @ mode, atol=1e-3, rtol=0)
    assert (found - CLIP().scores(batch, task)[0]).abs().max() > 0.01


def test_mta_on_identical_views_is_clip(task):
    batch = Batch([Sample(Image.new("RGB", (50, 40), "teal"), task.backbone)])
    torch.testing.assert_close(MTA(8).scores(batch, task), CLIP().scores(batch, task), atol=1e-4, rtol=0)


@pytest.mark.parametrize(("beta2", "beta3"), [(0, 0), (1.3, 0), (0, 0.07)])
def test_calip_follows_its_equations(task, make_batch, beta2, beta3):
    batch, model, tokenize = make_batch(3, 4), task.backbone.model, task.backbone.tokenizer
    prompts = [
        tokenize([template.format(name) for template in SEVEN_TEMPLATES]) for name in task.classes.names
    ]
    text = F.normalize(torch.stack([model.encode_text(p, normalize=True).mean(0) for p in prompts]), dim=-1)
    visual = model.visual
    tokens = visual.ln_post(visual.transformer(visual._embeds(batch.pixels()))) @ visual.proj
    image, *patches = F.normalize(tokens[1], dim=-1)
    attention = torch.tensor([[2 * patch @ t for t in text] for patch in patches])
    guided = attention.softmax(1) @ text
    expected = [
        image @ t
        + beta2 * sum(a * image @ patch for a, patch in zip(attention[:, c].softmax(0), patches, strict=True))
        + beta3 * (guided.mean(0) + guided.max(0).values) @ t
        for c, t in enumerate(text)
    ]
    found = CALIP(beta2, beta3).scores(batch, task)[1]
    torch.testing.assert_close(found, 20 * torch.tensor(expected), atol=1e-4, rtol=0)


def test_augmix_is_a_blend_with_a_uniform_share(monkeypatch):
    monkeypatch.setattr(
        "ttlkit.baselines.parts.augmix.distort", lambda image, rng: image.point(lambda _: 200)
    )
    values = [augmix(np.full((2, 2, 3), 100, np.uint8), random.Random(seed))[0, 0, 0] for seed in range(500)]
    assert np.quantile(values, [0, 0.25, 0.5, 0.75, 1]) == pytest.approx([100, 125, 150, 175, 200], abs=5)


def test_augmix_spares_view_0_and_the_shared_crops(make_batch):
    sample = make_batch(1)[0]
    crops = next(mixed(Batch([sample]), 8)).crops(8)
    changed = (crops != sample.crops(8)).flatten(1).any(1)
    assert not changed[0] and changed.sum() >= 5
    assert torch.equal(sample.crops(8), make_batch(1)[0].crops(8))
    assert torch.equal(next(mixed(Batch([sample]), 4)).crops(4), crops[:4])


@pytest.mark.parametrize(
    "spec",
    ["mta:views=4", "mta:lambda_y=0", "zero:rho=0", "view-mean:views=0", "calip:beta2=nan", "tpt:steps=0"]
    + ["tpt:rho=2", "tpt:lr=-1", "promptalign-trained:views=99999"],
)
def test_bad_settings_are_named(spec):
    with pytest.raises(InputError, match=spec.split(":")[1].split("=")[0]):
        parse_method(spec)
