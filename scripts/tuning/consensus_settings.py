"""Choose the settings of `consensus` on validation images and on 1,000 of ImageNet's training images.

    python -m scripts.tuning.consensus_settings

The method is differentiable, so Adam moves all its weights at once, over folders of every kind. A grid then
chooses the two settings of its confidence. The search goes to results/consensus-search.csv, whose last row
holds the defaults. No test image is read.
"""

import argparse
import math
from collections.abc import Mapping
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from scripts.odd_folders import FOUR, KINDS, NO_CLASS, Folder, Source
from ttlkit.backbone import Backbone
from ttlkit.methods.clip import SEVEN_TEMPLATES, mean_text
from ttlkit.methods.consensus import Consensus
from ttlkit.methods.consensus_space import Space
from ttlkit.records.statistics import calibration_error
from ttlkit.support.locations import cache_folder

RESULT = Path(__file__).resolve().parents[2] / "results/consensus-search.csv"
# From rough trials on the same validation images, which also fixed the method's form and its constants.
START = {
    "classmates": 2.8, "coverage": 0.5, "coverage_width": 0.075, "short_list": 3.0, "prompts": 0.5,
    "full_prompts": 0.26, "contrast": 7.0, "likeness": 7.5, "agreement": 1.9, "damping": 0.45, "favour": 0.9,
    "sharpness": 2.0,
}  # fmt: skip
# How much each kind of folder counts. One photo alone gets the prompts' answer, whatever the settings.
WEIGHTS = {
    "whole set": 8, "10 photos": 0.5, "100 photos": 1, "one class": 0.5, "3 classes": 1,
    "half the classes": 0.7, "long tail": 0.7, "copies": 0.5, "strangers": 0.5, "short list": 1.5,
}  # fmt: skip
HARM = 2  # a folder on which consensus is below CLIP counts this many times
STEPS, RATE = 80, 0.05


class Case(NamedTuple):
    """A folder, with everything that the settings do not affect."""

    folder: Folder
    text: Tensor
    space: Space
    clip: float  # accuracy

    @classmethod
    def of(cls, folder: Folder) -> "Case":
        task, features = folder.task, folder.features
        text = mean_text(task, SEVEN_TEMPLATES)
        space = Space.of(features, text, Consensus.neighbours)
        return cls(folder, task.backbone.scale * text, space, folder.accuracy(task.logits(features)))

    def logits(self, method: Consensus) -> Tensor:
        return method.agree(self.folder.features, self.text, self.space)


Cases = Mapping[str, Mapping[str, list[Case]]]  # by kind of folder, then by dataset


def gradient(logarithms: Tensor, case: Case) -> Tensor:
    """Of a smooth stand-in for the error: minus the mean root of the true class's probability."""
    settings: dict[str, Any] = dict(zip(START, logarithms.exp()))
    logits, labels = case.logits(Consensus(**settings, doubt=0)), case.folder.labels
    known = labels != NO_CLASS
    loss = -2 * (logits.log_softmax(1)[known, labels[known]] / 2).exp().mean()
    (slope,) = torch.autograd.grad(loss, logarithms)
    harmed = case.folder.accuracy(logits) < case.clip
    return slope / max(1, 2 * slope.norm().item()) * (HARM if harmed else 1)


def calibration(method: Consensus, cases: Cases) -> float:
    """The mean calibration error of the whole sets."""
    errors = []
    for (case,) in cases["whole set"].values():
        confidence, prediction = case.logits(method).softmax(1).max(1)
        errors.append(calibration_error((prediction == case.folder.labels).numpy(), confidence.numpy()))
    return float(np.mean(errors))


def row(stage: str, method: Consensus, cases: Cases) -> dict[str, Any]:
    """The settings, and their gain over CLIP in points on each kind of folder."""
    gains = {
        (kind, name): np.mean([case.folder.accuracy(case.logits(method)) - case.clip for case in some])
        for kind, datasets in cases.items()
        for name, some in datasets.items()
    }
    table = pd.Series(gains).unstack()
    print(stage, method, table.round(1), sep="\n", flush=True)
    means = table.drop(columns="imagenet").mean(axis=1).to_dict()
    extra = {"imagenet": table.imagenet["whole set"], "worst gain": table.min().min()}
    return {"stage": stage, **asdict(method), **means, **extra, "calibration": calibration(method, cases)}


def search(cases: Cases) -> pd.DataFrame:
    logarithms = torch.tensor([math.log(value) for value in START.values()], requires_grad=True)
    adam, rng = torch.optim.Adam([logarithms], betas=(0.8, 0.95)), np.random.default_rng(0)

    def current() -> Consensus:
        rounded: dict[str, Any] = {k: float(f"{v:.2g}") for k, v in zip(START, logarithms.exp().tolist())}
        return Consensus(**rounded, doubt=0)

    rows = [row("start", current(), cases)]
    for step in range(1, STEPS + 1):
        logarithms.grad = torch.zeros_like(logarithms)
        for turn, (kind, weight) in enumerate(WEIGHTS.items(), step):
            some = list(cases[kind].values())[turn % len(cases[kind])]  # the datasets take turns
            drawn = rng.choice(len(some), 1 + len(some) // 15)
            logarithms.grad += weight * sum(gradient(logarithms, some[i]) for i in drawn) / len(drawn)
        adam.param_groups[0]["lr"] = RATE * min(1, 2 * (1 - step / STEPS))
        adam.step()
        if step % 40 == 0:
            rows.append(row(f"step {step}", current(), cases))

    grid = [
        replace(current(), sharpness=s, doubt=d) for s, d in product((1, 1.2, 1.4, 1.7), (0, 0.15, 0.3, 0.5))
    ]
    tried = {method: calibration(method, cases) for method in grid}
    rows += [{"stage": "confidence", **asdict(m), "calibration": error} for m, error in tried.items()]
    return pd.DataFrame([*rows, row("chosen", min(tried, key=tried.__getitem__), cases)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--embeddings", type=Path, default=cache_folder() / "embeddings", help="kept here")
    kept, backbone = parser.parse_args().embeddings, Backbone("ViT-B-16/openai", "cpu")
    torch.set_flush_denormal(True)  # tiny probabilities would slow a CPU several times over
    sources = [Source(name, "validation", backbone, kept) for name in FOUR]
    sources.append(Source("imagenet", "train", backbone, kept))
    cases = {
        kind: {s.name: some for s in sources if (some := [Case.of(folder) for folder in s.folders(kind)])}
        for kind in KINDS
        if kind in WEIGHTS
    }
    search(cases).round(3).to_csv(RESULT, index=False, lineterminator="\n")


if __name__ == "__main__":
    main()
