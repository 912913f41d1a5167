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

    `attributes` is the short way: a phrase for each value, from which it writes the prompts that it is
    not given in full. A manifest then supplies none of its own.
    """

    attributes: tuple[str, ...] | None = None

    @property
    def needs(self) -> tuple[Need, ...]:
        return (Need.ATTRIBUTE_PROMPTS,)

    def is_open(self, setting: str) -> bool:
        return self.attributes is None and super().is_open(setting)

    def phrases(self) -> list[str]:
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
        if template is None:
            return task.classes.prompts
        self.require(
            fill(template, "") != template, f"{template!r} has no {{}}; put one where the class goes"
        )
        return [fill(template, phrase) for phrase in task.classes.phrases]


def stems(task: Task) -> list[str]:
    return [prompt.rstrip(". ") for prompt in task.classes.prompts]


def encode(task: Task, prompts: Sequence[str], unit: bool = True) -> Tensor:
    """In fp32, since these methods work on small differences between prompts."""
    key = "prompts", tuple(prompts), unit
    return task.once(key, lambda: task.backbone.fp32.encode_text(prompts, unit))


def encode_grid(task: Task, rows: Sequence[Sequence[str]]) -> Tensor:
    return encode(task, [prompt for row in rows for prompt in row]).unflatten(0, (len(rows), -1))
