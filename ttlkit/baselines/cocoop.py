"""Conditional context optimisation (Zhou et al., CVPR 2022)."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from ttlkit.backbone import Backbone
from ttlkit.baselines.parts.checkpoints import Shapes
from ttlkit.baselines.parts.few_shot import FewShot, Shots, new_linear
from ttlkit.baselines.parts.gradients import Piece, joined
from ttlkit.baselines.parts.prompt import Prompt, prompt_of
from ttlkit.sample import Batch
from ttlkit.support.digests import seed_from
from ttlkit.task import Task


def context_for(image: Tensor, parameters: Sequence[Tensor]) -> Tensor:
    context, weight1, bias1, weight2, bias2 = parameters
    return context + F.linear(F.linear(image, weight1, bias1).relu(), weight2, bias2)


def _widths(backbone: Backbone) -> tuple[int, int, int]:
    """Of the image's embedding, the hidden layer and a word."""
    words, image = backbone.text.module.text_projection.shape
    return image, max(1, image // 16), words


@dataclass(frozen=True)
class CoCoOp(FewShot):
    """CoOp's context, shifted by a small network that sees the image: a text pass for every image."""

    name = "cocoop"
    batch_size, training_lr = 1, 0.002

    epochs: int = 10

    def shapes(self, backbone: Backbone) -> Shapes:
        image, hidden, words = _widths(backbone)
        return {
            "ctx": (None, words),
            "meta_net.linear1.weight": (hidden, image),
            "meta_net.linear1.bias": (hidden,),
            "meta_net.linear2.weight": (words, hidden),
            "meta_net.linear2.bias": (words,),
        }

    def initial(self, prompt: Prompt, task: Task) -> list[Tensor]:
        generator = torch.Generator().manual_seed(seed_from(task.seed, "cocoop"))
        image, hidden, words = _widths(task.backbone)
        network = new_linear(image, hidden, generator) + new_linear(hidden, words, generator)
        return [prompt.leading(), *(tensor.to(task.backbone.device) for tensor in network)]

    def encode(
        self, parameters: Sequence[Tensor], prompt: Prompt, shots: Shots, epoch: int, rows: Sequence[int]
    ) -> tuple[list[Piece], list[Piece]]:
        image, text = shots.embeddings(epoch, rows), shots.task.backbone.text
        return [lambda: image], prompt.pieces(text, context_for(image, parameters))

    def scores(self, batch: Batch, task: Task) -> Tensor:
        parameters = self.learned(task)
        prompt, text = prompt_of(task, len(parameters[0])), task.backbone.fp32.text

        def classify(image: Tensor) -> Tensor:
            return task.logits(image, joined(prompt.pieces(text, context_for(image, parameters))))

        return torch.stack([classify(image) for image in batch.embeddings()])
