"""The three kinds of method: for one image at a time, for a stream, and for a whole set at once.

This module does not load torch, so that the table of methods can name their needs.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from ttlkit.support.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor

    from ttlkit.sample import Batch
    from ttlkit.task import Task


class Need(StrEnum):
    """What a method may consume beyond the test image and the class names. It gets only what it declares."""

    TRAINING_IMAGES = "training images"  # those that its `training` setting names, as "[dataset/]split"
    LABELS = "training labels"
    GROUP_LABELS = "training group labels"
    TEST_GROUP_LABELS = "test group labels"
    ANNOTATIONS = "test annotations"  # boxes or masks, found through `batch.names` and `task.data`
    ATTRIBUTE_PROMPTS = "attribute prompts"
    GENERAL_PROMPT = "general prompt"
    CHECKPOINT = "trained checkpoint"
    OTHER_MODEL = "another model"
    STREAM = "stream"  # the earlier test images
    WHOLE_SET = "whole set"  # all the other test images


class Scores(NamedTuple):
    logits: Tensor  # [images, classes]
    details: list[dict[str, Any]]  # for each image, JSON values to keep in its record


def pack(vector: Tensor) -> str:
    """A tensor as short text for `Scores.details`. `ttlkit.records.packing.unpack` reads it back."""
    from ttlkit.records import packing  # NumPy would slow down `ttlkit --help`

    return packing.pack(vector.detach().float().cpu().numpy())


@dataclass(frozen=True)
class Method:
    """A method is its settings, as the fields of a frozen dataclass, and `scores`.

    A setting left at None is filled from the dataset's manifest, where that has a value.
    """

    name: ClassVar[str] = ""
    version: ClassVar[int] = 1  # raise it when results change, so that older records are not reused
    tuned: ClassVar[bool] = False  # settings were chosen on the development images, so it skips those

    @property
    def needs(self) -> tuple[Need, ...]:
        return ()

    def scores(self, batch: Batch, task: Task) -> Tensor | Scores:
        """Logits [images, classes]. An image's row depends on no other image."""
        raise InputError(f"{type(self).__name__} does not define `scores`; add it.")

    def check(self, task: Task) -> None:
        """Raise `InputError`, before any image is read, if the method lacks something."""

    def is_open(self, setting: str) -> bool:
        """Whether a manifest may fill the setting."""
        return getattr(self, setting, ...) is None

    def check_count(self, images: int) -> None:
        """Raise `InputError` if the method would do nothing with so few images."""

    def require(self, condition: object, problem: str) -> None:
        if not condition:
            raise InputError(f"{self.name or type(self).__name__}: {problem}.")


@dataclass(frozen=True)
class Streaming(Method):
    """A method whose answer also depends on earlier images, but not on later ones or on the batching."""

    @property
    def needs(self) -> tuple[Need, ...]:
        return (Need.STREAM,)

    @property
    def history(self) -> int | None:
        """How many earlier images matter. To resume or shard, a run replays that many.

        None means all of them: the method then runs in one process, and its state is saved as it goes.
        """
        return None

    def advance(self, batch: Batch, task: Task, state: dict[str, Any]) -> Tensor | Scores:
        """Score the next images and update `state`, an empty dict at first, with tensors and plain values."""
        raise InputError(f"{type(self).__name__} does not define `advance`; add it.")

    def replay(self, batch: Batch, task: Task, state: dict[str, Any]) -> None:
        """Update `state` with images whose scores are not wanted."""
        self.advance(batch, task, state)

    def scores(self, batch: Batch, task: Task) -> Tensor | Scores:
        """The batch as a stream of its own."""
        return self.advance(batch, task, {})


@dataclass(frozen=True)
class WholeSet(Method):
    """A method that labels all the images together, so that each answer may depend on every other image.

    A run calls `features` batch by batch and keeps the results on disk. It then calls `label` once. So an
    interruption, or one more photo, costs no second pass through the encoder.
    """

    @property
    def needs(self) -> tuple[Need, ...]:
        return (Need.WHOLE_SET,)

    def features(self, batch: Batch, task: Task) -> Tensor:
        """What `label` needs of each image, [images, ...]. An image's row depends on no other image."""
        return batch.embeddings()

    def label(self, features: Tensor, task: Task) -> Tensor | Scores:
        """Logits [images, classes], from the features of all the images."""
        raise InputError(f"{type(self).__name__} does not define `label`; add it.")

    def second_look(self, batch: Batch, task: Task) -> Tensor:
        """Costlier features, [images, ...], for the images that `revise` asks to see again."""
        raise InputError(f"{type(self).__name__} does not define `second_look`; add it.")

    def revise(
        self,
        answer: Tensor | Scores,
        features: Tensor,
        task: Task,
        look_again: Callable[[Sequence[int]], Tensor],
    ) -> Tensor | Scores:
        """The final logits, given the `answer` of `label`. By default they are that answer.

        `look_again(rows)` returns the `second_look` of the images in one or more rows of `features`.
        Those results are kept on disk too.
        """
        return answer

    def scores(self, batch: Batch, task: Task) -> Tensor | Scores:
        """The batch as a set of its own."""

        def look_again(rows: Sequence[int]) -> Tensor:
            return self.second_look(type(batch)(batch[row] for row in rows), task)

        features = self.features(batch, task)
        return self.revise(self.label(features, task), features, task, look_again)
