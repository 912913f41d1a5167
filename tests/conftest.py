import json
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image

settings.register_profile("repeatable", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("repeatable")

TINY_VISION = {"image_size": 32, "patch_size": 8, "width": 32, "head_width": 16, "layers": 4}
TINY_TEXT = {"width": 16, "heads": 2, "layers": 4}


def tiny_clip(quick_gelu=True, **vision):
    """A four-block open_clip model for 32-pixel images. NumPy draws the same weights on every machine."""
    import open_clip
    import torch

    with torch.random.fork_rng():
        model = open_clip.CLIP(24, TINY_VISION | vision, TINY_TEXT, quick_gelu=quick_gelu)
    rng = np.random.RandomState(0)
    for name, weight in sorted(model.named_parameters()):
        spread = 0.1 if weight.ndim < 2 else (weight.numel() / len(weight)) ** -0.5
        centre = 1.0 if weight.ndim == 1 and name.endswith(("weight", "gamma")) else 0.0
        weight.data = torch.tensor(rng.normal(centre, spread, tuple(weight.shape)), dtype=torch.float32)
    model.logit_scale.data.fill_(np.log(20))
    return model.eval()


def make_photo(seed, size=(80, 60)):
    """Smooth blobs of colour, different for each seed."""
    blobs = np.random.RandomState(seed).randint(0, 256, (3, 4, 3), dtype=np.uint8)
    return Image.fromarray(blobs).resize(size, Image.Resampling.BICUBIC)


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("needs an NVIDIA GPU")


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")


@pytest.fixture(scope="session")
def backbone():
    from ttlkit.backbone import Backbone

    return Backbone(tiny_clip(), "cpu", "fp32")


@pytest.fixture
def task(backbone):
    from ttlkit.inputs.classes import user_classes
    from ttlkit.task import Task

    return Task(backbone, user_classes(["cat", "dog", "sea lion", "bird"]))


@pytest.fixture
def make_batch(backbone):
    """A fresh batch of the photos with the given seeds."""
    from ttlkit.sample import Batch, Sample

    return lambda *seeds: Batch(Sample(make_photo(seed), backbone) for seed in seeds)


@pytest.fixture
def benchmark_folder(tmp_path):
    """A user's own benchmark: three classes of four photos."""
    for i in range(12):
        path = tmp_path / "animals" / ["cat", "dog", "bird"][i % 3] / f"{i}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        make_photo(i).save(path)
    return tmp_path / "animals"


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("TTLKIT_DATA"):
        pytest.skip("set TTLKIT_DATA to a folder of benchmarks")
    return Path(os.environ["TTLKIT_DATA"])


@pytest.fixture(scope="session")
def tiny_weights(tmp_path_factory):
    """The tiny model as a backbone's name, for commands and other processes."""
    import torch

    folder = tmp_path_factory.mktemp("tiny")
    config = {"embed_dim": 24, "vision_cfg": TINY_VISION, "text_cfg": TINY_TEXT, "quick_gelu": True}
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    torch.save(tiny_clip().state_dict(), folder / "open_clip_pytorch_model.bin")
    return f"local-dir:{folder}"
