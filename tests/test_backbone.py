import contextlib
import copy
import json

import open_clip
import pytest
import torch
from conftest import TINY_TEXT, make_photo, tiny_clip
from PIL import Image
from torch.nn import functional as F

import ttlkit
from ttlkit.backbone import Backbone
from ttlkit.backbone.devices import choose_device, choose_precision
from ttlkit.backbone.linear import Linear
from ttlkit.sample import Batch, Sample
from ttlkit.support.backbone_names import backbone_name
from ttlkit.support.errors import InputError

PROMPTS = ["a cat", "a very long description of a dog, with commas!", "x"]


def timm_clip(name, pool, projection):
    import timm

    tiny = {"embed_dim": 32, "depth": 3, "num_heads": 2, "img_size": 32}
    vision = {"timm_model_name": name, "timm_pool": pool, "timm_proj": projection, "image_size": 32}
    text = {"width": 16, "heads": 2, "layers": 1, "pool_type": "last", "no_causal_mask": True}
    create = timm.create_model
    with pytest.MonkeyPatch.context() as patch, torch.random.fork_rng():
        patch.setattr(timm, "create_model", lambda *args, **options: create(*args, **options | tiny))
        torch.manual_seed(0)
        return open_clip.CustomTextCLIP(32, vision, text).eval()


@pytest.mark.parametrize(
    "make",
    [
        tiny_clip,
        lambda: tiny_clip(quick_gelu=False),
        lambda: tiny_clip(ls_init_value=0.5),
        lambda: tiny_clip(pool_type="avg", no_ln_pre=True, final_ln_after_pool=True),
        lambda: timm_clip("vit_base_patch16_224", "", "linear"),
        lambda: timm_clip("vit_base_patch16_siglip_224", "map", "none"),
    ],
    ids=["quickgelu", "gelu", "layer scale", "clipa", "biomedclip", "siglip"],
)
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_stages_equal_open_clip(make, device):
    model = make()
    backbone = Backbone(model, device, "fp32", untrained=True)
    batch = Batch(Sample(make_photo(i), backbone) for i in range(11))
    with torch.no_grad():
        images = model.encode_image(batch.pixels().cpu(), normalize=True).to(device)
        text = model.encode_text(open_clip.tokenize(PROMPTS), normalize=True).to(device)
    torch.testing.assert_close(batch.embeddings(), images, rtol=0, atol=1e-5)
    torch.testing.assert_close(batch[3].embeddings(2)[0], images[3], rtol=0, atol=1e-5)
    torch.testing.assert_close(backbone.encode_text(PROMPTS), text, rtol=0, atol=1e-5)
    assert ttlkit.TTL(["cat", "dog"], backbone=backbone, views=4).adapt(make_photo(0)).logits.isfinite().all()


@pytest.mark.weights
@pytest.mark.parametrize("architecture", ["ViT-B-32", "ViT-B-16", "ViT-L-14"])
def test_real_weights_equal_open_clip(architecture):
    from skimage.data import astronaut

    pixels = open_clip.image_transform(224, is_train=False)(Image.fromarray(astronaut()))[None]
    reference = open_clip.create_model(f"{architecture}-quickgelu", pretrained="openai").eval()
    with torch.no_grad():
        image = reference.encode_image(pixels, normalize=True)
        text = reference.encode_text(open_clip.tokenize(["a photo of a dog.", "a photo of a pilot."]), True)
    del reference  # two copies of ViT-L/14 would not fit a small machine
    model = ttlkit.TTL(["dog", "pilot"], backbone=Backbone(f"{architecture}/openai", "cpu", "fp32"), views=2)
    result = model.adapt(astronaut())
    torch.testing.assert_close(result.view_logits[:1], 100 * image @ text.T, rtol=0, atol=1e-3)
    assert result.logits.argmax() == 1


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.3)])
def test_linear_and_its_gradient_equal_torchs(dtype, tolerance):
    x, weight, bias, residual = torch.randn(4, 20, 20, generator=torch.Generator().manual_seed(0))
    layer, x = Linear(weight, bias[0], dtype, gain=2), x.requires_grad_()
    expected = 2 * F.linear(x, weight, bias[0]) + residual
    found = layer(x.to(dtype), residual.to(dtype)).float()
    fused = layer(x.detach().to(dtype), residual.to(dtype)).float()
    slopes = [torch.autograd.grad(y, x, residual)[0] for y in (found, expected)]
    for pair in [(found, expected), (fused, expected), slopes]:
        torch.testing.assert_close(*pair, rtol=0, atol=tolerance)


