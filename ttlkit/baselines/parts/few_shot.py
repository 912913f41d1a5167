"""Prompts that are trained on a few labelled images a class, or read from a published checkpoint."""

import math
import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import functional as F
from tqdm import trange

from ttlkit.backbone import Backbone
from ttlkit.baselines.parts.checkpoints import Shapes, read_checkpoint
from ttlkit.baselines.parts.gradients import Piece, Trace, descend, trainable
from ttlkit.baselines.parts.prompt import Prompt
from ttlkit.inputs.views import as_array, random_view
from ttlkit.methods.base import Method, Need
from ttlkit.support.digests import digest, file_digest, seed_from
from ttlkit.support.errors import InputError
from ttlkit.support.files import replacing
from ttlkit.support.locations import cache_folder
from ttlkit.task import Task

WARM_UP_LR = 1e-5
SHARED_EPOCHS = 10  # CoCoOp's, for which it finds the embeddings that CoOp made


class Shots:
    """Up to `count` training images of each class, with a new random crop of each in every epoch."""

    def __init__(self, task: Task, count: int) -> None:
        training, by_class = task.training, defaultdict(list)
        for index in shuffled(len(training.paths), task.seed):
            by_class[training.labels[index]].append(index)
        self.task, self.indices = task, sorted(i for some in by_class.values() for i in some[:count])
        self.labels = torch.tensor([training.labels[i] for i in self.indices], device=task.backbone.device)
        self.digest = digest([(file_digest(training.paths[i]), training.labels[i]) for i in self.indices])

    def crops(self, epoch: int, rows: Sequence[int]) -> Tensor:
        size, samples = (
            self.task.backbone.framing.size,
            (self.task.training_sample(self.indices[r]) for r in rows),
        )
        return torch.from_numpy(as_array([random_view(s.image, size, s.seed, epoch + 1) for s in samples]))

    def embeddings(self, epoch: int, rows: Sequence[int]) -> Tensor:
        backbone, everything = self.task.backbone, range(len(self.indices))

        def encode(some: Sequence[int]) -> Tensor:
            return backbone.chunked(
                lambda part: (backbone.encode_images(backbone.normalise(self.crops(epoch, some[part]))),),
                len(some),
            )[0]

        if epoch >= SHARED_EPOCHS:
            return encode(rows)
        return self.task.once(("shots", self.digest, epoch), lambda: encode(everything))[list(rows)]


@dataclass(frozen=True)
class FewShot(Method):
    """Cross-entropy and SGD, as in CoOp's code. What is learned carries over to any class names."""

    checkpoint: Path | None = None  # in place of training
    training: str = "imagenet/train"
    shots: int = 16
    epochs: int = 50

    batch_size: ClassVar[int]
    training_lr: ClassVar[float]

    @property
    def needs(self) -> tuple[Need, ...]:
        return (Need.CHECKPOINT,) if self.checkpoint else (Need.TRAINING_IMAGES, Need.LABELS)

    def shapes(self, backbone: Backbone) -> Shapes:
        """The learned tensors, under their names in a published checkpoint."""
        raise NotImplementedError

    def initial(self, prompt: Prompt, task: Task) -> list[Tensor]:
        raise NotImplementedError

    def encode(
        self, parameters: Sequence[Tensor], prompt: Prompt, shots: Shots, epoch: int, rows: Sequence[int]
    ) -> tuple[list[Piece], list[Piece]]:
        """Unit embeddings of a training batch, and of the classes."""
        raise NotImplementedError

    def check(self, task: Task) -> None:
        self.require(self.shots >= 1, "shots must be at least 1")
        self.require(self.epochs >= 2, "epochs must be at least 2, as the first only warms up")
        if self.checkpoint:
            self.learned(task)
            return
        try:
            classes = task.training.classes
        except InputError as error:
            raise InputError(
                f"{self.name} needs trained prompts; set checkpoint=FILE, "
                "or use `ttlkit run` with training=[DATASET/]SPLIT to train them."
            ) from error
        self.initial(Prompt(task.backbone, classes), task)

    def learned(self, task: Task) -> list[Tensor]:
        """Trained prompts are saved in the user's cache folder, so that every dataset can use them."""

        def read() -> list[Tensor]:
            shapes = self.shapes(task.backbone)
            return read_checkpoint(self.checkpoint or self._saved(task, shapes), shapes, task.backbone.device)

        return task.once((self.name, self.checkpoint, self.training, self.shots, self.epochs), read)

    def _saved(self, task: Task, shapes: Shapes) -> Path:
        shots, classes, backbone = Shots(task, self.shots), task.training.classes, task.backbone
        recipe = self.version, self.epochs, task.seed, backbone.name, backbone.precision
        key = digest(recipe, shots.digest, classes.template, classes.prompts)
        path = cache_folder() / "prompts" / f"{self.name}-{key}.pt"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            state = {name: x.detach().cpu() for name, x in zip(shapes, self.train(shots), strict=True)}
            with replacing(path) as file:
                torch.save({"state_dict": state, "epoch": self.epochs}, file)
        return path

    @torch.enable_grad()
    def train(self, shots: Shots) -> list[Tensor]:
        task, count = shots.task, len(shots.indices)
        prompt, size = Prompt(task.backbone, task.training.classes), min(self.batch_size, count)
        parameters = trainable(self.initial(prompt, task))
        optimizer = torch.optim.SGD(parameters, momentum=0.9, weight_decay=5e-4)

        def step(epoch: int, rows: list[int]) -> None:
            traces = [Trace(p, parameters) for p in self.encode(parameters, prompt, shots, epoch, rows)]
            descend(optimizer, lambda *both: F.cross_entropy(task.logits(*both), shots.labels[rows]), *traces)

        for epoch in trange(self.epochs, desc=f"Training {self.name}", unit="epoch", delay=5, disable=None):
            decay = (1 + math.cos(math.pi * (epoch - 1) / self.epochs)) / 2
            optimizer.param_groups[0]["lr"] = self.training_lr * decay if epoch else WARM_UP_LR
            order = shuffled(count, task.seed, epoch)
            for start in range(0, count - size + 1, size):  # a last, smaller batch is left out
                step(epoch, order[start : start + size])
        return parameters


def shuffled(count: int, *seeds: int) -> list[int]:
    return random.Random(seed_from(*seeds)).sample(range(count), count)


def new_linear(inputs: int, outputs: int, generator: torch.Generator) -> list[Tensor]:
    """Weight and bias, distributed as those of `torch.nn.Linear`, which draws from the global generator."""
    bound = inputs**-0.5
    shapes = (outputs, inputs), (outputs,)
    return [torch.empty(shape, device="cpu").uniform_(-bound, bound, generator=generator) for shape in shapes]
