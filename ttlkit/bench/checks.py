"""Checks of a GPU: its memory, its gradients at each precision, and its answers beside the CPU's."""

import gc
import traceback
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ttlkit.backbone import Backbone
from ttlkit.backbone.devices import DTYPES
from ttlkit.bench import methods, ttr
from ttlkit.bench.inputs import class_names
from ttlkit.bench.timing import peak_gigabytes, run
from ttlkit.evaluation.specs import configure, parse_method
from ttlkit.inputs.classes import user_classes
from ttlkit.inputs.images import open_image
from ttlkit.methods.base import Method
from ttlkit.methods.ttl import TTL
from ttlkit.sample import Batch, Sample
from ttlkit.task import Task

Rows = Iterator[dict[str, Any]]
MANY_CLASSES = 1000
SMALL_PASS = 64  # the views in a pass on a GPU with little memory, such as Colab's T4
CHEAPER = {"views": 10, "batch": 2}  # so that the CPU keeps up, and TENT takes a step
AGREEMENT_IMAGES, SIGN_IMAGES = 4, 8


def memory(spec: str, device: torch.device, photos: list[Path]) -> Rows:
    """The most memory that a run with 1,000 classes takes, weights included. It grows with a pass."""
    for precision in DTYPES:
        gc.collect()  # frees the last backbone
        others = torch.cuda.memory_allocated(device) / 1e9 if device.type == "cuda" else 0
        backbone = Backbone(spec, device, precision)
        for chunk in sorted({min(SMALL_PASS, backbone.chunk), backbone.chunk}):
            backbone.chunk = chunk
            batch = photos[: max(1, chunk // 8)]  # one whole batch of a method with 64 views
            for name, files in ("ttl", batch), ("tpt", batch), (f"ttr:general={ttr.GENERAL}", photos * 8):
                method = parse_method(name)
                gc.collect()
                work = partial(
                    run, [method], Task(backbone, user_classes(class_names(MANY_CLASSES))), files[:chunk]
                )
                peak = peak_gigabytes(work, device) - others
                yield {"method": method.name, "precision": precision, "views a pass": chunk, "peak GB": peak}
                del work
        del backbone


def signs(spec: str, device: torch.device, photos: list[Path]) -> Rows:
    """How much of the gradient that TTL's step follows has the sign that it has in fp32."""
    backbones = [Backbone(spec, device, precision) for precision in ("bf16", "fp16")]
    for count in 10, MANY_CLASSES:
        exact = _gradients(backbones[0].fp32, count, photos[:SIGN_IMAGES])
        for backbone in backbones:
            found = _gradients(backbone, count, photos[:SIGN_IMAGES])
            same = (found.sign() == exact.sign()).float().mean(1)
            yield {
                "classes": count,
                "precision": backbone.precision,
                "% same sign": 100 * float(same.mean()),
                "% same sign, worst photo": 100 * float(same.min()),
                "% rounded to zero": 100 * float(((found == 0) & (exact != 0)).float().mean()),
            }


def _gradients(backbone: Backbone, classes: int, photos: list[Path]) -> Tensor:
    """The gradient of TTL's loss for B of Q and V, [photos, values]."""
    method, task = TTL(), Task(backbone, user_classes(class_names(classes)))
    passes = method.passes(Batch(Sample(open_image(photo), backbone) for photo in photos), task)
    every_view = torch.arange(method.views, device=backbone.device).expand(len(photos), -1)
    entropies = passes.entropies(passes.adapters, every_view)
    (gradient,) = torch.autograd.grad((method.weigh(entropies) * entropies).sum(), passes.adapters.b)
    return gradient[:, :, ::2].flatten(1)


def agreement(spec: str, backbone: Backbone, photos: list[Path], chosen: Sequence[Method]) -> Rows:
    """Each method in fp32 on the GPU and on the CPU, which reuses any prompts that the GPU trained."""
    backbones = backbone.fp32, Backbone(spec, "cpu", "fp32")
    tasks = {n: [Task(each, user_classes(class_names(n))) for each in backbones] for n in (2, 10)}
    for method in chosen:
        method = configure(method, {name: n for name, n in CHEAPER.items() if getattr(method, name, 0) > n})
        row = {"method": method.name, "images": AGREEMENT_IMAGES}
        try:
            gpu, cpu = (
                _probabilities(method, task, photos) for task in tasks[min(10, methods.class_count(method))]
            )
        except Exception as error:  # the other methods are still worth checking
            traceback.print_exc()
            yield row | {"error": f"{type(error).__name__}: {error}".splitlines()[0]}
            continue
        yield row | {
            "same label": int((gpu.argmax(1) == cpu.argmax(1)).sum()),
            "largest gap in log probability": float((gpu.log() - cpu.log()).nan_to_num(0).abs().max()),
            "error": "",
        }


def _probabilities(method: Method, task: Task, photos: list[Path]) -> Tensor:
    outcomes = methods.prepare(method, task, photos, AGREEMENT_IMAGES)()
    if errors := [outcome.error for outcome in outcomes if outcome.error]:
        raise FloatingPointError(errors[0])
    return torch.stack([outcome.probabilities for outcome in outcomes if outcome.probabilities is not None])
