"""Folders of photos as people have them, drawn from a benchmark's embeddings.

`consensus` is tuned on such folders of validation images, and measured on such folders of test images.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ttlkit import data
from ttlkit.backbone import Backbone
from ttlkit.evaluation.access import classes_of
from ttlkit.inputs.images import open_image
from ttlkit.methods.clip import SEVEN_TEMPLATES, mean_text
from ttlkit.sample import Batch, Sample
from ttlkit.task import Task

FOUR = ("flowers102", "ucf101", "caltech101", "eurosat")
IMAGENET_IMAGES = 1000
NO_CLASS = -1  # the label of a photo whose class is not on the list

# Each kind of folder, and how many of them are drawn from a dataset.
KINDS = {
    "whole set": 1,
    "1 photo": 200,
    "10 photos": 50,
    "100 photos": 10,
    "one class": 30,
    "3 classes": 20,
    "half the classes": 3,
    "long tail": 3,  # the rarest class keeps a fiftieth of its photos
    "copies": 10,  # 20 photos, five times each
    "near-duplicates": 3,  # 20 photos, each with four crops that keep 90% or more of it
    "strangers": 3,  # half the classes are struck off the list, but their photos stay
    "short list": 30,  # 2 to 5 similar classes on the list, in uneven numbers, and some absent
}
# ImageNet has about one photo a class here, which is too few for the other kinds.
_FOR_IMAGENET = ("whole set", "1 photo", "10 photos", "100 photos", "copies")
_BURST, _BURST_PHOTOS = 5, 20


@dataclass(frozen=True)
class Folder:
    kind: str
    number: int
    rows: np.ndarray  # of the photos, in the benchmark's shuffled order
    features: Tensor
    labels: Tensor  # places on this folder's list of classes, or NO_CLASS
    listed: np.ndarray  # the benchmark's number for each class on that list
    task: Task

    def accuracy(self, logits: Tensor) -> float:
        """In percent, among the photos whose class is on the list."""
        return 100 * (logits.argmax(1) == self.labels)[self.labels != NO_CLASS].float().mean().item()


class Source:
    """One split of a benchmark. Its embeddings are computed once, and kept in the folder `kept`."""

    def __init__(
        self, name: str, split: str, backbone: Backbone, kept: Path, limit: int | None = None
    ) -> None:
        dataset = data.load(name, split=split)
        self.name, self.examples = name, dataset.examples[: IMAGENET_IMAGES if name == "imagenet" else limit]
        self.task = Task(backbone, classes_of(dataset.benchmark))
        self.labels = np.array([example.label for example in self.examples])
        self._stem = kept / re.sub(r"\W+", "-", f"{name} {split} {len(self.examples)} {backbone.name}")
        self.features = self._embeddings(len(self.examples), views=1)[:, 0]

    def folders(self, kind: str, count: int | None = None) -> Iterator[Folder]:
        """The same folders at every call."""
        if self.name != "imagenet" or kind in _FOR_IMAGENET:
            for number in range(count or KINDS[kind]):
                yield self._folder(kind, number)

    def _folder(self, kind: str, number: int) -> Folder:
        rng = np.random.default_rng([list(KINDS).index(kind), number])
        classes = len(self.task.classes.names)
        rows, listed, most = rng.permutation(len(self.labels)), np.arange(classes), 1000
        kept: np.ndarray = np.ones(classes)  # the share of each class's photos
        match kind:
            case "whole set":
                rows, most = np.sort(rows), len(rows)
            case "1 photo" | "10 photos" | "100 photos":
                most = int(kind.split()[0])
            case "one class" | "3 classes" | "half the classes":
                present = {"one class": 1, "3 classes": 3}.get(kind, classes // 2)
                kept = np.isin(listed, rng.choice(np.unique(self.labels), present, replace=False))
                most = 300 if present <= 3 else most
            case "long tail":
                kept = rng.permutation(np.geomspace(1, 1 / 50, classes))
            case "copies":
                rows = rng.permutation(rows[:_BURST_PHOTOS].repeat(_BURST))
            case "near-duplicates":
                rows = rng.permutation(_BURST * _BURST_PHOTOS)
                bursts = self._embeddings(KINDS[kind] * _BURST_PHOTOS, _BURST)
                photos = number * _BURST_PHOTOS + rows // _BURST
                features, labels = bursts[photos, rows % _BURST], torch.tensor(self.labels[photos])
                return Folder(kind, number, photos, features, labels, listed, self.task)
            case "strangers":
                listed = np.sort(rng.choice(classes, classes // 2, replace=False))
            case "short list":
                first = rng.choice(self.labels)
                similar = (self.task.text @ self.task.text[first]).topk(10).indices[1:].cpu().numpy()
                others = rng.choice(similar, rng.choice([1, 1, 2, 4]), replace=False)
                listed, kept, most = np.sort([first, *others]), np.zeros(classes), 200
                kept[first], kept[others] = 1, rng.choice([0, 0.1, 0.3, 1], len(others))
        rows = rows[rng.random(len(rows)) < kept[self.labels[rows]]][:most]
        places = np.full(classes, NO_CLASS)
        places[listed] = range(len(listed))
        labels = torch.tensor(places[self.labels[rows]])
        return Folder(kind, number, rows, self.features[rows], labels, listed, self._task_with(listed))

    def _task_with(self, listed: np.ndarray) -> Task:
        """A task with only those classes. It takes its prompts' embeddings from the whole task's."""
        whole = self.task.classes
        if len(listed) == len(whole.names):
            return self.task
        lists: dict[str, Any] = {
            part: tuple(getattr(whole, part)[k] for k in listed) for part in ("names", "phrases", "prompts")
        }
        task = Task(self.task.backbone, replace(whole, **lists))
        mean_text(self.task, SEVEN_TEMPLATES)
        task.memory["text"] = self.task.text[listed]
        task.memory["mean text", SEVEN_TEMPLATES] = self.task.memory["mean text", SEVEN_TEMPLATES][listed]
        return task

    def _embeddings(self, images: int, views: int) -> Tensor:
        """[images, views, dimensions], on the CPU. View 0 is the centre crop."""
        file, backbone = Path(f"{self._stem}-{views}.npy"), self.task.backbone
        if not file.exists():
            parts = []
            for start in range(0, images, backbone.chunk):
                examples = self.examples[start : min(images, start + backbone.chunk)]
                batch = Batch(Sample(open_image(example.path), backbone) for example in examples)
                if views == 1:
                    parts.append(batch.embeddings()[:, None])
                else:
                    parts.append(torch.stack([s.with_smallest_crop(0.9).embeddings(views) for s in batch]))
            file.parent.mkdir(parents=True, exist_ok=True)
            np.save(file, torch.cat(parts).half().cpu().numpy())
        return F.normalize(torch.from_numpy(np.load(file)).float(), dim=-1)
