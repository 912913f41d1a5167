"""The book's figures for an NVIDIA GPU: python -m ttlkit.bench.gpu [PART ...] [--out DIR]

It times ttlkit, measures its memory, and compares it with the CPU and across precisions. The weights are
seeded random ones and the photos are generated, so it downloads nothing. It needs the `bench` extra.
"""

import argparse
import dataclasses
import gc
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import torch

import ttlkit
from ttlkit.backbone import Backbone
from ttlkit.backbone.devices import DTYPES, choose_device
from ttlkit.bench import methods, tpt, ttl, ttr
from ttlkit.bench.inputs import class_names, write_photos, write_random_weights
from ttlkit.bench.timing import describe, peak_gigabytes
from ttlkit.entropy import entropy
from ttlkit.evaluation.specs import configure
from ttlkit.inputs.classes import user_classes
from ttlkit.methods.ttl_passes import view_gradients
from ttlkit.support.backbone_names import DEFAULT_BACKBONE, backbone_name
from ttlkit.task import Task

Rows = Iterator[dict[str, Any]]
CHEAPER = {"views": 10, "batch": 2}  # so that the CPU keeps up, and TENT takes a step


@dataclasses.dataclass(frozen=True)
class Checks:
    """Each of `PARTS` is a method here, which gives a table or its rows."""

    spec: str
    device: torch.device
    photos: list[Path]
    rounds: int

    def backbone(self, precision: str | None = None) -> Backbone:
        return Backbone(self.spec, self.device, precision)

    def memory(self) -> Rows:
        """The most that PyTorch reserves, weights included, for all the photos and 1,000 classes."""

        def work(method: str, precision: str) -> None:
            model = ttlkit.Classifier(class_names(1000), method, backbone=self.backbone(precision))
            model.predict(self.photos, progress=False)

        for method in "ttl", "tpt", f"ttr:general={ttr.GENERAL}":
            row: dict[str, Any] = {"method": method.partition(":")[0]}
            for precision in DTYPES:
                gc.collect()  # frees the last backbone
                row[f"peak GB, {precision}"] = peak_gigabytes(partial(work, method, precision), self.device)
            yield row

    def signs(self) -> Rows:
        """How much of the gradient that TTL's step follows has the sign that it has in fp32."""

        def gradients(backbone: Backbone, count: int) -> torch.Tensor:
            model, found = ttlkit.TTL(class_names(count), backbone=backbone), []
            method, task = model.method, model.task
            lora = method.initial(task)
            for sample in map(model.sample, self.photos[:8]):
                hidden = sample.hidden(lora.blocks[0], method.views)
                views, for_b = view_gradients(
                    backbone.vision, lora, hidden, lambda x: entropy(task.logits(x))
                )
                found.append(torch.tensordot(method.weigh(entropy(task.logits(views))), for_b, 1))
            return torch.stack(found)[:, :, ::2].flatten(1)  # Q and V

        backbones = [self.backbone(precision) for precision in ("bf16", "fp16")]
        for count in 10, 1000:
            exact = gradients(backbones[0].fp32, count)
            for backbone in backbones:
                found = gradients(backbone, count)
                same = (found.sign() == exact.sign()).float().mean(1)
                yield {
                    "classes": count,
                    "precision": backbone.precision,
                    "% same sign": 100 * float(same.mean()),
                    "% same sign, worst photo": 100 * float(same.min()),
                    "% rounded to zero": 100 * float(((found == 0) & (exact != 0)).float().mean()),
                }

    def agreement(self) -> Rows:
        """Each method in fp32 on the GPU and on the CPU, which reuses any prompts that the GPU trained."""
        backbones, images = (self.backbone("fp32"), Backbone(self.spec, "cpu", "fp32")), 2
        tasks = {n: [Task(b, user_classes(class_names(n))) for b in backbones] for n in (2, 10)}
        for method in methods.all_methods():
            method = configure(
                method, {name: n for name, n in CHEAPER.items() if getattr(method, name, 0) > n}
            )
            gpu, cpu = (
                torch.stack([x.probabilities for x in methods.prepare(method, task, self.photos, images)()])
                for task in tasks[min(10, methods.class_count(method))]
            )
            yield {
                "method": method.name,
                "images": images,
                "same label": int((gpu.argmax(1) == cpu.argmax(1)).sum()),
                "largest gap in log probability": float((gpu.log() - cpu.log()).nan_to_num(0).abs().max()),
            }

    def ttl(self) -> pd.DataFrame:
        return ttl.compare(None, self.backbone(), self.photos, (100, 1000), self.rounds)

    def ttr(self) -> pd.DataFrame:
        return ttr.compare(self.backbone(), self.photos, self.rounds)

    def tpt(self) -> pd.DataFrame:
        backbone = self.backbone()
        return pd.concat(tpt.compare(backbone, self.photos, class_names(n), self.rounds) for n in (100, 1000))

    def methods(self) -> pd.DataFrame:
        return methods.compare(self.backbone(), self.photos, methods.all_methods(), self.rounds)


PARTS = "memory", "signs", "agreement", "ttl", "ttr", "tpt", "methods"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--out", type=Path, metavar="DIR", help="save each table here as cuda-PART.csv")
    parser.add_argument("--rounds", type=int, default=3, help="take the median of so many (default: 3)")
    args = parser.parse_args()
    if set(args.parts) - set(PARTS) or args.rounds < 1:
        parser.error(f"choose parts from {', '.join(PARTS)}, and at least one round")
    if not torch.cuda.is_available():
        parser.error("PyTorch finds no NVIDIA GPU; `ttlkit bench` times other devices")
    if args.out:
        args.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        spec, device = write_random_weights(DEFAULT_BACKBONE, Path(folder)), choose_device("cuda")
        checks = Checks(spec, device, write_photos(Path(folder)), args.rounds)
        labels = {"backbone": backbone_name(spec), "machine": describe(device)}
        print(" on ".join(labels.values()))
        for part in args.parts or PARTS:
            table = pd.DataFrame(getattr(checks, part)())
            print(f"\n{part}\n{table.to_string(index=False, float_format='%.3g')}", flush=True)
            if args.out:
                table.assign(**labels).to_csv(args.out / f"cuda-{part}.csv", index=False, float_format="%.4g")


if __name__ == "__main__":
    main()
