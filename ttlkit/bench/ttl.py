"""How TTL's speed and memory vary with the classes and the precision, beside the plain implementation."""

import copy
import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import open_clip
import pandas as pd
import torch

from ttlkit.backbone import Backbone
from ttlkit.backbone.devices import DTYPES
from ttlkit.bench.inputs import class_names
from ttlkit.bench.operations import operations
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
    counted = operations(backbone)
    needed = VIEWS * (counted.forward + counted.backward)
    rows, on_gpu = [], backbone.device.type != "cpu"
    for count in counts:
        variants = dict.fromkeys([backbone, backbone.fp32] if count == MAIN_CLASSES else [backbone])
        models = {variant.precision: TTL(class_names(count), backbone=variant) for variant in variants}
        prompts = models[backbone.precision].classes.prompts
        published.tokens = open_clip.tokenize(list(prompts)).to(backbone.device)
        text = published.encode_text()
        plain, ours = dict[str, Predictor](published=published.predictor()), dict[str, Predictor]()
        for precision, model in models.items():
            cached = copy.copy(published)
            cached.text, cached.autocast = text, None if precision == "fp32" else DTYPES[precision]
            plain[f"cached {precision}"] = cached.predictor()
            ours[precision] = partial(model.predict, progress=False)
            if on_gpu:
                plain[f"ready {precision}"] = cached.predictor(ready=photos[0])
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
                    "% of torch.matmul": 100 * needed / each / rates["torch"],
                    "% of best matmul": 100 * needed / each / rates["best"],
                }
            )
            if on_gpu:
                rows[-1]["x plain, cached, views ready"] = times[f"ready {precision}"] / each
                rows[-1]["seconds, one photo a call"] = times[f"single {precision}"]
    return pd.DataFrame(rows).dropna(axis="columns")


def _peak(spec: str, device: torch.device, precision: str, count: int, photo: Path) -> float:
    def work() -> None:
        TTL(class_names(count), backbone=spec, device=device, precision=precision).predict(
            photo, progress=False
        )

    return peak_gigabytes(work, device)
