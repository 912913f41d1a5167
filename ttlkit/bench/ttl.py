"""TTL against the plain implementation, from JPEG file to prediction."""

import copy
import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import open_clip
import pandas as pd
import torch
from PIL import Image
from torchvision import transforms

from ttlkit.backbone import Backbone
from ttlkit.backbone.devices import DTYPES
from ttlkit.bench.inputs import class_names
from ttlkit.bench.timing import Predictor, matmul_rates, one_by_one, peak_gigabytes, per_photo
from ttlkit.classifier.models import TTL

VIEWS = 64
MAIN_CLASSES = 100  # the size at which fp32 is compared too


def compare(
    spec: str | None, backbone: Backbone, photos: list[Path], counts: Sequence[int], rounds: int
) -> pd.DataFrame:
    """A row for each number of classes and precision. With `spec`, a fresh process measures memory."""
    from ttlkit.bench.plain_ttl import PlainTTL

    published = PlainTTL(backbone.model, ["a warm-up", "pass"])
    published(torch.zeros(2, 3, *[backbone.framing.size] * 2, device=backbone.device))
    rows, on_gpu = [], backbone.device.type != "cpu"
    for count in counts:
        variants = dict.fromkeys([backbone, backbone.fp32] if count == MAIN_CLASSES else [backbone])
        models = {variant.precision: TTL(class_names(count), backbone=variant) for variant in variants}
        prompts = models[backbone.precision].classes.prompts
        published.tokens = open_clip.tokenize(list(prompts)).to(backbone.device)
        text = published.encode_text()
        plain, ours = {"published": _plain(published, backbone)}, dict[str, Predictor]()
        for precision, model in models.items():
            cached = copy.copy(published)
            cached.text, cached.autocast = text, None if precision == "fp32" else DTYPES[precision]
            plain[f"cached {precision}"] = _plain(cached, backbone)
            ours[precision] = partial(model.predict, progress=False)
            if on_gpu:
                plain[f"ready {precision}"] = _plain(cached, backbone, ready=photos[0])
                plain[f"single {precision}"] = one_by_one(partial(model.predict, progress=False))
        times = per_photo(ours, plain, photos, rounds, backbone.device)
        for precision in models:
            each, rates = times[precision], matmul_rates(backbone.device, DTYPES[precision])
            peak = None
            if spec:
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                    peak = fresh.submit(_peak, spec, backbone.device, precision, count, photos[0]).result()
            rows.append(
                {
                    "classes": count,
                    "precision": precision,
                    "seconds": each,
                    "x plain as published": times["published"] / each,
                    "x plain, cached, same precision": times[f"cached {precision}"] / each,
                    "peak GB": peak,
                    "% of torch.matmul": 100 * operations(backbone) / each / rates["torch"],
                    "% of best matmul": 100 * operations(backbone) / each / rates["best"],
                }
            )
            if on_gpu:
                rows[-1]["x plain, cached, views ready"] = times[f"ready {precision}"] / each
                rows[-1]["seconds, one photo a call"] = times[f"single {precision}"]
    return pd.DataFrame(rows).dropna(axis="columns")


def operations(backbone: Backbone) -> float:
    """Floating-point operations in the matrix products that an image needs."""
    visual = backbone.model.visual
    tokens, width = visual.positional_embedding.shape
    hidden = visual.transformer.resblocks[0].mlp.c_fc.out_features
    projection, attention = 2 * tokens * width**2, 4 * tokens**2 * width
    block = 4 * projection + 4 * tokens * width * hidden + attention
    patches = 2 * (tokens - 1) * visual.conv1.weight.numel()
    forward = patches + (backbone.vision.depth - 1) * block + 2 * projection  # the last block: K and V
    backward = 2 * projection + 2 * (block + attention) - 3 * projection  # it ends at the first Q, K and V
    return VIEWS * (forward + backward)


def _plain(model: Any, backbone: Backbone, ready: Path | None = None) -> Predictor:
    """With `ready`, that photo's views are cut beforehand: the most that loading workers could give it."""
    size = backbone.framing.size
    centre = open_clip.image_transform(size, is_train=False)
    augment = transforms.Compose(
        [transforms.RandomResizedCrop(size), transforms.RandomHorizontalFlip(), *centre.transforms[-2:]]
    )

    def cut(photo: Path) -> torch.Tensor:
        image = Image.open(photo).convert("RGB")
        return torch.stack([centre(image), *(augment(image) for _ in range(VIEWS - 1))])

    views = cut(ready).to(backbone.device) if ready else None
    return one_by_one(
        lambda photo: int(model(cut(photo).to(backbone.device) if views is None else views).argmax())
    )


def _peak(spec: str, device: torch.device, precision: str, count: int, photo: Path) -> float:
    def work() -> None:
        TTL(class_names(count), backbone=spec, device=device, precision=precision).predict(
            photo, progress=False
        )

    return peak_gigabytes(work, device)
