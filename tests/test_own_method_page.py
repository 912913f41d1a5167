"""The two training methods on the own-method page give what plain PyTorch gives, at every precision."""

import ast
import json
from pathlib import Path

import pytest
import torch
from conftest import make_photo, tiny_clip
from numpy.testing import assert_allclose
from open_clip import tokenize
from torch.distributions import Categorical

import ttlkit
from ttlkit.entropy import entropy

PAGE = Path(__file__).parent.parent / "notebooks" / "own-method.ipynb"


def from_page(name):
    cells = json.loads(PAGE.read_text(encoding="utf-8"))["cells"]
    (source,) = [text for cell in cells if f"class {name}(" in (text := "".join(cell["source"]))]
    classes = [node for node in ast.parse(source).body if isinstance(node, ast.ClassDef)]
    namespace = {"__name__": "__main__", "torch": torch, "ttlkit": ttlkit, "entropy": entropy}
    exec(compile(ast.Module(classes, []), str(PAGE), "exec"), namespace)
    return namespace[name]


def plain_norms(model, views, text):
    weights = [w for name, w in model.visual.named_parameters() if "ln_" in name]
    assert len(weights) == 20
    Categorical(logits=20 * model.encode_image(views, True) @ text.T).entropy().mean().backward()
    torch.optim.Adam(weights, 1e-3).step()


def plain_lora(model, views, text):
    """The gradient for B follows from that for the whole weight, and the update is merged into it."""
    weight = model.visual.transformer.resblocks[-1].mlp.c_fc.weight
    a = 0.05 * torch.randn(8, weight.shape[1], generator=torch.Generator().manual_seed(0))
    Categorical((20 * model.encode_image(views, True) @ text.T).softmax(-1).mean(0)).entropy().backward()
    gradient = weight.grad @ a.T
    weight.data -= 5e-3 * (gradient / (gradient.abs() + 1e-8)) @ a


@pytest.mark.filterwarnings("error:.*leaves weights or an optimiser changed")
@pytest.mark.parametrize("precision", ["fp32", "bf16", "fp16"])
@pytest.mark.parametrize(("name", "plain_step"), [("TuneNorms", plain_norms), ("TuneLoRA", plain_lora)])
def test_it_matches_plain_pytorch(name, plain_step, precision):
    classifier = ttlkit.Classifier(
        ["cat", "dog", "bird"], from_page(name), backbone=tiny_clip(), device="cpu", precision=precision
    )
    photos, before, after = [make_photo(i) for i in range(3)], [], []
    for photo in photos:
        model, views = tiny_clip(), classifier.sample(photo).views(4)
        text = model.encode_text(tokenize(list(classifier.classes.prompts)), True).detach()
        before.append((20 * model.encode_image(views[:1], True) @ text.T).softmax(-1).max().item())
        plain_step(model, views, text)
        after.append((20 * model.encode_image(views[:1], True) @ text.T).softmax(-1).max().item())
    assert_allclose(classifier.predict(photos).confidence, after, atol=1e-5)
    assert after != pytest.approx(before, abs=1e-3)
