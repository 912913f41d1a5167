"""Class prompts whose first words can be learned, packed so that those words are encoded once a row.

No token sees a later one, so the start token and the context come out the same for every class. A row
holds them once, then the remaining tokens of many classes; a mask hides the classes from each other.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from ttlkit.backbone import Backbone
from ttlkit.backbone.towers import Adapter, Text
from ttlkit.baselines.parts.gradients import Piece
from ttlkit.inputs.classes import DEFAULT_TEMPLATE, Classes, fill
from ttlkit.support.errors import InputError
from ttlkit.task import Task

ROW_TOKENS = 128  # longer rows repeat the context less often, but attention grows with the square
_SHARED = -1  # stands for the class of the tokens that all classes see


@dataclass(frozen=True)
class Rows:
    """Some classes' prompts, as [rows, tokens]."""

    tokens: Tensor
    positions: Tensor
    owners: Tensor
    ends: Tensor  # [classes], where each end token is in the flattened rows

    @classmethod
    def of(cls, rows: Sequence[list[tuple[int, int, int]]], device: torch.device) -> Self:
        padded = pad_sequence([torch.tensor(row) for row in rows], batch_first=True).to(device)
        tokens, positions, owners = padded.unbind(-1)
        return cls(tokens, positions, owners, (tokens == tokens.max()).flatten().nonzero()[:, 0])

    def embed(self, text: Text, context: Tensor | None = None) -> Tensor:
        words = text.words(self.tokens)
        if context is not None:
            words = overwrite(words, context, 1)
        return (words + text.module.positional_embedding[self.positions]).to(text.dtype)

    def run(self, text: Text, x: Tensor, blocks: range, adapter: Adapter | None = None) -> Tensor:
        keys, queries = self.owners[:, None, None, :], self.owners[:, None, :, None]
        visible = ((keys == queries) | (keys == _SHARED)).tril()
        mask = torch.zeros_like(visible, dtype=x.dtype).masked_fill_(~visible, -torch.inf)
        for i in blocks:
            x = text.blocks[i](x, adapter and partial(adapter, i), mask)
        return x

    def head(self, text: Text, x: Tensor) -> Tensor:
        return F.normalize(text.project(x.flatten(0, 1).index_select(0, self.ends)), dim=-1)

    def encode(self, text: Text, context: Tensor, deeper: Sequence[Tensor]) -> Tensor:
        x = self.embed(text, context)
        for i, prompt in enumerate(deeper):
            x = overwrite(self.run(text, x, range(i, i + 1)), prompt, 1)
        return self.head(text, self.run(text, x, range(len(deeper), text.depth)))


class Prompt:
    """The classes' prompts. Their context is the template's words before the class, or `length` blanks."""

    def __init__(self, backbone: Backbone, classes: Classes, length: int | None = None) -> None:
        text, tokens = backbone.text, backbone.tokenize(classes.prompts).cpu()
        prompts = [row[: row.argmax() + 1].tolist() for row in tokens]  # the end token has the highest id
        before = fill(classes.template, "\0").partition("\0")[0]
        columns = zip(backbone.tokenizer([before])[0].tolist(), *(p[:-1] for p in prompts), strict=False)
        shared = [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]
        self._example = classes.prompts[0]
        self._words = text.words(torch.tensor(shared, device=backbone.device))[1:]  # [context, width]

        start = shared if length is None else shared[:1] + [0] * length
        rows: list[list[tuple[int, int, int]]] = []
        for owner, prompt in enumerate(prompts):
            rest = prompt[len(shared) :]
            if len(start) + len(rest) > tokens.shape[1]:
                raise InputError(
                    f"With {length} learned words, the prompt {classes.prompts[owner][:60]!r} is longer than "
                    f"the {tokens.shape[1]} tokens that the text encoder reads; shorten the class."
                )
            if not rows or len(rows[-1]) + len(rest) > ROW_TOKENS:
                rows.append([(token, i, _SHARED) for i, token in enumerate(start)])
            rows[-1] += [(token, i, owner) for i, token in enumerate(rest, len(start))]
        size = backbone.chunk
        self.chunks = [Rows.of(rows[i : i + size], backbone.device) for i in range(0, len(rows), size)]

    def leading(self, count: int | None = None) -> Tensor:
        """The vectors of the template's words before the class: all, or the first `count`."""
        if len(self._words) < (count or 1):
            raise InputError(
                f"Prompt tuning needs {count or 1} or more words before the class, the same in every prompt, "
                f"which {self._example[:60]!r} lacks; use a template such as {DEFAULT_TEMPLATE!r}"
            )
        return self._words[:count]

    def pieces(self, text: Text, context: Tensor, deeper: Sequence[Tensor] = ()) -> list[Piece]:
        """Unit class embeddings, with `context` for the first words and `deeper` for them in later blocks."""
        return [partial(rows.encode, text, context, deeper) for rows in self.chunks]


def prompt_of(task: Task, length: int | None = None) -> Prompt:
    return task.once(("prompt", length), lambda: Prompt(task.backbone, task.classes, length))


def overwrite(x: Tensor, prompt: Tensor, at: int) -> Tensor:
    """[n, tokens, width] with the tokens from `at` on replaced by `prompt` [m, width]."""
    return torch.cat([x[:, :at], prompt.to(x.dtype).expand(len(x), -1, -1), x[:, at + len(prompt) :]], 1)
