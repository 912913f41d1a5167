"""What a method sees of the problem: the backbone and the classes, never a test label."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from pathlib import Path

import torch
from torch import Tensor

from ttlkit.backbone import Backbone
from ttlkit.inputs.classes import Classes
from ttlkit.inputs.images import open_image
from ttlkit.sample import Batch, Memory, Sample
from ttlkit.support.digests import digest
from ttlkit.support.errors import ImageError, InputError


@dataclass(frozen=True)
class Training:
    """Images that a method may fit on. Labels and attributes are empty unless it declares those needs."""

    classes: Classes
    paths: tuple[Path, ...]
    labels: tuple[int, ...] = ()
    attributes: tuple[int, ...] = ()


def check_seed(seed: int) -> int:
    if not isinstance(seed, Real) or not 0 <= seed < 2**63 or seed != int(seed):
        raise InputError(f"The seed is {seed!r}; it must be a whole number from 0 to 2**63 - 1.")
    return int(seed)


class Task(Memory):
    """Shared by the methods of one run. Keep what is fitted or encoded once a run with `once`."""

    def __init__(
        self, backbone: Backbone, classes: Classes, seed: int = 0, training: Training | None = None
    ) -> None:
        super().__init__()
        self.backbone, self.classes, self.seed, self._training = backbone, classes, seed, training
        self.data: Path | None = None  # the dataset's folder, for a method that declares annotations

    @property
    def fp32(self) -> "Task":
        """The same task at full precision."""
        return self.once("fp32", lambda: Task(self.backbone.fp32, self.classes, self.seed))

    def with_access(self, training: Training | None, data: Path | None) -> "Task":
        """This task as one method sees it. The memory stays shared."""
        task = copy.copy(self)
        task._training, task.data = training, data
        return task

    @property
    def text(self) -> Tensor:
        """Unit embeddings of the class prompts, [classes, dimensions], always computed in fp32."""
        return self.once("text", lambda: self.backbone.fp32.class_embeddings(self.classes.prompts))

    def logits(self, embeddings: Tensor, text: Tensor | None = None) -> Tensor:
        """The model's logits for these image embeddings, against `text` or else the class prompts."""
        logits = self.backbone.scale * embeddings @ (self.text if text is None else text).T
        return logits + self.backbone.bias if self.backbone.bias else logits

    def reset(self) -> None:
        """Undo a method's training: its weights, its optimisers, and the layers and hooks that it added.

        What it did in `check` or inside `once` stays. In a run, each method resets only its own copies.
        """
        vars(self.backbone).pop("model", None)

    @property
    def training(self) -> Training:
        if self._training is None:
            raise InputError(
                "This method needs training images; use `ttlkit run` on a dataset that has them."
            )
        return self._training

    def training_batches(self) -> Iterator[Batch]:
        """The training images in their order, a batch at a time."""
        paths, size = self.training.paths, self.backbone.chunk
        for start in range(0, len(paths), size):
            yield Batch(self.training_sample(i) for i in range(start, min(len(paths), start + size)))

    def training_sample(self, index: int) -> Sample:
        path = self.training.paths[index]
        try:
            return Sample(open_image(path), self.backbone, self.seed)
        except ImageError as error:
            raise InputError(f"Training image {path} cannot be read: {error}") from error

    def training_embeddings(self) -> Tensor:
        """CLIP's embeddings of the training images, [images, dimensions]. They are computed only once."""
        key = "training", digest([str(path) for path in self.training.paths])
        return self.once(key, lambda: torch.cat([batch.embeddings() for batch in self.training_batches()]))
