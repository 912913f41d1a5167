"""CLIP's two encoders, each in three stages: `embed`, `run` any range of blocks, and `head`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from ttlkit.backbone.block import Block, Norm
from ttlkit.backbone.fused_blocks import kernel_for, run_fused
from ttlkit.backbone.linear import Linear
from ttlkit.backbone.overflow import finite

# Called as a block's hook is, with the block's index (from 0) first.
Adapter = Callable[[int, str, Tensor, Tensor], Tensor]


class Tower:
    causal = False
    reads_cls = False  # whether the head looks at the first token alone

    def __init__(self, blocks: Sequence[Any], dtype: torch.dtype) -> None:
        self.blocks = [Block.of(block, dtype) for block in blocks]
        self.depth, self.width, self.dtype = len(blocks), len(self.blocks[0].norm1.weight), dtype

    def run(
        self,
        x: Tensor,
        start: int = 0,
        stop: int | None = None,
        adapter: Adapter | None = None,
        all_tokens: bool = False,
    ) -> Tensor:
        """Blocks `start` to `stop` on [n, tokens, width]. The last computes only what the head reads."""
        stop = self.depth if stop is None else stop
        whole = (
            min(stop, self.depth - 1) if self.reads_cls and not all_tokens else stop
        )  # these keep all tokens
        if not adapter and not self.causal and (kernel := kernel_for(x, self.blocks[start:whole])):
            x, start = run_fused(self.blocks[start:whole], x, kernel), whole
        for i in range(start, stop):
            x = self.blocks[i](x, adapter and partial(adapter, i), self.causal, i >= whole)
        return x


class Vision(Tower):
    """open_clip's own vision transformer."""

    def __init__(self, visual: Any, dtype: torch.dtype) -> None:
        super().__init__(visual.transformer.resblocks, dtype)
        self.module, self.grid = visual, tuple(visual.grid_size)
        self.reads_cls = visual.pool_type == "tok" and visual.attn_pool is None
        self.norm_pre, self.norm_post = visual.ln_pre, visual.ln_post
        self._patches = Linear(visual.conv1.weight.flatten(1), None, dtype)

    def embed(self, pixels: Tensor, prompts: Tensor | None = None) -> Tensor:
        """Normalised [n, 3, height, width] to [n, tokens, width]; `prompts` [m, width] are appended."""
        (rows, columns), size = self.grid, self.module.patch_size[0]
        patches = pixels[..., : rows * size, : columns * size].to(self.dtype)
        patches = patches.reshape(-1, 3, rows, size, columns, size).permute(0, 2, 4, 1, 3, 5)
        x = self._patches(patches.reshape(len(pixels), rows * columns, -1)).float()
        x = torch.cat([self.module.class_embedding.expand(len(x), 1, -1), x], 1)
        x = x + self.module.positional_embedding
        if prompts is not None:
            x = torch.cat([x, prompts.float().expand(len(x), -1, -1)], 1)
        return self.norm_pre(x).to(self.dtype)

    def head(self, x: Tensor) -> Tensor:
        """The last block's output to unit fp32 embeddings [n, dimensions]."""
        return finite(F.normalize(self._pooled(x), dim=-1))

    def project(self, x: Tensor) -> Tensor:
        """Every token through the final norm into the joint space: fp32, and not normalised."""
        return finite(Linear(self.module.proj.T, None, torch.float32)(self.norm_post(x.float())))

    def _pooled(self, x: Tensor) -> Tensor:
        pooled = self.norm_post(x[:, 0].float()) if self.reads_cls else self.module._pool(x.float())[0]
        return pooled @ self.module.proj


class TimmVision(Vision):
    """timm's vision transformer inside an open_clip model, as in BiomedCLIP and SigLIP."""

    def __init__(self, visual: Any, dtype: torch.dtype) -> None:
        trunk = visual.trunk
        Tower.__init__(self, trunk.blocks, dtype)
        self.module, self.grid = visual, tuple(trunk.patch_embed.grid_size)
        self.reads_cls = trunk.global_pool == "token"
        self.norm_pre, self.norm_post = trunk.norm_pre, trunk.norm

    def embed(self, pixels: Tensor, prompts: Tensor | None = None) -> Tensor:
        x = self.module.trunk._pos_embed(self.module.trunk.patch_embed(pixels))
        if prompts is not None:
            x = torch.cat([x, prompts.float().expand(len(x), -1, -1)], 1)
        return self.norm_pre(x).to(self.dtype)

    def project(self, x: Tensor) -> Tensor:
        return finite(self.module.head(self.module.trunk.head(self.norm_post(x.float()))))

    def _pooled(self, x: Tensor) -> Tensor:
        return self.module.head(self.module.trunk.forward_head(self.norm_post(x.float())))


class Text(Tower):
    """CLIP's causal text transformer. No token sees a later one, so padding can be cut off."""

    causal = True

    def __init__(self, model: Any, dtype: torch.dtype) -> None:
        super().__init__(model.transformer.resblocks, dtype)
        self.module, self.norm_post = model, Norm.of(model.ln_final, torch.float32)

    def words(self, tokens: Tensor) -> Tensor:
        """Token ids [n, length] to word vectors [n, length, width], where a learnable prompt goes."""
        return self.module.token_embedding(tokens)

    def embed(self, words: Tensor) -> Tensor:
        return (words + self.module.positional_embedding[: words.shape[1]]).to(self.dtype)

    def head(self, x: Tensor, positions: Tensor) -> Tensor:
        """The output at each prompt's position in `positions`, in the joint space: fp32, not normalised."""
        return self.project(x[torch.arange(len(x), device=x.device), positions])

    def project(self, x: Tensor) -> Tensor:
        """Tokens through the final norm into the joint space: fp32, not normalised."""
        return finite(self.norm_post(x.float()) @ self.module.text_projection)
