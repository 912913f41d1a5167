"""TTR against the plain implementation, zero-shot CLIP and `ttr-plus`, and the cost of each of its stages."""

import dataclasses
import multiprocessing
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from PIL import Image

from ttlkit.backbone import Backbone
from ttlkit.baselines import detectors
from ttlkit.bench.plain_ttr import PlainTTR
from ttlkit.bench.timing import interleave, peak_gigabytes, seconds
from ttlkit.classifier.models import TTR, Classifier, ZeroShot
from ttlkit.methods import ttr
from ttlkit.sample import Batch
from ttlkit.segmentation.segmenters import SEGMENTERS

CLASSES, GENERAL = ["landbird", "waterbird"], "a photo of a bird."
PROMPTS = [f"a photo of a {name}." for name in CLASSES]
DETECTORS = ("detr", "detr-sam")  # `gdino` and `gdino-sam` may be named too
_TIMED = 3  # photos for each segmenter, after one to warm up


def compare(backbone: Backbone, photos: list[Path], rounds: int) -> pd.DataFrame:
    """Seconds an image from file to prediction, with a row for each precision. The photos are one stream."""
    plain = PlainTTR(backbone.model, PROMPTS, GENERAL)
    contenders: dict[str, Callable[[list[Path]], object]] = {"plain": partial(_plain_labels, plain)}
    variants = {variant.precision: variant for variant in (backbone, backbone.fp32)}
    for precision, variant in variants.items():
        contenders[precision] = partial(TTR(CLASSES, GENERAL, backbone=variant).predict, progress=False)
        contenders[f"clip {precision}"] = partial(ZeroShot(CLASSES, backbone=variant).predict, progress=False)
        plus = Classifier(CLASSES, "ttr-plus", general=GENERAL, backbone=variant)
        contenders[f"plus {precision}"] = partial(plus.predict, progress=False)
    for work in contenders.values():
        work(photos[:2])  # encodes the prompts and packs the weights
    times = interleave({n: partial(work, photos) for n, work in contenders.items()}, rounds, backbone.device)
    return pd.DataFrame(
        {
            "precision": precision,
            "seconds": times[precision] / len(photos),
            "zero-shot seconds": times[f"clip {precision}"] / len(photos),
            "plain fp32 seconds": times["plain"] / len(photos),
            "x plain fp32": times["plain"] / times[precision],
            "cost in zero-shot passes": times[precision] / times[f"clip {precision}"],
            "ttr-plus, in TTR's time": times[f"plus {precision}"] / times[precision],
        }
        for precision in variants
    )


def agreement(backbone: Backbone, photos: list[Path]) -> pd.DataFrame:
    """Each photo's label from ttlkit in fp32, and from the plain implementation under two seeds."""
    table = TTR(CLASSES, GENERAL, backbone=backbone.fp32).predict(photos, progress=False)
    labels = {"image": [photo.name for photo in photos], "clip": table.clip_label, "ttlkit": table.label}
    for seed in (0, 1):
        plain = PlainTTR(backbone.model, PROMPTS, GENERAL, seed=seed)
        labels[f"plain, seed {seed}"] = [CLASSES[label] for label in _plain_labels(plain, photos)]
    return pd.DataFrame(labels)


def stages(
    spec: str, backbone: Backbone, photos: list[Path], names: Sequence[str] = (*SEGMENTERS, *DETECTORS)
) -> pd.DataFrame:
    """Median seconds an image in each stage, one image at a time, and peak memory: a row for each segmenter.

    Each runs in a fresh process, which loads the backbone `spec`, so that none inherits another's memory.
    """
    rows = []
    for name in names:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            rows.append(
                fresh.submit(measure, name, spec, backbone.device, backbone.precision, photos).result()
            )
    table = pd.DataFrame(rows)
    return table[[*table.columns.drop(["seconds", "peak GB"]), "seconds", "peak GB"]]


def measure(name: str, spec: Any, device: torch.device, precision: str, photos: list[Path]) -> dict[str, Any]:
    """One row of `stages`, in this process."""
    method = f"ttr:segmenter={name}:general={GENERAL}" if name in SEGMENTERS else f"{name}:target=bird"
    model = Classifier(CLASSES, method, backbone=spec, device=str(device), precision=precision)
    laps = defaultdict(list)

    def timed(stage: str, work: Callable[[], Any]) -> Any:
        results: list[Any] = []
        laps[stage].append(seconds(lambda: results.append(work()), device))
        return results[0]

    run = _time_ttr if name in SEGMENTERS else _time_detector
    peak = peak_gigabytes(lambda: run(model, photos, timed), device)
    medians = {stage: statistics.median(times[1:]) for stage, times in laps.items()}
    return {"segmenter": name, **medians, "seconds": sum(medians.values()), "peak GB": peak}


def _plain_labels(plain: PlainTTR, photos: list[Path]) -> list[int]:
    plain.queue.clear()
    return [int(plain(Image.open(photo).convert("RGB"))[0].argmax()) for photo in photos]


def _time_ttr(model: Classifier, photos: list[Path], timed: Callable[..., Any]) -> None:
    method, task, state = model.method, model.task, dict[str, Any]()
    assert isinstance(method, ttr.TTR)
    segmenter = SEGMENTERS[method.segmenter]
    for i in range(method.history):  # so that the queue is full
        method.replay(Batch([model.sample(photos[-1 - i % len(photos)])]), task, state)
    for photo in photos[: 1 + _TIMED]:
        batch = Batch([model.sample(photo)])
        queues = timed("join queue", partial(method.join, batch, state))
        timed("reduce", partial(segmenter.points, batch, queues))
        segments = timed("cluster", partial(method.segment, batch, queues))  # it finds the points done
        cores = timed("identify", partial(method.choose, batch, queues, segments, task))
        timed("classify", partial(method.classify, batch, cores, task))


def _time_detector(model: Classifier, photos: list[Path], timed: Callable[..., Any]) -> None:
    """With a threshold of 0 every photo has a box, whatever it shows."""
    assert isinstance(model.method, detectors.GDINO)
    method, task = dataclasses.replace(model.method, threshold=0.0), model.task
    for loaded in method.models(task):
        loaded.cache = None
    for photo in photos[: 1 + _TIMED]:
        sample = model.sample(photo)
        timed("detect", partial(method.box, sample, task))
        if isinstance(method, detectors.GDINOSAM):
            timed("SAM", partial(method.region, sample, task))
        timed("classify", partial(method.scores, Batch([sample]), task))
