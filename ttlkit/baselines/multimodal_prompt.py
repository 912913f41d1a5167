"""Test-time tuning of prompts in both encoders, as in Figure 4 of TTL's paper, which gives no recipe."""

from dataclasses import dataclass

from ttlkit.baselines.parts.deep_prompts import Coupled
from ttlkit.baselines.parts.tuning import Learner, Tuning
from ttlkit.task import Task


@dataclass(frozen=True)
class MultimodalPrompt(Tuning):
    """TPT's step on untrained MaPLe prompts."""

    name = "multimodal-prompt"

    def learner(self, task: Task) -> Learner:
        return task.once("untrained MaPLe", lambda: Coupled(task))
