"""MaPLe's prompts (Khattak et al., CVPR 2023): two tokens in the first three blocks of both encoders.

The parameters come in threes, a set for each block: the text prompt, then the weight and bias of the
linear map that turns it into the vision prompt.
"""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional as F

from ttlkit.backbone import Backbone
from ttlkit.baselines.parts.checkpoints import Shapes
from ttlkit.baselines.parts.few_shot import new_linear
from ttlkit.baselines.parts.gradients import Piece
from ttlkit.baselines.parts.prompt import Prompt, overwrite, prompt_of
from ttlkit.baselines.parts.tuning import Learner
from ttlkit.sample import Sample
from ttlkit.support.digests import digest, seed_from
from ttlkit.task import Task

DEPTH, LENGTH = 3, 2


def maple_shapes(backbone: Backbone) -> Shapes:
    text, vision = backbone.text.width, backbone.vision.width
    deeper = [(f"compound_prompts_text.{i}", f"compound_prompt_projections.{i}") for i in range(DEPTH - 1)]
    shapes: dict[str, tuple[int, ...]] = {}
    for prompt, layer in [("ctx", "proj"), *deeper]:
        shapes |= {prompt: (LENGTH, text), f"{layer}.weight": (vision, text), f"{layer}.bias": (vision,)}
    return shapes


def untrained(prompt: Prompt, task: Task) -> list[Tensor]:
    """The template's first words, then random prompts; the deeper maps start as copies of one."""
    generator = torch.Generator().manual_seed(seed_from(task.seed, "maple"))
    text, vision = task.backbone.text.width, task.backbone.vision.width
    parameters = [prompt.leading(LENGTH), *new_linear(text, vision, generator)]
    deeper_map = new_linear(text, vision, generator)
    for _ in range(DEPTH - 1):
        parameters += [0.02 * torch.randn(LENGTH, text, generator=generator, device="cpu"), *deeper_map]
    return [tensor.to(task.backbone.device) for tensor in parameters]


def for_vision(parameters: Sequence[Tensor]) -> Tensor:
    """[blocks, tokens, width]"""
    return torch.stack([F.linear(*parameters[i : i + 3]) for i in range(0, len(parameters), 3)])


def for_text(parameters: Sequence[Tensor], prompt: Prompt, backbone: Backbone) -> list[Piece]:
    return prompt.pieces(backbone.text, parameters[0], parameters[3::3])


def block_inputs(backbone: Backbone, prompts: Tensor, crops: Tensor) -> list[Tensor]:
    """What enters each prompted vision block, [n, tokens, width]. The prompts are the last tokens."""
    vision = backbone.vision
    inputs = [vision.embed(backbone.normalise(crops), prompts[0])]
    for i, prompt in enumerate(prompts[1:]):
        x = vision.run(inputs[-1], i, i + 1)
        inputs.append(overwrite(x, prompt, x.shape[1] - LENGTH))
    return inputs


def encode_images(backbone: Backbone, prompts: Tensor, crops: Tensor) -> Tensor:
    vision = backbone.vision
    return vision.head(vision.run(block_inputs(backbone, prompts, crops)[-1], DEPTH - 1))


def image_pieces(
    backbone: Backbone,
    prompts: Tensor,
    crops: Tensor,
    encode: Callable[[Backbone, Tensor, Tensor], Tensor] = encode_images,
) -> list[Piece]:
    return [partial(encode, backbone, prompts, some) for some in crops.split(backbone.chunk)]


class PromptedVision(Learner):
    """The vision prompts themselves are the parameter."""

    def prompts(self, parameters: Sequence[Tensor]) -> Tensor:
        return parameters[0]

    def images(self, parameters: Sequence[Tensor], sample: Sample, n: int, views: Tensor) -> list[Piece]:
        return image_pieces(self.task.backbone, self.prompts(parameters), crops_of(sample, n, views))

    @torch.no_grad()
    def first_images(self, sample: Sample, n: int) -> Tensor:
        backbone, prompts = self.task.backbone, self.prompts(self.start).detach()
        key = "prompted", digest(prompts.cpu().numpy().tobytes())  # methods that start alike share this pass
        return sample.per_view(
            key, n, lambda part: (encode_images(backbone, prompts, sample.fast_crops(n)[part]),)
        )[0]


class Coupled(PromptedVision):
    """Text prompts, and the maps that make vision prompts of them. Untrained, unless `start` is given."""

    def __init__(self, task: Task, start: Sequence[Tensor] | None = None) -> None:
        self.prompt = prompt_of(task)
        self.prompt.leading(LENGTH)  # the words that the prompts replace must be there
        super().__init__(task, start or untrained(self.prompt, task))

    def prompts(self, parameters: Sequence[Tensor]) -> Tensor:
        return for_vision(parameters)

    def text(self, parameters: Sequence[Tensor], backbone: Backbone) -> list[Piece]:
        return for_text(parameters, self.prompt, backbone)


def crops_of(sample: Sample, n: int, views: Tensor) -> Tensor:
    """Those among the first n views that have these indices."""
    crops = sample.fast_crops(n)
    return crops[views.to(crops.device)]
