"""Prompts that describe a spurious attribute, such as the background."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor

from ttlkit.inputs.classes import fill
from ttlkit.methods.base import Method, Need
from ttlkit.task import Task


@dataclass(frozen=True)
class WithAttributes(Method):
    """A method that is told what to ignore.

    `attributes` holds a phrase for each value of the attribute, such as "on land" and "on water". From
    these the method writes every prompt that the user did not give, and it ignores the manifest's prompts.
    """

    attributes: tuple[str, ...] | None = None

    @property
    def needs(self) -> tuple[Need, ...]:
        return (Need.ATTRIBUTE_PROMPTS,)

    def is_open(self, setting: str) -> bool:
        return self.attributes is None and super().is_open(setting)

    def phrases(self) -> list[str]:
        """The phrases in `attributes`, which must be two or more and all different."""
        example = "attributes=on land+on water"
        self.require(self.attributes, f"it needs phrases for what to ignore; add them as in :{example}")
        phrases = [phrase.strip() for phrase in self.attributes or ()]
        self.require(
            all(phrases) and len({phrase.lower() for phrase in phrases}) == len(phrases) > 1,
            f"attributes must be two or more different phrases joined by +, as in {example}",
        )
        return phrases

    def generic(self, task: Task, prompts: Sequence[str] | None = None, unit: bool = True) -> Tensor:
        """Embeddings of prompts that name no class, [prompts, dimensions]."""
        return encode(task, prompts or [f"a photo {phrase}." for phrase in self.phrases()], unit)

    def rewritten(self, task: Task, templates: Sequence[str] | None = None) -> Tensor:
        """Unit embeddings of each class with each value of the attribute, [classes, values, dimensions]."""
        if templates:
            self.require(len(set(templates)) > 1, "rewrites must be two or more templates joined by +")
            prompts = zip(*(self.class_prompts(task, template) for template in templates))
            return encode_grid(task, list(prompts))
        phrases = self.phrases()
        return encode_grid(task, [[f"{stem} {phrase}." for phrase in phrases] for stem in stems(task)])

    def class_prompts(self, task: Task, template: str | None) -> Sequence[str]:
        """Each class in `template`, or the task's own prompts if there is no template."""
        if template is None:
            return task.classes.prompts
        self.require(
            fill(template, "") != template, f"{template!r} has no {{}}; put one where the class goes"
        )
        return [fill(template, phrase) for phrase in task.classes.phrases]


def stems(task: Task) -> list[str]:
    """The class prompts without their full stops, so that a phrase can follow."""
    return [prompt.rstrip(". ") for prompt in task.classes.prompts]


def encode(task: Task, prompts: Sequence[str], unit: bool = True) -> Tensor:
    """Embeddings, computed once a run. They are fp32, since small differences between prompts matter."""
    key = "prompts", tuple(prompts), unit
    return task.once(key, lambda: task.backbone.fp32.encode_text(prompts, unit))


def encode_grid(task: Task, rows: Sequence[Sequence[str]]) -> Tensor:
    """Unit embeddings of a table of prompts, [rows, columns, dimensions]."""
    return encode(task, [prompt for row in rows for prompt in row]).unflatten(0, (len(rows), -1))
