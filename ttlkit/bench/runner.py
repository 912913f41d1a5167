"""What the runner costs: python -m ttlkit.bench.runner [--out F.csv]

Each row is a ratio of interleaved timings, or seconds. It needs no dataset.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import open_clip
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from PIL import Image

import ttlkit
from ttlkit.backbone import Backbone
from ttlkit.backbone.devices import DTYPES
from ttlkit.bench.inputs import write_photos
from ttlkit.bench.timing import interleave
from ttlkit.evaluation.jobs import Setup, make_jobs
from ttlkit.evaluation.specs import parse_methods
from ttlkit.inputs.file_digests import FileDigests
from ttlkit.inputs.items import Item
from ttlkit.records.format import SCHEMA

CLASSES = ["cat", "dog"]
Figure = tuple[str, float]


def ratios(work: Path, backbone: Backbone) -> Iterator[Figure]:
    benchmark = work / "photos"
    for name in CLASSES:
        (benchmark / name).mkdir(parents=True)
        write_photos(benchmark / name)
    photos, device = sorted(benchmark.glob("*/*")), backbone.device

    def run(methods: str, limit: int | None = None, on: Backbone = backbone) -> object:
        out = tempfile.mkdtemp(dir=work)
        return ttlkit.evaluate(methods, benchmark, limit=limit, out=out, backbone=on, progress=False)

    run("clip,ttl", 1)
    ttl = {
        "predict": lambda: ttlkit.TTL(CLASSES, backbone=backbone).predict(photos[:2], progress=False),
        "run": lambda: run("clip,ttl", 2),
        "alone": lambda: run("ttl", 2),
        "ablations": lambda: run("clip,ttl,ttl-ablations", 2),
    }
    times = interleave(ttl, 3, device)
    yield "run / predict, TTL", times["run"] / times["predict"]
    yield "CLIP + TTL + 24 ablations / TTL alone", times["ablations"] / times["alone"]

    for variant in dict.fromkeys([backbone, backbone.fp32]):
        run("clip", 8, variant)
        clip = {
            "predict": lambda b=variant: ttlkit.ZeroShot(CLASSES, backbone=b).predict(photos, progress=False),
            "run": lambda b=variant: run("clip", on=b),
            "plain": lambda b=variant: plain_zero_shot(b, photos),
        }
        times = interleave(clip, 3, device)
        yield f"run / predict, zero-shot, {variant.precision}", times["run"] / times["predict"]
        yield f"plain open_clip loop / run, zero-shot, {variant.precision}", times["plain"] / times["run"]


@torch.no_grad()
def plain_zero_shot(backbone: Backbone, photos: list[Path]) -> list[torch.Tensor]:
    model, device, answers = backbone.model, backbone.device, []
    preprocess = open_clip.image_transform(backbone.framing.size, is_train=False)
    with torch.autocast(device.type, DTYPES[backbone.precision], enabled=backbone.precision != "fp32"):
        text = model.encode_text(open_clip.tokenize(CLASSES).to(device), normalize=True)
        for start in range(0, len(photos), backbone.chunk):
            batch = [preprocess(Image.open(path)) for path in photos[start : start + backbone.chunk]]
            answers.append((model.encode_image(torch.stack(batch).to(device)) @ text.T).argmax(-1))
    return answers


def large_store(work: Path) -> Iterator[Figure]:
    """Whole commands on 50,000 one-pixel images and ten methods, whose rows are made up."""
    from ttlkit import data
    from ttlkit.evaluation.access import classes_of
    from ttlkit.support.backbone_names import DEFAULT_BACKBONE

    benchmark, out, pixel = work / "many", work / "records", work / "pixel.png"
    Image.new("RGB", (1, 1)).save(pixel)
    for folder in (out, *(benchmark / name for name in CLASSES)):
        folder.mkdir(parents=True)
    for i in range(50_000):
        shutil.copyfile(pixel, benchmark / CLASSES[i % 2] / f"{i}.png")
    dataset, digests = data.load(benchmark), FileDigests(out)
    inputs = [digests.of_item(Item(e.id, e.path, e.label)) for e in dataset.examples]
    digests.save()
    about, methods = dataset.benchmark, ",".join(["clip", *(f"ttl:views={n}" for n in range(1, 10))])
    setup = Setup(
        about.name, classes_of(about), DEFAULT_BACKBONE, 0, "test", "shuffled", about.source, 50_000
    )
    shared = {
        "group": "",
        "confidence": 0.9,
        "error": "",
        "details": "{}",
        "created": pd.Timestamp.now("UTC"),
    }
    rows = [
        job.columns | shared | {"image": e.id, "label": e.label, "prediction": e.label, "inputs": given}
        for job in make_jobs(parse_methods(methods), setup)
        for e, given in zip(dataset.examples, inputs)
    ]
    pq.write_table(pa.Table.from_pylist(rows, SCHEMA), out / "records-0.parquet")
    commands = {
        "ttlkit run, all of 500,000 rows reused": [
            "run",
            "--dataset",
            benchmark,
            "--method",
            methods,
            "--out",
            out,
        ],
        "ttlkit report, 500,000 rows": ["report", out],
        "ttlkit --help": ["--help"],
    }
    for name, command in commands.items():
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "ttlkit", *map(os.fspath, command)], check=True, capture_output=True
        )
        yield f"{name} (seconds)", time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path)
    out = parser.parse_args().out
    with tempfile.TemporaryDirectory() as work:
        table = pd.DataFrame(
            [*ratios(Path(work), Backbone()), *large_store(Path(work))], columns=["what", "value"]
        )
    print(table.to_string(index=False, float_format="%.2f"))
    if out:
        table.to_csv(out, index=False, float_format="%.2f")


if __name__ == "__main__":
    main()
