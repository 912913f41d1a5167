"""BEND-VLM (Gerych et al., arXiv 2411.04420), with each class prompt as a query."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from ttlkit.baselines.parts.attributes import WithAttributes
from ttlkit.baselines.parts.projection import off
from ttlkit.methods.base import Need
from ttlkit.sample import Batch
from ttlkit.task import Task


@dataclass(frozen=True)
class BendVLM(WithAttributes):
    """Removes the attribute's directions from each class prompt, then moves the prompt until it is equally
    near the training images of every value of the attribute.
    """

    name = "bend-vlm"

    spurious: tuple[str, ...] | None = None  # prompts that name the attribute and no class
    rewrites: tuple[str, ...] | None = None  # templates that differ in the attribute alone
    neighbours: int = 100  # reference images of each attribute value
    training: str = "train"

    def __post_init__(self) -> None:
        self.require(self.neighbours >= 1, "neighbours must be at least 1")

    @property
    def needs(self) -> tuple[Need, ...]:
        return Need.ATTRIBUTE_PROMPTS, Need.TRAINING_IMAGES, Need.GROUP_LABELS

    def check(self, task: Task) -> None:
        self.queries(task)
        values = set(task.training.attributes)
        self.require(len(values) > 1, f"training={self.training} must show two or more attribute values")

    def queries(self, task: Task) -> Tensor:
        """The first step, on text alone: [classes, dimensions]."""
        generic = self.generic(task, self.spurious)
        rewritten = self.rewritten(task, self.rewrites)
        # Differences of neighbours span the same space as those of all pairs.
        return torch.stack(
            [t @ off(torch.cat([generic, z.diff(dim=0)])) for t, z in zip(task.text, rewritten)]
        )

    def text(self, task: Task) -> Tensor:
        """The second step, which uses the training images: unit embeddings [classes, dimensions]."""

        def debias() -> Tensor:
            images = task.training_embeddings()
            values = torch.tensor(task.training.attributes, device=images.device)
            references = [images[values == value] for value in values.unique()]
            rows = []
            for query in self.queries(task):
                nearest = (r[(r @ query).topk(min(self.neighbours, len(r))).indices] for r in references)
                means = torch.stack([r.mean(0) for r in nearest])
                # The nearest unit vector with one inner product for all means, in closed form.
                rows.append(query @ off(means.diff(dim=0)))
            return F.normalize(torch.stack(rows), dim=-1)

        return task.once(self, debias)

    def scores(self, batch: Batch, task: Task) -> Tensor:
        return task.logits(batch.embeddings(), self.text(task))
