"""Encoding many prompts quickly. Both functions give what open_clip's `encode_text` gives."""

from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ttlkit.backbone.overflow import finite
from ttlkit.backbone.towers import Tower

if TYPE_CHECKING:
    from ttlkit.backbone.model import Backbone

_ROW_TOKENS = 128  # longer rows share more words, but attention costs the square of a row's length


def encode_sharing_beginnings(backbone: "Backbone", tokens: Tensor) -> Tensor:
    """For CLIP's causal text encoder, in which no token sees a later one.

    Words that several prompts begin with, such as "a photo of a", come out the same in each of them.
    So the prompts are sorted and packed into rows, where each adds only the tokens in which it
    differs from the one before, and a mask lets a token see just its own prompt.
    """
    text = backbone.text
    order, rows = _pack(tokens.cpu().numpy())

    def encode(part: slice) -> tuple[Tensor]:
        packed = pad_sequence([torch.tensor(row) for row in rows[part]], batch_first=True).to(tokens.device)
        ids, positions, endings = packed.unbind(-1)  # each [rows, tokens]
        x = (text.words(ids) + text.module.positional_embedding[positions]).to(text.dtype)
        mask = _visible(positions)[:, None]
        for block in text.blocks:
            x = block(x, None, mask)
        last = x.flatten(0, 1).repeat_interleave(endings.flatten(), dim=0)[:, None]  # [prompts, 1, width]
        return (text.head(last, torch.zeros(len(last), dtype=torch.long, device=last.device)),)

    (embeddings,) = backbone.chunked(encode, len(rows))
    return embeddings[torch.from_numpy(order.argsort())]


def _pack(tokens: np.ndarray) -> tuple[np.ndarray, list[list[list[int]]]]:
    """The prompts' sorted order, and rows of [token id, position, number of prompts that end there]."""
    lengths = tokens.argmax(-1) + 1  # the end token has the highest id
    order = np.lexsort(tokens[:, : lengths.max()].T[::-1])
    tokens, lengths = tokens[order, : lengths.max()], lengths[order]
    common = (tokens[1:] == tokens[:-1]).cumprod(-1).sum(-1)  # tokens shared with the prompt before
    rows: list[list[list[int]]] = []
    for prompt, length, shared in zip(tokens.tolist(), lengths.tolist(), [0, *common.tolist()], strict=True):
        if not rows or len(rows[-1]) + length - shared > _ROW_TOKENS:
            rows.append([])
            shared = 0
        rows[-1] += [[prompt[position], position, 0] for position in range(shared, length)]
        rows[-1][-1][2] += 1
    return order, rows


def _visible(positions: Tensor) -> Tensor:
    """[rows, queries, keys]: an earlier token is seen until a later one takes its position or a lower one."""
    places = torch.arange(positions.shape[1], device=positions.device)
    up_to_key = places[:, None] <= places  # [queries, keys]
    lowest_since = positions[:, :, None].masked_fill(up_to_key, 2**30).cummin(1).values
    return (lowest_since > positions[:, None, :]) & up_to_key.T


def is_like_siglip(model: Any) -> bool:
    """Whether the text encoder is a plain transformer that sees all positions and is read at the last."""
    text = getattr(model, "text", None)
    return (
        type(text).__name__ == "TextTransformer"
        and text is not None
        and text.pool_type == "last"
        and text.attn_mask is None
        and text.cls_emb is None
        and not getattr(text, "use_pad_mask", False)
        and all(type(block).__name__ == "ResidualAttentionBlock" for block in text.transformer.resblocks)
    )


def encode_like_siglip(backbone: "Backbone", tokens: Tensor, dtype: torch.dtype) -> Tensor:
    """Every token sees the padding too, so nothing can be cut off or shared; only the layers are faster."""
    module = backbone.frozen.text
    tower = Tower(module.transformer.resblocks, dtype)
    tower.reads_cls = True

    def encode(part: slice) -> tuple[Tensor]:
        x = module.token_embedding(tokens[part]) + module.positional_embedding
        # Attention ignores order, so the last token can stand first, where a tower computes it alone.
        last = module.ln_final(tower.run(x.roll(1, dims=1).to(dtype))[:, 0].float())
        if (projection := module.text_projection) is not None:
            last = projection(last) if callable(projection) else last @ projection
        return (finite(last),)

    return backbone.chunked(encode, len(tokens), per_image=2)[0]
