"""Zero-shot CLIP, with one prompt a class or with the mean of 80."""

import re
from dataclasses import dataclass

from torch import Tensor

from ttlkit.inputs.classes import fill
from ttlkit.methods.base import Method
from ttlkit.sample import Batch
from ttlkit.task import Task

# The seven of its 80 templates that OpenAI's own search kept.
SEVEN_TEMPLATES = (
    "itap of a {}.",
    "a bad photo of the {}.",
    "a origami {}.",
    "a photo of the large {}.",
    "a {} in a video game.",
    "art of the {}.",
    "a photo of the small {}.",
)
_OPENING = re.compile(r"^(a photo of )?((an?|the) )?", re.IGNORECASE)


@dataclass(frozen=True)
class CLIP(Method):
    """The centre crop against each class prompt."""

    name = "clip"

    def scores(self, batch: Batch, task: Task) -> Tensor:
        return task.logits(batch.embeddings())


@dataclass(frozen=True)
class Ensemble(Method):
    """The centre crop against each class's mean embedding over OpenAI's 80 ImageNet templates.

    With the template "a photo of a {}, a pet.", its prompts read "a blurry photo of a cat, a pet." and so on.
    """

    name = "ensemble"

    def check(self, task: Task) -> None:
        self.text(task)

    def scores(self, batch: Batch, task: Task) -> Tensor:
        return task.logits(batch.embeddings(), self.text(task))

    def text(self, task: Task) -> Tensor:
        from open_clip import OPENAI_IMAGENET_TEMPLATES

        return mean_text(task, tuple(template("{}") for template in OPENAI_IMAGENET_TEMPLATES))


def mean_text(task: Task, templates: tuple[str, ...]) -> Tensor:
    """Each class's mean unit embedding over the templates, [classes, dimensions].

    The task's own template is not lost: what it says about the class goes into each of the templates.
    """

    def encode() -> Tensor:
        subjects = [fill(subject_of(task.classes.template), phrase) for phrase in task.classes.phrases]
        prompts = [fill(template, subject) for subject in subjects for template in templates]
        try:
            return task.backbone.class_embeddings(prompts, per_class=len(templates))
        except FloatingPointError:
            return task.backbone.fp32.class_embeddings(prompts, per_class=len(templates))

    return task.once(("mean text", templates), encode)


def subject_of(template: str) -> str:
    """A template without its opening and full stop: "a photo of a {}, a pet." gives "{}, a pet"."""
    return _OPENING.sub("", template.strip()).removesuffix(".")
