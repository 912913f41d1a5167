import copy
import math
import random
from unittest import mock

import numpy as np
import pytest
import torch
from conftest import make_photo, tiny_clip
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.utils import parametrize

import ttlkit
from ttlkit.backbone import Backbone
from ttlkit.entropy import confidence_weights, entropy, surest
from ttlkit.evaluation.specs import parse_method, parse_methods
from ttlkit.methods.adamw import AdamW
from ttlkit.methods.ttl import TTL
from ttlkit.methods.ttl_passes import view_gradients
from ttlkit.sample import Sample
from ttlkit.support.errors import InputError

CLASSES = ["cat", "dog", "sea lion", "bird"]


class Delta(torch.nn.Module):
    def __init__(self, a, method):
        super().__init__()
        self.a, self.b = torch.nn.Parameter(a.clone()), torch.nn.Parameter(torch.zeros_like(a.mT))
        self.scale = torch.tensor([method.alpha / method.rank * (p in method.projections) for p in "qkv"])

    def forward(self, weight):
        return weight + (self.scale[:, None, None] * self.b @ self.a).flatten(0, 1)


def by_autograd(method, sample, task):
    """Every setting, on the open_clip model itself."""
    clip, views = copy.deepcopy(task.backbone.model), sample.views(method.views)
    for number, a in zip(method.blocks or (2, 3, 4), method.initial(task).a):
        attention = clip.visual.transformer.resblocks[number - 1].attn
        parametrize.register_parametrization(attention, "in_proj_weight", Delta(a, method))
    optimizer = torch.optim.AdamW([p for p in clip.parameters() if p.requires_grad], lr=method.lr)
    for step in range(method.steps):
        h = torch.distributions.Categorical(logits=task.logits(clip.encode_image(views, True))).entropy()
        if step == 0:
            kept = h.argsort()[: max(1, int(method.rho * len(h)))]
            kept = kept.view(8, -1)[method.octile - 1] if method.octile else kept
        optimizer.zero_grad()
        (h * (torch.exp(method.epsilon - h.detach()) if method.weighted else 1))[kept].mean().backward()
        optimizer.step()
    return task.logits(clip.encode_image(views[:1], True))[0].detach()


def test_entropy_and_weights_by_hand():
    h = entropy(torch.tensor([[0.0, 0.0], [math.log(3), 0.0], [200.0, 0.0]]))
    assert h.tolist() == pytest.approx([0.6931, 0.5623, 0], abs=1e-4)
    assert confidence_weights(h).tolist() == pytest.approx([0.7459, 0.8502, 1.4918], abs=1e-4)
    assert surest(h, 0.7).tolist() == [2, 1]
    assert len(surest(torch.zeros(100), 0.29)) == 29


@pytest.mark.parametrize(
    "settings",
    "views=64 steps=3 weighted=false rho=0.25 rho=0.5:steps=2 octile=3 projections=k projections=qkv:steps=2 "
    "blocks=1+3 blocks=1-2 blocks=4 rank=4:alpha=2 epsilon=-9 lr=0.01 views=1".split(),
)
def test_each_setting_equals_autograd(task, settings):
    method, sample = parse_method(f"ttl:views=16:{settings}"), Sample(make_photo(0), task.backbone)
    result = method.adapt(sample, task)
    assert (result.logits - result.view_logits[0]).abs().max() > 0.02
    torch.testing.assert_close(result.logits, by_autograd(method, sample, task), rtol=0, atol=1e-3)


def assert_equals_reference(model, photo):
    from ttlkit.bench.plain_ttl import PlainTTL

    plain, lora = (
        PlainTTL(model.backbone.model, list(model.classes.prompts)),
        model.method.initial(model.task),
    )
    plain.text = plain.encode_text()
    for block, (query, _, value) in zip(lora.blocks, lora.a):
        plain.initial_a(block, "q").copy_(query)
        plain.initial_a(block, "v").copy_(value)
    expected = plain(model.sample(photo).views(model.method.views), model.method.steps)
    torch.testing.assert_close(model.adapt(photo).logits, expected, rtol=0, atol=2e-3)


@pytest.mark.parametrize("steps", [1, 3])
@pytest.mark.parametrize("quick_gelu", [True, False])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_equals_the_reference(steps, quick_gelu, device):
    options = {"backbone": tiny_clip(quick_gelu), "device": device, "precision": "fp32"}
    assert_equals_reference(ttlkit.TTL(CLASSES, steps=steps, **options), make_photo(0))


@pytest.mark.weights
@pytest.mark.parametrize("steps", [1, 3])
def test_equals_the_reference_on_real_weights(steps):
    from skimage.data import astronaut

    classes = ["astronaut", "pilot", "racing driver", "space shuttle", "flag"]
    assert_equals_reference(
        ttlkit.TTL(classes, steps=steps, views=12, device="cpu", precision="fp32"), astronaut()
    )


def test_a_is_xavier_normal(task):
    a = TTL().initial(task).a
    xavier = torch.nn.init.xavier_normal_(torch.empty(16, 32), generator=torch.Generator().manual_seed(0))
    assert float(a.std()) == pytest.approx(float(xavier.std()), rel=0.1)
    assert len(a.flatten(0, 1).unique(dim=0)) == 9


