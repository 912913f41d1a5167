"""Orth-Cali (Chuang, Jampani, Li, Torralba and Jegelka, arXiv 2302.00070)."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from ttlkit.baselines.parts.attributes import WithAttributes, encode
from ttlkit.baselines.parts.projection import off
from ttlkit.sample import Batch
from ttlkit.task import Task


@dataclass(frozen=True)
class OrthCali(WithAttributes):
    """Removes the directions of the spurious prompts from the class prompts, and calibrates those so that
    rewrites of a class that differ only in the attribute get nearly the same embedding.
    """

    name = "orth-cali"

    spurious: tuple[str, ...] | None = None  # prompts whose span is removed
    rewrites: tuple[str, ...] | None = None  # templates that differ in the attribute alone
    template: str | None = None  # of the class prompts, in place of the benchmark's
    strength: float = 1000.0  # λ

    def __post_init__(self) -> None:
        self.require(0 <= self.strength < math.inf, "strength must be 0 or more")

    def check(self, task: Task) -> None:
        self.text(task)

    def text(self, task: Task) -> Tensor:
        """t ← P₀ (I + λM)⁻¹ t. M is the mean of (zᵢ - zⱼ)(zᵢ - zⱼ)ᵀ over pairs of a class's rewrites."""

        def debias() -> Tensor:
            text = encode(task, self.class_prompts(task, self.template))
            z = self.rewritten(task, self.rewrites).cpu().double()
            i, j = torch.triu_indices(z.shape[1], z.shape[1], 1)
            gaps = (z[:, i] - z[:, j]).flatten(0, 1)  # [pairs, dimensions]
            calibration = torch.eye(z.shape[2]) + self.strength * gaps.T @ gaps / len(gaps)
            calibrated = torch.linalg.solve(calibration, text.cpu().double().T).T.to(text)
            return F.normalize(calibrated @ off(self.generic(task, self.spurious)), dim=-1)

        return task.once(self, debias)

    def scores(self, batch: Batch, task: Task) -> Tensor:
        return task.logits(batch.embeddings(), self.text(task))
