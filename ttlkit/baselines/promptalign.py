"""PromptAlign (Hassan et al., NeurIPS 2023): TPT on MaPLe's prompts, pulled towards a source's statistics."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ttlkit.backbone import Backbone
from ttlkit.baselines.multimodal_prompt import MultimodalPrompt
from ttlkit.baselines.parts import deep_prompts as deep
from ttlkit.baselines.parts.checkpoints import Shapes
from ttlkit.baselines.parts.few_shot import FewShot, Shots, shuffled
from ttlkit.baselines.parts.gradients import Piece, Trace, descend
from ttlkit.baselines.parts.prompt import Prompt
from ttlkit.baselines.parts.tuning import Learner
from ttlkit.methods.base import Need
from ttlkit.sample import Sample
from ttlkit.task import Task

# The authors' code sums over two blocks but divides its weight of 100 by three.
ALIGNED_BLOCKS, WEIGHT = 2, 100 / 3


def aligned_tokens(backbone: Backbone, prompts: Tensor, crops: Tensor) -> Tensor:
    """[n, blocks, tokens, width]"""
    return torch.stack(deep.block_inputs(backbone, prompts[:ALIGNED_BLOCKS], crops), 1).float()


@dataclass(frozen=True)
class PromptAlign(MultimodalPrompt):
    """From untrained prompts, as in TTL's tables."""

    name = "promptalign"
    usual_lr = 5e-4  # the authors' rate across datasets; on ImageNet's variants they take 0.04

    training: str = "imagenet/train"  # the source
    source_images: int = 16_000  # at most this many of it, drawn at random

    @property
    def needs(self) -> tuple[Need, ...]:
        return (Need.TRAINING_IMAGES,)

    def check(self, task: Task) -> None:
        self.require(self.source_images >= 2, "source_images must be at least 2")
        self.require(
            len(task.training.paths) >= 2,
            "it needs two or more source images; set training to a split of them",
        )
        deep.Coupled(task)

    @torch.no_grad()
    def source(self, task: Task) -> tuple[Tensor, Tensor]:
        """Variance and mean of each token over the source's centre crops, with the starting prompts."""
        backbone, prompts = task.backbone, deep.for_vision(self.learner(task).start)
        indices = shuffled(len(task.training.paths), task.seed)[: self.source_images]
        variance = mean = torch.zeros((), device=backbone.device)
        for seen in range(0, len(indices), backbone.chunk):
            crops = torch.cat(
                [task.training_sample(i).crops(1) for i in indices[seen : seen + backbone.chunk]]
            )
            new_variance, new_mean = torch.var_mean(aligned_tokens(backbone, prompts, crops), 0, correction=0)
            # This update is exact for tokens that never vary, whose rounding error would else set a sign.
            share, shift = len(crops) / (seen + len(crops)), new_mean - mean
            variance = variance.lerp(new_variance, share) + share * (1 - share) * shift.square()
            mean = mean + share * shift
        return variance, mean

    def step(
        self, optimizer: torch.optim.Optimizer, task: Task, sample: Sample, views: Tensor, *traces: Trace
    ) -> None:
        source = task.once(
            ("source", self.learner(task), self.training, self.source_images), lambda: self.source(task)
        )
        parameters = optimizer.param_groups[0]["params"]
        prompts, crops = deep.for_vision(parameters), deep.crops_of(sample, self.views, views)

        def loss(images: Tensor, text: Tensor, tokens: Tensor) -> Tensor:
            pairs = zip(torch.var_mean(tokens, 0, correction=0), source, strict=True)
            gaps = torch.stack([(ours - theirs).abs().mean((1, 2)).sum() for ours, theirs in pairs])
            return self.loss(task.logits(images, text)) + WEIGHT * gaps.mean()

        tokens = Trace(deep.image_pieces(task.backbone, prompts, crops, aligned_tokens), parameters)
        descend(optimizer, loss, *traces, tokens)


@dataclass(frozen=True)
class TrainedPromptAlign(PromptAlign, FewShot):
    """From MaPLe's trained prompts: the † of TTL's tables. Even with a checkpoint it needs the source."""

    name = "promptalign-trained"
    batch_size, training_lr = 4, 0.0026

    epochs: int = 2

    @property
    def needs(self) -> tuple[Need, ...]:
        return (Need.TRAINING_IMAGES, Need.CHECKPOINT if self.checkpoint else Need.LABELS)

    def check(self, task: Task) -> None:
        FewShot.check(self, task)
        PromptAlign.check(self, task)

    def learner(self, task: Task) -> Learner:
        key = "trained MaPLe", self.checkpoint, self.training, self.shots, self.epochs
        return task.once(key, lambda: deep.Coupled(task, self.learned(task)))

    def shapes(self, backbone: Backbone) -> Shapes:
        return deep.maple_shapes(backbone)

    def initial(self, prompt: Prompt, task: Task) -> list[Tensor]:
        return deep.untrained(prompt, task)

    def encode(
        self, parameters: Sequence[Tensor], prompt: Prompt, shots: Shots, epoch: int, rows: Sequence[int]
    ) -> tuple[list[Piece], list[Piece]]:
        backbone, prompts = shots.task.backbone, deep.for_vision(parameters)
        images = deep.image_pieces(backbone, prompts, shots.crops(epoch, rows))
        return images, deep.for_text(parameters, prompt, backbone)
