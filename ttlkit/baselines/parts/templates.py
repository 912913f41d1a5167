"""The choice of prompts that TDA, TransCLIP and StatA share."""

from dataclasses import dataclass
from typing import Literal

from torch import Tensor

from ttlkit.methods.base import Method
from ttlkit.methods.checks import require_choices
from ttlkit.methods.clip import SEVEN_TEMPLATES, mean_text
from ttlkit.task import Task


@dataclass(frozen=True)
class WithPrompts(Method):
    """A method that can take the run's prompt, its authors' prompt, or the seven templates of `consensus`."""

    prompts: Literal["run", "authors", "seven"] = "run"
    authors_template: str | None = None  # a template with {}, or "seven"; the dataset's manifest supplies it

    def __post_init__(self) -> None:
        require_choices(self)

    def is_open(self, setting: str) -> bool:
        return super().is_open(setting) and (setting != "authors_template" or self.prompts == "authors")

    def check(self, task: Task) -> None:
        self.text(task)

    def text(self, task: Task) -> Tensor:
        """Unit embeddings of the classes, [classes, dimensions]."""
        if self.prompts == "run":
            return task.text
        template = self.authors_template if self.prompts == "authors" else "seven"
        self.require(template, "its authors' prompt for these images is not known; set authors_template")
        if template == "seven":
            return mean_text(task, SEVEN_TEMPLATES)
        prompts = task.classes.with_template(str(template)).prompts
        return task.once(("text", template), lambda: task.backbone.fp32.class_embeddings(prompts))
