"""PerceptionCLIP (An, Zhu, Panaitescu-Liess, Mummadi and Huang, arXiv 2308.01313)."""

import math
from dataclasses import dataclass
from itertools import product

from torch import Tensor

from ttlkit.baselines.parts.attributes import WithAttributes, encode_grid, stems
from ttlkit.sample import Batch
from ttlkit.task import Task

MAX_PROMPTS = 100_000


@dataclass(frozen=True)
class PerceptionCLIP(WithAttributes):
    """Infer the image's context z, then classify given it: Σ q(z) p(class | z)."""

    name = "perception-clip"

    factors: tuple[str, ...] | None = None  # each lists its values, as "young/old"; one may be empty
    temperature: float = 1.0  # of q(z)

    def __post_init__(self) -> None:
        self.require(0 < self.temperature < math.inf, "temperature must be above 0")

    def check(self, task: Task) -> None:
        self.text(task)

    def text(self, task: Task) -> Tensor:
        """[classes, contexts, dimensions]. A context takes one value of each factor."""

        def describe() -> Tensor:
            factors = [factor.split("/") for factor in self.factors] if self.factors else [self.phrases()]
            count = math.prod(map(len, factors)) * len(task.classes.names)
            self.require(
                count <= MAX_PROMPTS, f"{count:,} prompts is over {MAX_PROMPTS:,}; give fewer values"
            )
            contexts = [[value.strip() for value in values if value.strip()] for values in product(*factors)]
            self.require(
                len({", ".join(z).lower() for z in contexts}) > 1,
                "a factor needs two or more values that differ, as in factors=young/old",
            )
            return encode_grid(
                task, [[", ".join([stem, *z]) + "." for z in contexts] for stem in stems(task)]
            )

        return task.once(self, describe)

    def scores(self, batch: Batch, task: Task) -> Tensor:
        text = self.text(task)
        logits = task.logits(batch.embeddings(), text.flatten(0, 1)).unflatten(1, text.shape[:2])
        context = (logits / self.temperature).logsumexp(1, keepdim=True).log_softmax(2)  # log q(z)
        return (context + logits.log_softmax(1)).logsumexp(2)
