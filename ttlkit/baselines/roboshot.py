"""RoboShot (Adila, Shin, Cai and Sala, arXiv 2309.04344)."""

from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional as F

from ttlkit.baselines.parts.attributes import WithAttributes, encode
from ttlkit.baselines.parts.projection import off, onto
from ttlkit.sample import Batch
from ttlkit.task import Task


@dataclass(frozen=True)
class RoboShot(WithAttributes):
    """Remove harmful directions from the image's embedding, and double the helpful ones."""

    name = "roboshot"

    harmful: tuple[str, ...] | None = None  # phrases, read two at a time: each pair gives a direction
    helpful: tuple[str, ...] | None = None  # likewise; the differences of the class prompts by default
    template: str | None = None  # of the class prompts, in place of the benchmark's

    def __post_init__(self) -> None:
        for phrases in self.harmful or (), self.helpful or ():
            words = [phrase.lower().split() for phrase in phrases]  # as the tokenizer reads them
            self.require(
                len(words) % 2 == 0 and all(a != b for a, b in zip(words[::2], words[1::2])),
                "harmful and helpful are pairs of different phrases, so each needs an even number of them",
            )

    def check(self, task: Task) -> None:
        self.edit(task)

    def edit(self, task: Task) -> Tensor:
        """(I - QQᵀ)(I + UUᵀ), to multiply embeddings from the right. The directions are not normalised."""

        def combine() -> Tensor:
            harmful = self.generic(task, self.harmful, unit=False).diff(dim=0)
            helpful = encode(task, self.helpful or self.class_prompts(task, self.template), False).diff(dim=0)
            keep = off(harmful[::2] if self.harmful else harmful)
            return keep + keep @ onto(helpful[::2] if self.helpful else helpful)

        return task.once(self, combine)

    def scores(self, batch: Batch, task: Task) -> Tensor:
        embeddings = F.normalize(batch.embeddings() @ self.edit(task), dim=-1)
        return task.logits(embeddings, encode(task, self.class_prompts(task, self.template)))
