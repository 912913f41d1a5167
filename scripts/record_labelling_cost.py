"""Record what TDA, TransCLIP, StatA and consensus add to one pass through ViT-B/16, on one CPU thread.

    python -m scripts.record_labelling_cost

The embeddings are random, since their values do not change the work. In results/consensus-cost.csv,
`seconds` is the CPU time of labelling, and `passes` is the cost with the encoder's pass, in such passes.
`peak_gb` is the whole process's memory, with the model and the embeddings. Reading it needs Linux.
"""

import multiprocessing
import resource
import time
from pathlib import Path
from typing import Any, cast

import pandas as pd
import torch
from torch.nn import functional as F

from scripts.record_odd_folders import Encoded
from ttlkit import data
from ttlkit.backbone.shared import get_backbone
from ttlkit.evaluation.specs import parse_method
from ttlkit.inputs.classes import user_classes
from ttlkit.methods.base import Streaming, WholeSet
from ttlkit.sample import Batch
from ttlkit.support.backbone_names import DEFAULT_BACKBONE
from ttlkit.task import Task

RESULT = Path(__file__).resolve().parent.parent / "results/consensus-cost.csv"
METHODS = ("tda", "transclip", "stata", "consensus")
CASES = [  # a method, the images, and the dataset that gives the classes
    *((method, 8000, dataset) for dataset in ("flowers102", "imagenet") for method in METHODS),
    *((method, 80_000, "flowers102") for method in METHODS),
    ("consensus", 200_000, "imagenet"),
]


def measure(name: str, images: int, dataset: str) -> dict[str, Any]:
    torch.set_num_threads(1)
    backbone, method = get_backbone(DEFAULT_BACKBONE, "cpu"), parse_method(name)
    task = Task(backbone, user_classes(list(dict.fromkeys(data.describe(dataset).classes))))
    features = torch.randn(images, task.text.shape[1], generator=torch.Generator().manual_seed(0))
    F.normalize(features, dim=1, out=features)
    pixels = torch.zeros(16, 3, 224, 224)
    backbone.encode_images(pixels)
    if isinstance(method, WholeSet):
        method.label(features[:2], task)  # so that the prompts are encoded

    start = time.process_time()
    backbone.encode_images(pixels)
    one_pass, start = (time.process_time() - start) / len(pixels) * images, time.process_time()
    if isinstance(method, WholeSet):
        method.label(features, task)
    else:
        state: dict[str, Any] = {}
        for part in features.split(32):
            cast(Streaming, method).advance(cast(Batch, Encoded(part)), task, state)
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    sizes = {"method": name, "images": images, "classes": len(task.text)}
    return sizes | {"seconds": seconds, "passes": 1 + seconds / one_pass, "peak_gb": peak / 1e9}


def main() -> None:
    rows = []
    for case in CASES:
        with multiprocessing.get_context("fork").Pool(1) as fresh:  # so that each case has its own peak
            rows.append(fresh.apply(measure, case))
        print(rows[-1], flush=True)
        pd.DataFrame(rows).round(3).to_csv(RESULT, index=False, lineterminator="\n")


if __name__ == "__main__":
    main()
