"""Test-Time Label-Shift Adaptation (Sun, Murphy, Ebrahimi and D'Amour, arXiv 2211.15646); TTR's "TTLA"."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from ttlkit.backbone.overflow import finite
from ttlkit.baselines.parts.attributes import WithAttributes
from ttlkit.baselines.parts.group_head import fit_head
from ttlkit.methods.base import Need, Streaming
from ttlkit.methods.checks import require_choices
from ttlkit.sample import Batch
from ttlkit.task import Task

MAX_ITERATIONS = 100


class Groups(NamedTuple):
    """A linear classifier of (class, attribute) pairs, for a uniform prior."""

    weight: Tensor  # [groups, dimensions]
    bias: Tensor | None
    classes: Tensor  # [groups], each one's class
    prior: Tensor  # [groups], their shares in training


@dataclass(frozen=True)
class TTLSA(WithAttributes, Streaming):
    """Estimate how common each group is among the latest images, and weigh its posterior by that."""

    name = "ttlsa"

    head: Literal["linear", "prompts"] = "linear"  # trained on labelled groups, or from prompts alone
    rewrites: tuple[str, ...] | None = None  # for head=prompts: a template for each attribute value
    window: int = 512  # images that the estimate uses, the present one included
    pseudo_counts: float = 1.0  # imagined images a group, without which the first few decide the prior
    training: str = "train"

    def __post_init__(self) -> None:
        require_choices(self)
        self.require(self.window >= 1, "window must be at least 1")
        self.require(0 < self.pseudo_counts < math.inf, "pseudo_counts must be above 0")
        if self.head == "linear":
            self.require(not (self.attributes or self.rewrites), "only head=prompts reads prompts; add that")
        else:
            self.require(self.training == "train", "head=prompts reads no training images; drop training=")

    @property
    def needs(self) -> tuple[Need, ...]:
        if self.head == "prompts":
            return Need.ATTRIBUTE_PROMPTS, Need.STREAM
        return Need.TRAINING_IMAGES, Need.LABELS, Need.GROUP_LABELS, Need.STREAM

    def is_open(self, setting: str) -> bool:
        return self.head == "prompts" and super().is_open(setting)

    def check(self, task: Task) -> None:
        if self.head == "prompts":
            self.rewritten(task, self.rewrites)
            return
        training, advice = task.training, "name another split, or use head=prompts"
        complete = set(training.labels) == set(range(len(task.classes.names)))
        self.require(
            complete and training.classes.names == task.classes.names,
            f"training={self.training} must have images of these classes, all of them; {advice}",
        )
        self.require(
            len(set(zip(training.labels, training.attributes))) < len(training.attributes),
            f"training={self.training} has too few images with group attributes to hold any out; {advice}",
        )

    def groups(self, task: Task) -> Groups:
        if self.head == "prompts":
            text = self.rewritten(task, self.rewrites)
            classes = torch.arange(len(text)).repeat_interleave(text.shape[1])
            uniform = torch.full((len(classes),), 1 / len(classes), dtype=torch.float64)
            return Groups(task.backbone.scale * text.flatten(0, 1), None, classes, uniform)
        pairs = torch.tensor([task.training.labels, task.training.attributes]).T
        present, members, sizes = pairs.unique(dim=0, return_inverse=True, return_counts=True)
        weight, bias = fit_head(task.training_embeddings(), members, task.seed)
        return Groups(weight, bias, present[:, 0], sizes.double() / len(pairs))

    def advance(self, batch: Batch, task: Task, state: dict[str, Any]) -> Tensor:
        groups = task.once(self, lambda: self.groups(task))
        evidence = finite(F.linear(batch.embeddings(), groups.weight, groups.bias)).cpu().double().softmax(-1)
        recent, rows = state.get("recent", evidence[:0]).cpu(), []
        for r in evidence:
            recent = torch.cat([recent, r[None]])[-self.window :]
            posterior = r * estimate_prior(recent, groups.prior, self.pseudo_counts)
            rows.append(groups.classes.bincount(posterior / posterior.sum()))
        state["recent"] = recent
        return torch.stack(rows).clamp_min(1e-300).log().float().to(task.backbone.device)


def estimate_prior(evidence: Tensor, start: Tensor, pseudo_counts: float) -> Tensor:
    """EM for the groups' shares w, from posteriors r [images, groups] under a uniform prior: q ∝ w r."""
    shares, imagined = start, pseudo_counts * len(start) * start
    for _ in range(MAX_ITERATIONS):
        counts = shares * (evidence.T @ (evidence @ shares).reciprocal()) + imagined  # Σ q, and the imagined
        shares, before = counts / counts.sum(), shares
        if (shares - before).abs().max() < 1e-7:
            break
    return shares
