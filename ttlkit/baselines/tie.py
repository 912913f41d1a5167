"""TIE and TIE* (Lu, Chai and Wang, "Mitigating Spurious Correlations in Zero-Shot Multimodal Models")."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from ttlkit.baselines.parts.attributes import WithAttributes
from ttlkit.methods.base import Need
from ttlkit.sample import Batch
from ttlkit.task import Task


@dataclass(frozen=True)
class TIEStar(WithAttributes):
    """Move an image away from its attribute's prompt: v - λₐ eₐ. CLIP itself guesses the attribute a."""

    name = "tie-star"

    prompts: tuple[str, ...] | None = None  # one for each value of the attribute
    training: str = "train"

    @property
    def needs(self) -> tuple[Need, ...]:
        return Need.ATTRIBUTE_PROMPTS, Need.TRAINING_IMAGES

    def check(self, task: Task) -> None:
        self.require(len(self.generic(task, self.prompts)) > 1, "prompts must be two or more, joined by +")
        self.require(task.training.paths, "it needs training images; name a split that has some")

    def assign(self, embeddings: Tensor, known: Sequence[int], task: Task) -> Tensor:
        """Each image's value of the attribute: that of its nearest prompt. TIE uses the `known` ones."""
        return (embeddings @ self.generic(task, self.prompts).T).argmax(-1)

    def shifts(self, task: Task) -> Tensor:
        """λₐ eₐ, [values, dimensions]. λₐ is the mean of v · eₐ over the training images with a, or 0."""

        def fit() -> Tensor:
            prompts, embeddings = self.generic(task, self.prompts), task.training_embeddings()
            members = F.one_hot(self.assign(embeddings, task.training.attributes, task), len(prompts))
            lengths = (embeddings @ prompts.T * members).sum(0) / members.sum(0).clamp_min(1)
            return lengths[:, None] * prompts

        return task.once(self, fit)

    def scores(self, batch: Batch, task: Task) -> Tensor:
        embeddings = batch.embeddings()
        shifts = self.shifts(task)[self.assign(embeddings, batch.attributes, task)]
        return task.logits(F.normalize(embeddings - shifts, dim=-1))


@dataclass(frozen=True)
class TIE(TIEStar):
    """TIE* with the true attribute of every training and test image. Prompts follow the dataset's order."""

    name = "tie"

    @property
    def needs(self) -> tuple[Need, ...]:
        return *super().needs, Need.GROUP_LABELS, Need.TEST_GROUP_LABELS

    def check(self, task: Task) -> None:
        super().check(task)
        self.assign(task.text, task.training.attributes, task)

    def assign(self, embeddings: Tensor, known: Sequence[int], task: Task) -> Tensor:
        self.require(known, "it needs every image's group attribute; tie-star does without")
        count, values = len(self.generic(task, self.prompts)), max(known) + 1
        self.require(
            values <= count, f"the attribute has {values} values; give a phrase for each, not {count}"
        )
        return torch.tensor(known, device=embeddings.device)
