"""TTL moved to the text encoder, as in Figure 5a of its paper."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from torch import Tensor

from ttlkit.backbone import Backbone
from ttlkit.baselines.parts.gradients import Piece
from ttlkit.baselines.parts.prompt import Rows, prompt_of
from ttlkit.baselines.parts.tuning import Learner, Tuning
from ttlkit.lora import LoRA
from ttlkit.methods.ttl import TTL
from ttlkit.task import Task


class TextAdapter(Learner):
    """LoRA's A and B in the last three blocks."""

    def __init__(self, task: Task, rank: int) -> None:
        text = task.backbone.text
        self.blocks = range(text.depth)[-3:]
        self.lora = LoRA.initial(text, tuple(self.blocks), TTL.projections, rank, TTL.alpha, task.seed)
        self.prompt = prompt_of(task)
        super().__init__(task, [self.lora.a, self.lora.b])

    def text(self, parameters: Sequence[Tensor], backbone: Backbone) -> list[Piece]:
        text, lora = backbone.text, replace(self.lora, a=parameters[0], b=parameters[1])

        def encode(rows: Rows, hidden: Tensor) -> Tensor:
            return rows.head(text, rows.run(text, hidden.to(text.dtype), self.blocks, lora))

        hidden = self.task.once("text before LoRA", self._hidden)
        return [partial(encode, *pair) for pair in zip(self.prompt.chunks, hidden, strict=True)]

    def _hidden(self) -> list[Tensor]:
        text = self.task.backbone.fp32.text
        return [rows.run(text, rows.embed(text), range(self.blocks.start)) for rows in self.prompt.chunks]


@dataclass(frozen=True)
class TextLoRA(Tuning):
    """TTL's adapters, loss and step, on the class prompts instead of the image."""

    name = "text-lora"

    weighted: bool = True
    rank: int = TTL.rank

    def learner(self, task: Task) -> Learner:
        width = task.backbone.text.width
        self.require(1 <= self.rank <= width, f"rank must be from 1 to the width, {width}")
        return task.once(("text lora", self.rank), lambda: TextAdapter(task, self.rank))
