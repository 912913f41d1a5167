"""What whole commands cost on a large store of records. It needs no dataset."""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from ttlkit import data
from ttlkit.evaluation.access import classes_of
from ttlkit.evaluation.jobs import Setup, make_jobs
from ttlkit.evaluation.specs import parse_methods
from ttlkit.inputs.file_digests import FileDigests
from ttlkit.inputs.items import Item
from ttlkit.records.format import SCHEMA
from ttlkit.support.backbone_names import DEFAULT_BACKBONE

CLASSES, IMAGES = ["cat", "dog"], 50_000
METHODS = ["clip", *(f"ttl:views={n}" for n in range(1, 10))]


def commands() -> Iterator[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as work:
        benchmark, out = _write_store(Path(work))
        rows = f"{IMAGES * len(METHODS):,} rows"
        run = ["run", "--dataset", str(benchmark), "--method", ",".join(METHODS), "--out", str(out)]
        for name, command in {
            f"ttlkit run, all of {rows} reused": run,
            f"ttlkit report, {rows}": ["report", str(out)],
            "ttlkit --help": ["--help"],
        }.items():
            start = time.perf_counter()
            subprocess.run([sys.executable, "-m", "ttlkit", *command], check=True, capture_output=True)
            yield {"command": name, "seconds": time.perf_counter() - start}


def _write_store(work: Path) -> tuple[Path, Path]:
    """A benchmark of one-pixel images, and a folder with a made-up row for each image and method."""
    benchmark, out, pixel = work / "many", work / "records", work / "pixel.png"
    Image.new("RGB", (1, 1)).save(pixel)
    for folder in (out, *(benchmark / name for name in CLASSES)):
        folder.mkdir(parents=True)
    for i in range(IMAGES):
        shutil.copyfile(pixel, benchmark / CLASSES[i % 2] / f"{i}.png")
    dataset, digests = data.load(benchmark), FileDigests(out)
    inputs = [digests.of_item(Item(e.id, e.path, e.label)) for e in dataset.examples]
    digests.save()
    about = dataset.benchmark
    setup = Setup(
        about.name, classes_of(about), DEFAULT_BACKBONE, 0, "test", "shuffled", about.source, IMAGES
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
        for job in make_jobs(parse_methods(METHODS), setup)
        for e, given in zip(dataset.examples, inputs)
    ]
    pq.write_table(pa.Table.from_pylist(rows, SCHEMA), out / "records-0.parquet")
    return benchmark, out
