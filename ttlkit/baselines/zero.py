"""ZERO (Farina et al., "Frustratingly Easy Test-Time Adaptation of Vision-Language Models", 2024)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ttlkit.baselines.parts.multiview import MultiView
from ttlkit.entropy import entropy, surest
from ttlkit.sample import Sample
from ttlkit.task import Task


@dataclass(frozen=True)
class Zero(MultiView):
    """The surest views vote. The confidence is a share of the votes, not a calibrated probability."""

    name = "zero"

    rho: float = 0.3  # the share of the views that vote; γ in the paper

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(0 < self.rho <= 1, "rho must be above 0 and at most 1")

    def classify(self, sample: Sample, task: Task) -> Tensor:
        return vote(task.logits(sample.embeddings(self.views)), self.rho).clamp_min(1e-12).log()


def vote(logits: Tensor, share: float) -> Tensor:
    """Votes [classes] from logits [views, classes]. The winner of a tie gets half a vote more."""
    entropies = entropy(logits)
    ranked, voters = logits[surest(entropies, 1)], len(surest(entropies, share))
    choices = ranked.argmax(-1)
    votes = choices[:voters].bincount(minlength=logits.shape[1]).float()
    tied = votes == votes.max()
    if tied.sum() > 1:
        deciding = choices[voters:][tied[choices[voters:]]]
        next_view = ranked[voters % len(ranked)]  # the surest view, if all have voted
        votes[deciding[0] if len(deciding) else next_view.masked_fill(~tied, -torch.inf).argmax()] += 0.5
    return votes
