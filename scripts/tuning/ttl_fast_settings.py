"""Choose ttl-fast's settings on development images: python scripts/tuning/ttl_fast_settings.py CACHE_FOLDER

Each image's view logits, and TTL's answer at each number of views, are computed once and cached, so that
trying a stopping rule costs nothing. Two cheaper kinds of view are tried for real. It needs an x86 CPU with
bf16 and VNNI instructions, and writes results/ttl-fast-development.csv and results/timings/views.csv.
"""

import copy
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional as F

from ttlkit import data
from ttlkit.backbone import Backbone
from ttlkit.backbone.linear import Linear
from ttlkit.backbone.towers import Vision
from ttlkit.bench.timing import describe, interleave
from ttlkit.entropy import entropy
from ttlkit.evaluation.access import classes_of
from ttlkit.evaluation.specs import parse_method
from ttlkit.inputs.images import open_image
from ttlkit.inputs.views import as_array, random_view
from ttlkit.methods.ttl import TTL
from ttlkit.methods.ttl_fast import TTLFast
from ttlkit.methods.ttl_passes import view_gradients
from ttlkit.sample import Batch, Sample
from ttlkit.support.digests import digest
from ttlkit.task import Task

RESULTS = Path(__file__).resolve().parents[2] / "results"
DATASETS = ("imagenet", "flowers102", "ucf101", "caltech101", "eurosat")
IMAGES = 36  # of each
SUREST = 0.9  # no rule adds views above this, so TTL is not run there
COUNTS = (3, 5, 7, 9, 13, 17, 21, 25, 33, 41, 49, 64)
RULES = [
    "ttl-fast",
    *(f"ttl-fast:sure={sure}" for sure in (0.4, 0.7, 0.8)),
    *(f"ttl-fast:clear={clear}" for clear in (1, 1.5, 2)),
    *(f"ttl-fast:checks={checks}" for checks in ("5+9+13+17+21+25+33+41+49+64", "9+17+25+33+41+49+64", "64")),
]
TRIAL = TTLFast(clear=1.5)  # the rule for the cheaper views
FROZEN = 9  # blocks before the adapters


class Int8:
    """A linear layer with a scale for each token and for each row of weights."""

    def __init__(self, layer: Linear) -> None:
        weight, self.bias = layer._source * layer._gain, layer._bias
        self.scales = weight.abs().amax(1) / 127
        rounded = (weight / self.scales[:, None]).round().to(torch.int8)
        self.weight = torch.ops.onednn.qlinear_prepack(rounded, [8 * 197, weight.shape[1]])
        self.zeros = torch.zeros(len(weight), dtype=torch.int64)

    def __call__(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        scale = x.abs().amax(-1, keepdim=True).clamp_min(1e-6) / 126
        # oneDNN's fast kernel takes unsigned inputs.
        rounded = (x / scale).round_().to(torch.int8).view(torch.uint8).bitwise_xor_(128)
        y = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, 128, self.weight, self.scales, self.zeros, None, 1.0, 0, x.dtype, "none", [], ""
        )
        y.mul_(scale).add_(self.bias)
        return y if residual is None else y.add_(residual)

    def then_silu(self, x: Tensor) -> Tensor:
        return F.silu(self(x), inplace=True)


def in_int8(vision: Vision) -> Vision:
    def layers(block: Any) -> dict[str, Any]:
        rest = {name: Int8(getattr(block, name)) for name in ("out", "up", "down")}
        return rest | {"joint_qkv": Int8(block.joint_qkv)}

    cheap = copy.copy(vision)
    cheap.blocks = [replace(block, **layers(block)) for block in vision.blocks[:FROZEN]]
    return cheap


def with_grid(vision: Vision, side: int) -> Vision:
    """For smaller views, with resampled position embeddings."""
    cheap, positions = copy.copy(vision), vision.module.positional_embedding
    square = positions[1:].T.reshape(1, -1, *vision.grid)
    patches = F.interpolate(square, side, mode="bicubic", antialias=True).flatten(2)[0].T
    cheap.grid, cheap.module = (side, side), copy.copy(vision.module)
    cheap.module._parameters = vision.module._parameters | {
        "positional_embedding": torch.cat([positions[:1], patches])
    }
    return cheap


