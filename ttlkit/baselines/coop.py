"""Context optimisation (Zhou et al., "Learning to Prompt for Vision-Language Models", IJCV 2022)."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor

from ttlkit.backbone import Backbone
from ttlkit.baselines.parts.checkpoints import Shapes
from ttlkit.baselines.parts.few_shot import FewShot, Shots
from ttlkit.baselines.parts.gradients import Piece, joined
from ttlkit.baselines.parts.prompt import Prompt, prompt_of
from ttlkit.sample import Batch
from ttlkit.task import Task


@dataclass(frozen=True)
class CoOp(FewShot):
    """Learned word vectors in place of the template's words before the class."""

    name = "coop"
    batch_size, training_lr = 32, 0.002

    def shapes(self, backbone: Backbone) -> Shapes:
        return {"ctx": (None, backbone.text.width)}

    def initial(self, prompt: Prompt, task: Task) -> list[Tensor]:
        return [prompt.leading()]

    def encode(
        self, parameters: Sequence[Tensor], prompt: Prompt, shots: Shots, epoch: int, rows: Sequence[int]
    ) -> tuple[list[Piece], list[Piece]]:
        images = shots.embeddings(epoch, rows)
        return [lambda: images], prompt.pieces(shots.task.backbone.text, parameters[0])

    def scores(self, batch: Batch, task: Task) -> Tensor:
        (context,) = self.learned(task)
        pieces = prompt_of(task, len(context)).pieces(task.backbone.fp32.text, context)
        return task.logits(batch.embeddings(), task.once(self, lambda: joined(pieces)))
