"""Test-time tuning of vision prompts alone, as in Figure 4 of TTL's paper, which gives no recipe."""

from dataclasses import dataclass

from ttlkit.baselines.parts.deep_prompts import Coupled, PromptedVision, for_vision
from ttlkit.baselines.parts.tuning import Learner, Tuning
from ttlkit.task import Task


@dataclass(frozen=True)
class VisualPrompt(Tuning):
    """TPT's step on the vision prompts that `multimodal-prompt` starts with. The text is CLIP's own."""

    name = "visual-prompt"

    def learner(self, task: Task) -> Learner:
        return task.once("vision prompts", lambda: PromptedVision(task, [for_vision(Coupled(task).start)]))
