"""Test-time prompt tuning (Shu et al., NeurIPS 2022), on TTL's views."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor

from ttlkit.backbone import Backbone
from ttlkit.backbone.cuda_graphs import as_cuda_graph
from ttlkit.baselines.parts.checkpoints import read_checkpoint
from ttlkit.baselines.parts.gradients import Piece
from ttlkit.baselines.parts.prompt import prompt_of
from ttlkit.baselines.parts.tuning import Learner, Tuning
from ttlkit.methods.base import Need
from ttlkit.task import Task


class Context(Learner):
    """The word vectors before the class name."""

    def __init__(self, task: Task, context: Tensor | None) -> None:
        self.prompt = prompt_of(task, None if context is None else len(context))
        super().__init__(task, [self.prompt.leading() if context is None else context])

    def text(self, parameters: Sequence[Tensor], backbone: Backbone) -> list[Piece]:
        return self.prompt.pieces(backbone.text, parameters[0])

    def last_text(self, parameters: Sequence[Tensor]) -> Tensor:
        encode = super().last_text
        return as_cuda_graph(self, "text", lambda context: (encode([context]),), parameters[0].detach())[0]


@dataclass(frozen=True)
class TPT(Tuning):
    """Tunes the template's words before the class, such as "a photo of a", for each image."""

    name = "tpt"

    checkpoint: Path | None = None  # CoOp's, to start from its context

    @property
    def needs(self) -> tuple[Need, ...]:
        return (Need.CHECKPOINT,) if self.checkpoint else ()

    def learner(self, task: Task) -> Learner:
        def make() -> Context:
            if self.checkpoint is None:
                return Context(task, None)
            shapes = {"ctx": (None, task.backbone.text.width)}
            return Context(task, *read_checkpoint(self.checkpoint, shapes, task.backbone.device))

        return task.once(("context", self.checkpoint), make)
