"""TTL against the plain implementation, from JPEG file to prediction."""

import copy
import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle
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
from ttlkit.bench.timing import interleave, matmul_rates, peak_gigabytes
from ttlkit.classifier import TTL

VIEWS = 64
MAIN_CLASSES = 100  # the size at which fp32 is compared too


def compare(
    spec: str, backbone: Backbone, photos: list[Path], counts: Sequence[int], rounds: int
) -> pd.DataFrame:
    """A row for each number of classes and precision. `spec` lets a fresh process load the backbone."""
    from ttlkit.bench.plain_ttl import PlainTTL

    published = PlainTTL(backbone.model, ["a warm-up", "pass"])
    published(torch.zeros(2, 3, *[backbone.framing.size] * 2, device=backbone.device))
    rows = []
    for count in counts:
        variants = dict.fromkeys([backbone, backbone.fp32] if count == MAIN_CLASSES else [backbone])
        models = {variant.precision: TTL(class_names(count), backbone=variant) for variant in variants}
        prompts = models[backbone.precision].classes.prompts
        published.tokens = open_clip.tokenize(list(prompts)).to(backbone.device)
        text = published.encode_text()
        contenders = {"published": _plain(published, backbone, cycle(photos))}
        for precision, model in models.items():
            cached = copy.copy(published)
            cached.text, cached.autocast = text, None if precision == "fp32" else DTYPES[precision]
            contenders[f"cached {precision}"] = _plain(cached, backbone, cycle(photos))
            contenders[precision] = _ours(model, cycle(photos))
            contenders[precision]()  # encodes the prompts and packs the weights
        times = interleave(contenders, rounds, backbone.device)
        for precision in models:
            ours, rates = times[precision], matmul_rates(backbone.device, DTYPES[precision])
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                peak = fresh.submit(_peak, spec, backbone.device, precision, count, photos[0]).result()
            rows.append(
                {
                    "classes": count,
                    "precision": precision,
                    "seconds": ours,
                    "x plain as published": times["published"] / ours,
                    "x plain, cached, same precision": times[f"cached {precision}"] / ours,
                    "peak GB": peak,
                    "% of torch.matmul": 100 * operations(backbone) / ours / rates["torch"],
                    "% of best matmul": 100 * operations(backbone) / ours / rates["best"],
                }
            )
    return pd.DataFrame(rows)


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


def _ours(model: TTL, photos: Iterator[Path]) -> Callable[[], object]:
    return lambda: model.predict(next(photos), progress=False)


def _plain(model: Any, backbone: Backbone, photos: Iterator[Path]) -> Callable[[], object]:
    size = backbone.framing.size
    centre = open_clip.image_transform(size, is_train=False)
    augment = transforms.Compose(
        [transforms.RandomResizedCrop(size), transforms.RandomHorizontalFlip(), *centre.transforms[-2:]]
    )

    def predict() -> int:
        image = Image.open(next(photos)).convert("RGB")
        views = torch.stack([centre(image), *(augment(image) for _ in range(VIEWS - 1))])
        return int(model(views.to(backbone.device)).argmax())

    return predict


def _peak(spec: str, device: torch.device, precision: str, count: int, photo: Path) -> float:
    def work() -> None:
        TTL(class_names(count), backbone=spec, device=device, precision=precision).predict(
            photo, progress=False
        )

    return peak_gigabytes(work, device)