def test_ablations_share_one_backward_pass_and_give_what_they_give_alone(task, monkeypatch):
    methods, shared, rows = parse_methods("ttl-ablations,ttl"), Sample(make_photo(2), task.backbone), []

    def counting(vision, lora, hidden, **rest):
        rows.append(len(hidden))
        return view_gradients(vision, lora, hidden, **rest)

    monkeypatch.setattr("ttlkit.methods.ttl_passes.view_gradients", counting)
    together = [method.adapt(shared, task).logits for method in methods]
    assert sum(rows) == 64
    for method, logits in zip(methods, together):
        alone = method.adapt(Sample(make_photo(2), task.backbone), task).logits
        torch.testing.assert_close(logits, alone, rtol=0, atol=1e-4)


@given(st.integers(1, 20), st.integers(0, 50))
def test_the_chunk_size_does_not_matter(backbone, chunk, photo):
    other = copy.copy(backbone)
    other.chunk = chunk
    logits = [
        ttlkit.TTL(CLASSES, backbone=b, views=12).adapt(make_photo(photo)).logits for b in (backbone, other)
    ]
    torch.testing.assert_close(*logits, rtol=0, atol=1e-3)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
@pytest.mark.parametrize("precision", ["fp32", "bf16", "fp16"])
def test_tiny_gradients_keep_their_sign_in_every_precision(backbone, device, precision):
    def gradient(backbone):
        model = ttlkit.TTL(CLASSES, backbone=backbone)
        hidden, lora = model.sample(make_photo(0)).hidden(1, 8), model.method.initial(model.task)
        _, for_b = view_gradients(
            backbone.vision, lora, hidden, lambda x: 1e-7 * entropy(model.task.logits(x))
        )
        return for_b.sum(0).cpu()

    assert (
        gradient(Backbone(tiny_clip(), device, precision)).sign() == gradient(backbone).sign()
    ).float().mean() > 0.97


def test_the_callers_model_and_random_state_stay_as_they_were():
    clip = tiny_clip().train()
    weights = copy.deepcopy(clip.state_dict())
    states = torch.get_rng_state(), np.random.get_state()[1].copy(), random.getstate()
    ttlkit.TTL(CLASSES, backbone=clip, steps=2, views=8).predict(make_photo(0))
    torch.testing.assert_close(clip.state_dict(), weights, rtol=0, atol=0)
    assert clip.training and all(p.requires_grad and p.grad is None for p in clip.parameters())
    assert torch.equal(states[0], torch.get_rng_state())
    assert (states[1] == np.random.get_state()[1]).all() and states[2] == random.getstate()


@pytest.mark.parametrize("context", [torch.no_grad, torch.inference_mode, lambda: torch.autocast("cpu")])
def test_the_callers_torch_mode_does_not_matter(context):
    def confidence():
        model = ttlkit.TTL(CLASSES, backbone=tiny_clip(), device="cpu", precision="fp32", views=8)
        return model.predict(make_photo(0)).confidence[0]

    with context():
        inside = confidence()
    assert inside == pytest.approx(confidence(), abs=1e-5)


@pytest.mark.parametrize(
    "settings",
    "views=0 views=9999 rho=0 rho=nan steps=1.5 projections=x blocks=9 octile=9 rank=99 size=1".split(),
)
def test_a_bad_setting_is_named(backbone, settings):
    with pytest.raises(InputError, match=settings.partition("=")[0]):
        ttlkit.Classifier(CLASSES, f"ttl:{settings}", backbone=backbone)


@pytest.mark.parametrize("method", ["ttl:lr=1e300", "ttl:alpha=1e300", "tpt:lr=1e300"])
def test_a_setting_too_large_for_fp32_is_named(method):
    with pytest.raises(InputError, match="1e300 is not valid"):
        parse_method(method)


@pytest.mark.parametrize("settings", ["rho=1", "rho=0.5:steps=3", "octile=2:projections=k"])
def test_each_image_of_a_batch_has_its_own_adapter(task, make_batch, settings):
    method = parse_method(f"ttl:views=16:{settings}")
    expected = torch.stack([by_autograd(method, sample, task) for sample in make_batch(0, 1, 2)])
    torch.testing.assert_close(method.scores(make_batch(0, 1, 2), task).logits, expected, rtol=0, atol=2e-3)


@given(st.integers(0, 1000), st.sampled_from([1e-10, 1e-8, 1.0]))
def test_our_adamw_is_torchs(seed, size):
    start, *slopes = torch.tensor(np.random.default_rng(seed).normal(size=(5, 7)))
    ours, theirs = start.clone().requires_grad_(), start.clone().requires_grad_()
    optimizer, torchs = AdamW(0.1), torch.optim.AdamW([theirs], lr=0.1)
    for slope in slopes:
        (ours,) = optimizer.step(size * slope @ ours, [ours])
        theirs.grad = size * slope
        torchs.step()
        torch.testing.assert_close(ours, theirs)


def test_a_variant_with_later_blocks_starts_where_an_earlier_one_did(task, make_batch):
    batch, late = make_batch(0, 1), TTL(views=4, blocks=(4,))
    TTL(views=4, blocks=(2,)).scores(batch, task)
    with mock.patch.object(task.backbone.vision, "embed", side_effect=AssertionError):
        logits = late.scores(batch, task).logits
    torch.testing.assert_close(logits, late.scores(make_batch(0, 1), task).logits)


def test_smallest_crop_changes_the_random_views_and_leaves_other_methods_theirs(task, make_batch):
    (shared,), (alone,) = make_batch(0), make_batch(0)
    smaller = TTL(views=8, smallest_crop=0.5).adapt(shared, task).view_logits
    usual = TTL(views=8).adapt(shared, task).view_logits
    assert torch.equal(usual, TTL(views=8).adapt(alone, task).view_logits)
    assert torch.allclose(smaller[0], usual[0]) and not torch.allclose(smaller[1:], usual[1:], atol=0.01)
