"""Record how CLIP, TDA, TransCLIP, StatA and consensus label whole test sets and odd folders drawn from them.

    python -m scripts.record_odd_folders [--backbone ViT-B-32/openai --limit 1000]

results/consensus-folders.parquet gets a row for each photo of each folder. Another backbone than the default
gets a file of its own, such as consensus-folders-ViT-B-32-openai.parquet.

- `dataset`, `kind` and `folder` name the folder, and `photo` is a place in the dataset's shuffled order.
- `label` is the true class, or -1 if that is not on the folder's list.
- Each method has a column of answers. `seven` is plain CLIP with the seven templates of consensus.
- `clip confidence` and `consensus confidence` are in whole percent.
"""

import argparse
from pathlib import Path
from typing import cast

import pandas as pd
import torch
from torch import Tensor

from scripts.odd_folders import FOUR, KINDS, NO_CLASS, Folder, Source
from ttlkit import data
from ttlkit.backbone import Backbone
from ttlkit.evaluation.specs import parse_method, with_defaults
from ttlkit.methods.base import Method, WholeSet
from ttlkit.methods.clip import SEVEN_TEMPLATES, mean_text
from ttlkit.sample import Batch
from ttlkit.support.backbone_names import DEFAULT_BACKBONE
from ttlkit.support.locations import cache_folder

RESULTS = Path(__file__).resolve().parent.parent / "results"
RIVALS = [name + prompts for name in ("tda", "transclip", "stata") for prompts in ("", ":prompts=seven")]
METHODS = ["clip", *RIVALS, "consensus"]


class Encoded:
    """Stands for a batch whose embeddings are known, which is all that these methods ask of one."""

    def __init__(self, features: Tensor) -> None:
        self.embeddings = features.clone


def answers(folder: Folder, methods: dict[str, Method]) -> pd.DataFrame:
    labels = folder.labels.numpy()
    columns = {"photo": folder.rows, "label": folder.listed[labels]}
    columns["label"][labels == NO_CLASS] = NO_CLASS
    seven = folder.task.logits(folder.features, mean_text(folder.task, SEVEN_TEMPLATES))
    columns["seven"] = folder.listed[seven.argmax(1).numpy()]
    for name, method in methods.items():
        if isinstance(method, WholeSet):
            logits = method.label(folder.features, folder.task)
        else:
            logits = method.scores(cast(Batch, Encoded(folder.features)), folder.task)
        confidence, prediction = cast(Tensor, logits).softmax(1).max(1)
        columns[name] = folder.listed[prediction.numpy()]
        if name not in RIVALS:
            columns[f"{name} confidence"] = (100 * confidence).round().numpy()
    return pd.DataFrame(columns).astype("int16").assign(kind=folder.kind, folder=folder.number)


def accuracies(table: pd.DataFrame) -> pd.DataFrame:
    """By kind and dataset: the mean over folders of the accuracy on photos whose class is listed."""
    known = table[table.label != NO_CLASS]
    correct = 100 * known[["seven", *METHODS]].eq(known.label, axis=0)
    by_folder = correct.groupby([known.kind, known.dataset, known.folder], sort=False).mean()
    return by_folder.groupby(level=["kind", "dataset"], sort=False).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--backbone", default=DEFAULT_BACKBONE)
    parser.add_argument("--datasets", nargs="+", help="by default the four, and ImageNet unless limited")
    parser.add_argument("--kinds", nargs="+", default=list(KINDS), choices=KINDS)
    parser.add_argument("--limit", type=int, help="draw the folders from only so many images of a dataset")
    parser.add_argument("--embeddings", type=Path, default=cache_folder() / "embeddings", help="kept here")
    parser.add_argument("--out", type=Path, help="the file to write, in place of the one in results/")
    options = parser.parse_args()
    torch.set_flush_denormal(True)  # tiny probabilities would slow a CPU several times over
    backbone, parts = Backbone(options.backbone, "cpu"), []
    for name in options.datasets or [*FOUR, *([] if options.limit else ["imagenet"])]:
        source = Source(name, "test", backbone, options.embeddings, options.limit)
        settings = data.describe(name).settings
        methods = {spec: with_defaults(parse_method(spec), settings.get(spec, {})) for spec in METHODS}
        folders = (folder for kind in options.kinds for folder in source.folders(kind))
        parts += [answers(folder, methods).assign(dataset=name) for folder in folders]
    table = pd.concat(parts, ignore_index=True)
    suffix = "" if options.backbone == DEFAULT_BACKBONE else "-" + options.backbone.replace("/", "-")
    out = options.out or RESULTS / f"consensus-folders{suffix}.parquet"
    table.to_parquet(out, index=False, compression="zstd", compression_level=19)

    scores = accuracies(table)
    means = scores.query("dataset != 'imagenet'").groupby("kind", sort=False).mean()
    print(
        scores.round(1).to_string(),
        "Without ImageNet, the means are:",
        means.round(1).to_string(),
        sep="\n\n",
    )


if __name__ == "__main__":
    main()