def test_running_out_of_memory_shrinks_the_chunk(backbone):
    small = copy.copy(backbone)

    def compute(part):
        if part.stop - part.start > 3:
            raise torch.OutOfMemoryError
        return (torch.arange(20)[part],)

    assert small.chunked(compute, 20)[0].tolist() == list(range(20))
    assert small.chunk == 2
    with pytest.raises(torch.OutOfMemoryError):
        small.chunked(compute, 20, per_image=16)


@pytest.mark.parametrize(("capability", "expected"), [((6, 0), "fp32"), ((7, 5), "fp16"), ((8, 0), "bf16")])
def test_a_gpu_gets_the_precision_that_it_has_hardware_for(monkeypatch, capability, expected):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    assert choose_precision(None, torch.device("cuda")) == expected


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": "ViT-Z-1/openai"}, "Unknown backbone"),
        ({"model": "ViT-B-16"}, "names no weights"),
        ({"model": "ViT-B-16/opnai"}, "one of: openai"),
        ({"model": torch.nn.Linear(1, 1)}, "not an open_clip model"),
        ({"device": "gpu"}, "Device 'gpu'"),
        ({"device": "cuda:99"}, "Device 'cuda:99'"),
        ({"precision": "int4"}, "Unknown precision"),
    ],
)
def test_refusals_give_the_cause_in_one_line(options, cause):
    with pytest.raises(InputError, match=cause) as caught:
        Backbone(**options)
    assert "\n" not in str(caught.value)


def test_a_failed_download_is_one_line(monkeypatch, capsys):
    def offline(*_, **__):
        raise ConnectionError("no route\nto host")

    monkeypatch.setattr("open_clip.factory.download_pretrained", offline)
    with pytest.raises(InputError, match="could not be downloaded.*no route to host"):
        Backbone("ViT-B-16/openai")
    assert capsys.readouterr().err == ""


def test_random_weights_are_refused(tmp_path):
    config = {"embed_dim": 8, "vision_cfg": {"layers": 1, "width": 64}, "text_cfg": {"layers": 1, "width": 8}}
    with pytest.raises(InputError, match="random weights"):
        Backbone(open_clip.CLIP(**config))
    (tmp_path / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    with pytest.raises(InputError, match="cannot be read.*has all of its files"):
        Backbone(f"local-dir:{tmp_path}")


def test_a_checkpoint_is_named_by_its_content(tmp_path):
    names = []
    for content in (b"one", b"two"):
        (tmp_path / "a.pt").write_bytes(content)
        names.append(backbone_name(f"ViT-B-16/{tmp_path / 'a.pt'}"))
    assert names[0] != names[1]
    assert backbone_name("ViT-B-16-quickgelu/openai") == "ViT-B-16/openai"


@pytest.mark.parametrize("word", ["cat", "!"])
def test_a_prompt_is_refused_only_once_it_would_be_cut(backbone, word):
    assert backbone.tokenize([f"{word} " * 75])[0, -1] == backbone.tokenizer.eot_token_id
    with pytest.raises(InputError, match="longer than the 77 tokens"):
        backbone.tokenize(["fine", f"{word} " * 76])


@pytest.mark.parametrize(("name", "expected"), [(None, "cuda:1"), ("cuda", "cuda:1"), ("cuda:0", "cuda:0")])
def test_each_launched_process_takes_its_own_gpu(monkeypatch, name, expected):
    def no_gpu(*_, device):
        raise RuntimeError(f"asked for {device}")

    monkeypatch.setenv("LOCAL_RANK", "1")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch, "zeros", no_gpu)
    with pytest.raises(InputError, match=f"asked for {expected}"):
        Backbone(device=name)


