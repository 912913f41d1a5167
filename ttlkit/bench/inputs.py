"""Photos, classes and weights to time."""

import json
import math
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from ttlkit.backbone.loading import quiet
from ttlkit.data import Dataset
from ttlkit.support.errors import InputError

PHOTOS = 32


def write_photos(folder: Path) -> list[Path]:
    """JPEG files of ImageNet's usual size, 500 by 375, with about as many bytes as its photos."""
    rng, paths = np.random.default_rng(0), [folder / f"{i:02}.jpg" for i in range(PHOTOS)]
    for path in paths:
        blobs = Image.fromarray(rng.integers(0, 256, (6, 8, 3), np.uint8)).resize((500, 375))
        grainy = np.asarray(blobs) + rng.normal(0, 12, (375, 500, 1))
        Image.fromarray(grainy.clip(0, 255).astype(np.uint8)).save(path, quality=92)
    return paths


def unseen_photos(dataset: Dataset) -> list[Path]:
    """A dataset's photos, without the development images on which settings were chosen."""
    return [example.path for example in dataset.examples if example.id not in dataset.development_ids]


def write_random_weights(backbone: str, folder: Path) -> str:
    """The name of a new backbone in `folder`, of that one's architecture but with seeded random weights."""
    import open_clip

    architecture, _, weights = backbone.partition("/")
    if architecture not in open_clip.list_models():
        raise InputError(
            f"'{backbone}' names no architecture; for random weights write one such as ViT-B-16."
        )
    quick_gelu = bool(open_clip.get_pretrained_cfg(architecture, weights).get("quick_gelu"))
    with torch.random.fork_rng(devices=[]), quiet():
        torch.default_generator.manual_seed(0)
        model = open_clip.create_model(architecture, pretrained_text=False)
    model.logit_scale.data.fill_(math.log(100))  # a trained model's, which sets the size of the gradients
    config = open_clip.get_model_config(architecture) | ({"quick_gelu": True} if quick_gelu else {})
    folder = folder / f"{architecture}-random-weights"
    folder.mkdir()
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}), encoding="utf-8")
    torch.save(model.state_dict(), folder / "open_clip_pytorch_model.bin")
    return f"local-dir:{folder}"


def class_names(count: int) -> list[str]:
    """Evenly spaced ImageNet classes; the second of two with one name gets a number."""
    from open_clip import IMAGENET_CLASSNAMES as names

    if not 2 <= count <= len(names):
        raise InputError(f"Cannot time {count} classes; choose from 2 to {len(names)}.")
    unique = [name if names.index(name) == i else f"{name} 2" for i, name in enumerate(names)]
    return [unique[i * len(unique) // count] for i in range(count)]
