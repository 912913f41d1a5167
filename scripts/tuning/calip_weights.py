"""Choose CALIP's two weights on development images, which its records then skip.

    python scripts/tuning/calip_weights.py

The grid is the authors'. Many of its points can tie on so few images, so the lowest
cross-entropy decides between the most accurate.
"""

from itertools import product

import torch
from torch.nn import functional as F

from ttlkit import data
from ttlkit.backbone import Backbone
from ttlkit.baselines.calip import terms
from ttlkit.evaluation.access import classes_of
from ttlkit.inputs.images import open_image
from ttlkit.sample import Batch, Sample
from ttlkit.task import Task

DATASETS = ("imagenet", "flowers102", "ucf101", "caltech101", "eurosat")
IMAGES = 40  # of each
STEPS = 200


def main() -> None:
    backbone = Backbone("ViT-B-16/openai")
    axes = [(0.001 + (limit - 0.001) * torch.arange(STEPS) / STEPS).tolist() for limit in (2, 0.1)]
    weights = torch.tensor([(1, 0, 0), *product([1], *axes)])  # the first row is CLIP with seven templates
    correct, loss = torch.zeros(2, len(weights))
    for name in DATASETS:
        dataset = data.load(name, split="development")
        examples = dataset.examples[-IMAGES:]
        batch = Batch(Sample(open_image(example.path), backbone) for example in examples)
        found = terms(batch, Task(backbone, classes_of(dataset.benchmark))).cpu()
        for example, three in zip(examples, found, strict=True):
            logits = weights @ three  # [grid, classes]
            correct += logits.argmax(-1) == example.label
            loss -= F.log_softmax(logits, -1)[:, example.label]
    best = 1 + int(loss.masked_fill(correct < correct[1:].max(), torch.inf)[1:].argmin())
    for row in (0, best):
        _, beta2, beta3 = weights[row].tolist()
        print(f"beta2={beta2:.4f} beta3={beta3:.5f}: {correct[row]:.0f} of {IMAGES * len(DATASETS)} correct")


if __name__ == "__main__":
    main()