def test_a_backbone_for_oblong_images_is_refused():
    with pytest.raises(InputError, match="square"):
        Backbone(tiny_clip(image_size=(32, 48)), "cpu")


@pytest.mark.parametrize("works", [True, False])
def test_mps_is_chosen_only_if_it_can_allocate(monkeypatch, works):
    asked, zeros = [], torch.zeros

    def allocate(size, device):
        asked.append(device)
        if device == "mps" and not works:
            raise RuntimeError("MPS backend out of memory")
        return zeros(size)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch, "zeros", allocate)
    if works:
        with contextlib.suppress(InputError):  # this machine may have no MPS to move the tensor to
            choose_device(None)
        assert "cpu" not in asked
    else:
        assert choose_device(None) == torch.device("cpu")
        with pytest.raises(InputError, match="Device 'mps'"):
            choose_device("mps")


@pytest.fixture(scope="module")
def resnet():
    vision = {"layers": (1, 1, 1, 1), "width": 4, "image_size": 32}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return open_clip.CLIP(24, vision, TINY_TEXT).eval()


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_a_resnets_embeddings_equal_open_clips(resnet, precision):
    batch = Batch(Sample(make_photo(i), Backbone(resnet, "cpu", precision, untrained=True)) for i in range(2))
    expected = resnet.encode_image(batch[0].views(3), normalize=True).detach()
    tolerance = {"rtol": 0, "atol": 1e-5 if precision == "fp32" else 0.02}
    torch.testing.assert_close(batch.embeddings()[0], expected[0], **tolerance)
    torch.testing.assert_close(batch[0].embeddings(3), expected, **tolerance)


@pytest.mark.parametrize(
    "method", ["ensemble", "zero:views=10", "mta:views=8", "tpt:views=10", "text-lora:views=10"]
)
def test_a_resnet_serves_methods_that_need_only_embeddings_or_prompts(resnet, method):
    model = ttlkit.Classifier(["cat", "dog"], method, backbone=Backbone(resnet, "cpu", untrained=True))
    assert model.predict(make_photo(0)).confidence[0] >= 0.5


@pytest.mark.parametrize(
    "method",
    ["ttl", "ttl-fast", "ttr:general=a pet", "ttr-plus:general=a pet", "calip", "tent", "visual-prompt"],
)
def test_the_other_methods_refuse_a_resnet_before_the_first_image(resnet, method):
    with pytest.raises(InputError, match="works inside a plain vision transformer"):
        ttlkit.Classifier(["cat", "dog"], method, backbone=Backbone(resnet, "cpu", untrained=True))


@pytest.mark.weights
@pytest.mark.parametrize("name", ["RN50/openai", "ViT-B-16-SigLIP/webli"])
def test_from_a_photo_to_logits_real_weights_equal_open_clip(name):
    from skimage.data import chelsea

    architecture, tag = name.split("/")
    # SigLIP squashes the whole photo. For CLIP's crop, a square one gives torchvision's very pixels.
    photo = Image.fromarray(chelsea() if "SigLIP" in name else chelsea()[:, :300])
    model = ttlkit.ZeroShot(["dog", "cat"], backbone=Backbone(name, "cpu", "fp32"))
    reference, _, preprocess = open_clip.create_model_and_transforms(
        architecture, tag, force_quick_gelu=tag == "openai"
    )
    with torch.no_grad():
        tokens = model.backbone.tokenizer(["a photo of a dog.", "a photo of a cat."])
        expected, _ = reference.eval().get_logits(preprocess(photo)[None], tokens)
    found = model.task.logits(Batch([model.sample(photo)]).embeddings())
    torch.testing.assert_close(found, expected, rtol=0, atol=1e-3)
    assert model.predict(photo).label[0] == "cat"
