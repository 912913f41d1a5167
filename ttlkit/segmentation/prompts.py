"""Prompts read at the positions where TTR's notebooks read them."""

from collections.abc import Sequence
from typing import Literal

from torch import Tensor
from torch.nn import functional as F

from ttlkit.task import Task

# CLIP reads a prompt at its end token. "last" is the last of the 77 positions, deep in the padding.
# "first" is the start token, which has seen no word yet, so every prompt gives the same embedding there.
Pooling = Literal["end", "last", "first"]


def encode_prompts(task: Task, prompts: Sequence[str], pooling: Pooling) -> Tensor:
    """Unit embeddings [prompts, dimensions], computed once a run and in fp32."""
    backbone = task.backbone.fp32

    def compute() -> Tensor:
        if pooling == "end" or not backbone.has_clip_text:  # BiomedCLIP's BERT keeps its own pooling
            return backbone.encode_text(prompts)
        text, tokens = backbone.text, backbone.tokenize(prompts)
        positions = tokens.new_full([len(tokens)], -1 if pooling == "last" else 0)
        return F.normalize(text.head(text.run(text.embed(text.words(tokens))), positions), dim=-1)

    return task.once(("pooled prompts", pooling, *prompts), compute)
