"""Weights from a file, a folder or transformers run as they were trained, or are refused."""

import argparse
import json

import numpy as np
import open_clip
import pytest
import torch
from conftest import TINY_TEXT, TINY_VISION, make_photo, tiny_clip
from torch.testing import assert_close

import ttlkit
from ttlkit.backbone import Backbone, openai_weights
from ttlkit.sample import Batch, Sample
from ttlkit.support.backbone_names import backbone_name
from ttlkit.support.errors import InputError

PIXELS = torch.linspace(-2, 2, 3 * 32 * 32).sin().view(1, 3, 32, 32)
HALVES = {"mean": (0.5,) * 3, "std": (0.5,) * 3, "resize_mode": "squash"}


@pytest.fixture(scope="module")
def weights():
    return tiny_clip().state_dict()


@pytest.fixture
def load(monkeypatch, tmp_path, weights):
    """Loads a saved object as the architecture "Tiny", of which `weights` stand for OpenAI's."""
    config = {"embed_dim": 24, "vision_cfg": TINY_VISION, "text_cfg": TINY_TEXT}
    monkeypatch.setitem(open_clip.factory._MODEL_CONFIGS, "Tiny", config)
    monkeypatch.setitem(
        open_clip.pretrained._PRETRAINED, "Tiny", {"openai": {"quick_gelu": True}, "other": HALVES}
    )
    monkeypatch.setitem(
        openai_weights._SIGNS, "Tiny", np.packbits(openai_weights.signs_of(weights)).tobytes().hex()
    )

    def load(stored, origin=""):
        path = tmp_path / "a.pt"
        path.write_bytes(stored) if isinstance(stored, bytes) else torch.save(stored, path)
        return Backbone(f"Tiny/{origin}{path}", "cpu", "fp32")

    return load


def prefixed(prefix, state):
    return {prefix + key: value for key, value in state.items()}


def tuned(state, spread):
    generator = torch.Generator().manual_seed(0)
    noise = {k: torch.randn(v.shape, generator=generator) * v.abs().mean() for k, v in state.items()}
    return {key: value + spread * noise[key] * (value.ndim > 1) for key, value in state.items()}


def assert_runs_as(backbone, state, quick_gelu):
    model = tiny_clip(quick_gelu)
    model.load_state_dict(state)
    assert_close(backbone.encode_images(PIXELS), model.encode_image(PIXELS, True).detach(), atol=1e-5, rtol=0)


WRAPPERS = {
    "plain": lambda s: s,
    "parallel": lambda s: {"epoch": 3, "state_dict": prefixed("module.", s)},
    "compiled": lambda s: prefixed("_orig_mod.module.", s),
    "one tower compiled": lambda s: {k.replace("visual.", "visual._orig_mod."): v for k, v in s.items()},
    "lightning": lambda s: {
        "state_dict": prefixed("model.clip.", s) | {"loss.weight": torch.ones(1)},
        "hyper_parameters": argparse.Namespace(lr=1),
    },
    "nested": lambda s: {"run": {"net": s}, "optimizer": {"state": {0: {"step": torch.ones(1)}}}},
    "with an average": lambda s: {"ema": tuned(s, 1), "model": s},
    "openai's keys": lambda s: s | dict.fromkeys(openai_weights.EXTRA_KEYS, torch.tensor(1)),
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_openais_weights_get_quick_gelu_however_they_are_wrapped(load, weights, wrapper):
    assert_runs_as(load(WRAPPERS[wrapper](weights)), weights, quick_gelu=True)


def test_they_are_recognised_fine_tuned_and_in_fp16(load, weights):
    state = {key: value.half() for key, value in tuned(weights, 0.4).items()}
    assert_runs_as(load(state), state, quick_gelu=True)


def test_unknown_weights_are_refused_until_their_origin_is_named(load, weights):
    state = tuned(weights, 5)
    with pytest.raises(InputError, match=r"write 'Tiny/ORIGIN:.*a.pt'.*\(openai, other\)"):
        load(state)
    with pytest.raises(InputError, match="Unknown origin 'opnai'"):
        load(state, "opnai:")
    found = {origin: load(state, f"{origin}:") for origin in ("openai", "other", "scratch")}
    for origin, backbone in found.items():
        assert_runs_as(backbone, state, quick_gelu=origin == "openai")
        assert (backbone.mean.eq(0.5).all(), backbone.framing.squash) == (origin == "other",) * 2
    assert len({backbone.name for backbone in found.values()}) == 3


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda s: b"<html>Not found</html>", "is not a checkpoint"),
        (lambda s: b"", "cut short or damaged"),
        (lambda s: b"PK\3\4 and no more", "cut short or damaged"),
        (lambda s: torch.nn.Linear(1, 1), "holds Python objects"),
        (lambda s: torch.ones(2), "holds no open_clip weights"),
        (lambda s: {}, "holds no open_clip weights"),
        (lambda s: {"vision_model.x": torch.ones(1)}, "name its folder"),
        (lambda s: prefixed("student.", s) | prefixed("teacher.", s), "several models"),
        (lambda s: {k: v for k, v in s.items() if "ln_final" not in k}, "do not fit Tiny.*ln_final"),
    ],
)
def test_a_bad_file_gets_its_own_cause_and_never_the_connection(load, weights, make, cause):
    with pytest.raises(InputError, match=cause) as caught:
        load(make(weights))
    assert "connection" not in str(caught.value) and "\n" not in str(caught.value)


