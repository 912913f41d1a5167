"""Zero-shot CLIP, with one prompt a class or with the mean of 80."""

from dataclasses import dataclass

from torch import Tensor

from ttlkit.inputs.classes import fill
from ttlkit.methods.base import Method
from ttlkit.sample import Batch
from ttlkit.task import Task


@dataclass(frozen=True)
class CLIP(Method):
    """The centre crop against each class prompt."""

    name = "clip"

    def scores(self, batch: Batch, task: Task) -> Tensor:
        return task.logits(batch.embeddings())


@dataclass(frozen=True)
class Ensemble(Method):
    """The centre crop against each class's mean embedding over OpenAI's 80 ImageNet templates."""

    name = "ensemble"

    def scores(self, batch: Batch, task: Task) -> Tensor:
        from open_clip import OPENAI_IMAGENET_TEMPLATES

        templates = tuple(template("{}") for template in OPENAI_IMAGENET_TEMPLATES)
        return task.logits(batch.embeddings(), mean_text(task, templates))


def mean_text(task: Task, templates: tuple[str, ...]) -> Tensor:
    """Each class's mean unit embedding over the templates, [classes, dimensions]."""

    def encode() -> Tensor:
        prompts = [fill(template, phrase) for phrase in task.classes.phrases for template in templates]
        return task.backbone.class_embeddings(prompts, per_class=len(templates))

    return task.once(("mean text", templates), encode)
