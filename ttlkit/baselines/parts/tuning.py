"""The test-time step that TPT and its relatives share. They differ in what they tune."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from ttlkit.backbone import Backbone
from ttlkit.baselines.parts.gradients import Piece, Trace, descend, joined, trainable
from ttlkit.baselines.parts.multiview import MultiView
from ttlkit.entropy import confidence_weights, entropy, surest
from ttlkit.sample import Sample
from ttlkit.task import Task


class Learner:
    """CLIP as a function of a few tensors, which begin as `start`. An encoder is frozen until overridden."""

    def __init__(self, task: Task, start: Sequence[Tensor]) -> None:
        self.task, self.start = task, trainable(start)

    def text(self, parameters: Sequence[Tensor], backbone: Backbone) -> list[Piece]:
        """Unit embeddings of the classes."""
        return [lambda: self.task.text]

    def images(self, parameters: Sequence[Tensor], sample: Sample, n: int, views: Tensor) -> list[Piece]:
        """Unit embeddings of those among the first n views that have these indices."""
        return [lambda: sample.embeddings(n)[views]]

    def first_images(self, sample: Sample, n: int) -> Tensor:
        """The first n views' embeddings before any step."""
        return sample.embeddings(n)

    def last_text(self, parameters: Sequence[Tensor]) -> Tensor:
        """The classes after the steps, in fp32 like CLIP's own, so that only a step makes a difference."""
        return joined(self.text(parameters, self.task.backbone.fp32))

    @cached_property
    def first_text(self) -> Trace:
        """The text pass before any step. It is the same for every image, and so is its graph."""
        backbone = self.task.backbone
        trace = Trace(self.text(self.start, backbone), self.start)
        if backbone is not backbone.fp32:
            trace.output = joined(self.text(self.start, backbone.fp32))
        return trace


@dataclass(frozen=True)
class Tuning(MultiView):
    """AdamW steps that lower the entropy of the surest views' mean prediction. Then view 0 is classified."""

    steps: int = 1
    lr: float | None = None  # `usual_lr` by default
    weighted: bool = False  # TTL's loss instead: the weighted mean of the views' own entropies
    rho: float | None = None  # the share of the views to adapt on: a tenth by default, or all if weighted

    usual_lr = 5e-3

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.steps >= 1, "steps must be at least 1")
        self.require(self.lr is None or 0 <= self.lr < math.inf, "lr must be 0 or more")
        self.require(self.rho is None or 0 < self.rho <= 1, "rho must be above 0 and at most 1")

    def learner(self, task: Task) -> Learner:
        """Made once a task, with `task.once`."""
        raise NotImplementedError

    def check(self, task: Task) -> None:
        self.learner(task)

    def loss(self, logits: Tensor) -> Tensor:
        if self.weighted:
            entropies = entropy(logits)
            return (confidence_weights(entropies) * entropies).mean()
        return entropy(logits.log_softmax(-1).logsumexp(0))

    def step(
        self, optimizer: torch.optim.Optimizer, task: Task, sample: Sample, views: Tensor, *traces: Trace
    ) -> None:
        descend(optimizer, lambda images, text: self.loss(task.logits(images, text)), *traces)

    @torch.enable_grad()
    def adapt(self, sample: Sample, task: Task) -> list[Tensor]:
        """The learner's tensors after the steps."""
        learner = self.learner(task)
        logits = task.logits(learner.first_images(sample, self.views), learner.first_text.output)
        chosen = surest(entropy(logits), self.rho or (1.0 if self.weighted else 0.1))
        parameters = trainable(learner.start)
        optimizer = torch.optim.AdamW(parameters, lr=self.usual_lr if self.lr is None else self.lr)
        for step in range(self.steps):
            images = Trace(learner.images(parameters, sample, self.views, chosen), parameters)
            text = Trace(learner.text(parameters, task.backbone), parameters) if step else learner.first_text
            self.step(optimizer, task, sample, chosen, images, text)
            del images, text  # frees their activations before the next step makes its own
        return parameters

    def classify(self, sample: Sample, task: Task) -> Tensor:
        learner, parameters = self.learner(task), self.adapt(sample, task)
        centre = torch.arange(1, device=task.backbone.device)
        image = joined(learner.images(parameters, sample, 1, centre))[0]
        return task.logits(image, learner.last_text(parameters))