def test_an_object_with_openais_weights_and_plain_gelu_gets_quick_gelu(load):
    model = tiny_clip(quick_gelu=False).half().float()  # OpenAI's weights fit fp16
    assert_runs_as(Backbone(model, "cpu", "fp32"), model.state_dict(), quick_gelu=True)
    assert isinstance(model.transformer.resblocks[0].mlp.gelu, torch.nn.GELU)  # the caller's is left alone


@pytest.mark.parametrize("spread", [1e-5, 0.2])
def test_a_tuned_object_with_plain_gelu_must_say_its_activation(load, weights, spread):
    model = tiny_clip(quick_gelu=False)
    model.load_state_dict(state := tuned(model.half().float().state_dict(), spread))
    with pytest.raises(InputError, match="quick_gelu=False"):
        Backbone(model, "cpu")
    for quick_gelu in (False, True):
        assert_runs_as(Backbone(model, "cpu", "fp32", quick_gelu=quick_gelu), state, quick_gelu)


def test_a_folder_with_plain_gelu_is_believed_only_of_tuned_weights(load, weights, tmp_path):
    config = {"embed_dim": 24, "vision_cfg": TINY_VISION, "text_cfg": TINY_TEXT}
    (tmp_path / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    torch.save(state := tuned(weights, 0.2), tmp_path / "open_clip_pytorch_model.bin")
    assert_runs_as(Backbone(tmp_path, "cpu", "fp32"), state, quick_gelu=False)
    torch.save(tiny_clip().half().state_dict(), tmp_path / "open_clip_pytorch_model.bin")
    with pytest.raises(InputError, match='"quick_gelu": true'):
        Backbone(tmp_path, "cpu")


def test_a_folder_needs_no_prefix(tiny_weights):
    folder = tiny_weights.removeprefix("local-dir:")
    assert Backbone(folder, "cpu").name == backbone_name(tiny_weights)


@pytest.mark.weights
@pytest.mark.parametrize("architecture", ["RN50", "ViT-B-32", "ViT-B-16", "ViT-L-14"])
def test_openais_real_weights_are_recognised(architecture):
    from safetensors import safe_open

    file = safe_open(
        open_clip.download_pretrained(open_clip.get_pretrained_cfg(architecture, "openai")), "pt"
    )
    state = {layer: file.get_tensor(layer) for layer in openai_weights._LAYERS}
    assert openai_weights.descends_from_openai({k: v.half() for k, v in tuned(state, 0.3).items()})
    assert not openai_weights.descends_from_openai({k: v.roll(1, 0) for k, v in state.items()})


def transformers_clip(activation):
    transformers = pytest.importorskip("transformers")
    tower = {
        "num_hidden_layers": 3,
        "num_attention_heads": 2,
        "hidden_act": activation,
        "layer_norm_eps": 1e-3,
    }
    config = transformers.CLIPConfig(
        text_config=tower | {"hidden_size": 16, "intermediate_size": 40},
        vision_config=tower | {"hidden_size": 24, "intermediate_size": 70, "image_size": 32, "patch_size": 8},
        projection_dim=12,
        logit_scale_init_value=3.0,
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = transformers.CLIPModel(config).eval()
        for weight in model.parameters():
            weight.data += 0.1 * torch.randn_like(weight)
    processor = transformers.CLIPImageProcessor(
        size=32, crop_size=32, image_mean=[0.5] * 3, image_std=[0.4] * 3
    )
    return model, processor


@pytest.mark.parametrize("activation", ["quick_gelu", "gelu"])
def test_a_transformers_clip_gives_its_own_logits_as_an_object_and_as_a_folder(activation, tmp_path):
    model, processor = transformers_clip(activation)
    photo, classes = make_photo(0, (64, 64)), ["cat", "sea lion"]
    tokens = open_clip.tokenize([f"a photo of a {name}." for name in classes])

    def check(source, pixels=None):
        classifier = ttlkit.ZeroShot(classes, backbone=source, device="cpu", precision="fp32")
        batch = Batch([Sample(photo, classifier.backbone)])
        expected = model(input_ids=tokens, pixel_values=batch.pixels() if pixels is None else pixels)
        assert_close(
            classifier.task.logits(batch.embeddings()), expected.logits_per_image.detach(), atol=1e-3, rtol=0
        )
        assert classifier.backbone.has_stages and classifier.backbone.has_clip_text

    check(model)
    model.save_pretrained(tmp_path)
    with pytest.raises(InputError, match="normalisation is unknown"):
        Backbone(tmp_path)
    processor.save_pretrained(tmp_path)
    for source in (tmp_path, f"local-dir:{tmp_path}", type(model).from_pretrained(tmp_path)):
        check(source, processor(photo, return_tensors="pt").pixel_values)