def gradients(task: Task, hidden: Tensor) -> tuple[Tensor, ...]:
    return view_gradients(
        task.backbone.vision, TTL().initial(task), hidden, lambda x: entropy(task.logits(x))
    )


def views_by(cheap: Vision, sample: Sample, task: Task, views: range) -> tuple[Tensor, ...]:
    crops = as_array([random_view(sample.image, 16 * cheap.grid[0], sample.seed, i) for i in views])
    pixels = task.backbone.normalise(torch.from_numpy(crops))
    return task.backbone.chunked(
        lambda part: gradients(task, cheap.run(cheap.embed(pixels[part]), stop=FROZEN)), len(views)
    )


def trial(cheap: Vision, sample: Sample, task: Task) -> tuple[int, int]:
    """The prediction and the number of views, with all views but the centre through `cheap`."""
    vision, lora, centre = task.backbone.vision, TTL().initial(task), sample.hidden(FROZEN, 1)
    found = gradients(task, centre)
    for n in TRIAL.checks:
        more = views_by(cheap, sample, task, range(len(found[0]), n))
        embeddings, for_b = found = tuple(map(torch.cat, zip(found, more)))
        if TRIAL.settled(task.logits(embeddings)[None]):
            break
    lora.b.grad = torch.tensordot(TTL().weigh(entropy(task.logits(embeddings))), for_b, 1)
    torch.optim.AdamW([lora.b], lr=TTL().lr).step()
    return int(task.logits(vision.head(vision.run(centre, FROZEN, adapter=lora))).argmax()), n


def measure(sample: Sample, task: Task, cheaper: dict[str, Vision]) -> dict[str, Any]:
    found: dict[str, Any] = {"centre": task.logits(Batch([sample]).embeddings())[0]}
    confidence = found["centre"].softmax(0).max()
    if confidence < SUREST:
        found["views"] = TTL().adapt(sample, task).view_logits
        found["answers"] = {n: int(TTL(views=n).adapt(sample, task).logits.argmax()) for n in COUNTS}
    if confidence < TRIAL.sure:
        found |= {name: trial(cheap, sample, task) for name, cheap in cheaper.items()}
    return found


def by_rule(rule: Any, found: dict[str, Any]) -> tuple[int, int]:
    if found["centre"].softmax(0).max() >= rule.sure:
        return int(found["centre"].argmax()), 1
    n = next(n for n in rule.checks if rule.settled(found["views"][None, :n]))
    return found["answers"][n], n


def main(cache: Path) -> None:
    cache.mkdir(parents=True, exist_ok=True)
    backbone, rows = Backbone(device="cpu", precision="bf16"), []
    cheaper = {"160 pixels": with_grid(backbone.vision, 10), "int8": in_int8(backbone.vision)}
    for name in DATASETS:
        dataset = data.load(name, split="development")
        task = Task(backbone, classes_of(dataset.benchmark))
        for example in dataset.examples[:IMAGES]:
            sample, file = (
                Sample(open_image(example.path), backbone),
                cache / f"{digest(name, example.id)}.pt",
            )
            if not file.exists():
                torch.save(measure(sample, task, cheaper), file)
            found = torch.load(file)
            answers = {rule: by_rule(parse_method(rule), found) for rule in RULES}
            answers |= {kind: found.get(kind) or by_rule(TRIAL, found) for kind in cheaper}
            ttl = found.get("answers", {}).get(64, "")
            rows += [[name, example.id, variant, *answer, ttl] for variant, answer in answers.items()]
    table = pd.DataFrame(rows, columns=["dataset", "image", "variant", "prediction", "views", "ttl"])
    table.to_csv(RESULTS / "ttl-fast-development.csv", index=False, lineterminator="\n")

    kinds = {"exact": backbone.vision} | cheaper
    turns = {kind: partial(views_by, cheap, sample, task, range(1, 9)) for kind, cheap in kinds.items()}
    interleave(turns, 1, backbone.device)
    times = pd.Series(interleave(turns, 5, backbone.device), name="seconds").rename_axis("views") / 8
    times.to_frame().assign(machine=describe(backbone.device)).to_csv(
        RESULTS / "timings" / "views.csv", float_format="%.4g", lineterminator="\n"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
