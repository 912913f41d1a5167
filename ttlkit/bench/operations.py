"""The floating-point operations in the matrix products of one view. They set the limit of speed."""

from typing import NamedTuple

from ttlkit.backbone import Backbone


class Operations(NamedTuple):
    forward: float  # to the embedding, for which the last block needs K and V but only one query
    all_tokens: float  # to every token's output
    backward: float  # TTL's, from the embedding to Q, K and V of the third block from the end
    last_pass: float  # TTL's, through the last three blocks


def operations(backbone: Backbone) -> Operations:
    visual = backbone.frozen.visual
    tokens, width = visual.positional_embedding.shape
    hidden = visual.transformer.resblocks[0].mlp.c_fc.out_features
    projection, attention = 2 * tokens * width**2, 4 * tokens**2 * width
    block = 4 * projection + 4 * tokens * width * hidden + attention
    patches, depth = 2 * (tokens - 1) * visual.conv1.weight.numel(), backbone.vision.depth
    return Operations(
        forward=patches + (depth - 1) * block + 2 * projection,
        all_tokens=patches + depth * block,
        backward=2 * projection + 2 * (block + attention) - 3 * projection,
        last_pass=2 * block + 2 * projection,
    )
