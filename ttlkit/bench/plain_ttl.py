"""TTL written the plain way, on transformers and peft: the yardstick for right answers and for speed.

It shares no code with ttlkit. Like the published implementations, it runs all views through the
whole encoder under autograd, and by default encodes the class prompts again in each forward pass.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import open_clip
import torch
from peft import LoraConfig, get_peft_model
from PIL import Image
from torchvision import transforms as T
from transformers import CLIPConfig, CLIPModel


def tower_config(transformer: Any, embed_dim: int) -> dict[str, Any]:
    block = transformer.resblocks[0]
    return {
        "hidden_size": block.mlp.c_fc.in_features,
        "intermediate_size": block.mlp.c_fc.out_features,
        "num_hidden_layers": len(transformer.resblocks),
        "num_attention_heads": block.attn.num_heads,
        "hidden_act": "quick_gelu" if type(block.mlp.gelu).__name__ == "QuickGELU" else "gelu",
        "projection_dim": embed_dim,
    }


def to_transformers(clip: Any) -> CLIPModel:
    """An open_clip model as a transformers model with the same weights."""
    src = clip.state_dict()
    dst = {
        "logit_scale": src["logit_scale"],
        "text_projection.weight": src["text_projection"].T,
        "visual_projection.weight": src["visual.proj"].T,
        "text_model.embeddings.token_embedding.weight": src["token_embedding.weight"],
        "text_model.embeddings.position_embedding.weight": src["positional_embedding"],
        "vision_model.embeddings.class_embedding": src["visual.class_embedding"],
        "vision_model.embeddings.patch_embedding.weight": src["visual.conv1.weight"],
        "vision_model.embeddings.position_embedding.weight": src["visual.positional_embedding"],
    }
    modules = {
        "text_model.final_layer_norm": "ln_final",
        "vision_model.pre_layrnorm": "visual.ln_pre",
        "vision_model.post_layernorm": "visual.ln_post",
    }
    parts = {
        "layer_norm1": "ln_1",
        "layer_norm2": "ln_2",
        "mlp.fc1": "mlp.c_fc",
        "mlp.fc2": "mlp.c_proj",
        "self_attn.out_proj": "attn.out_proj",
    }
    for tower, prefix in (("text_model", ""), ("vision_model", "visual.")):
        for i in range(len(clip.get_submodule(f"{prefix}transformer").resblocks)):
            new, old = f"{tower}.encoder.layers.{i}", f"{prefix}transformer.resblocks.{i}"
            modules |= {f"{new}.{a}": f"{old}.{b}" for a, b in parts.items()}
            for kind in ("weight", "bias"):
                for name, part in zip("qkv", src[f"{old}.attn.in_proj_{kind}"].chunk(3)):
                    dst[f"{new}.self_attn.{name}_proj.{kind}"] = part
    for new, old in modules.items():
        dst |= {f"{new}.{kind}": src[f"{old}.{kind}"] for kind in ("weight", "bias")}
    dimensions = src["visual.proj"].shape[1]
    sizes = {"patch_size": clip.visual.patch_size[0], "image_size": clip.visual.image_size[0]}
    config = CLIPConfig(
        text_config=tower_config(clip.transformer, dimensions),
        vision_config=tower_config(clip.visual.transformer, dimensions) | sizes,
        projection_dim=dimensions,
    )
    model = CLIPModel(config).to(src["logit_scale"].device)
    model.load_state_dict(dst)
    return model.eval().requires_grad_(False)


class PlainTTL:
    """Call with views [N, 3, size, size], view 0 the centre crop; get its logits after adaptation."""

    def __init__(self, clip: Any, prompts: list[str], seed: int = 0) -> None:
        self.clip = to_transformers(clip)
        self.autocast: torch.dtype | None = None
        layers = range(len(clip.visual.transformer.resblocks))[-3:]
        config = LoraConfig(
            r=16, lora_alpha=32, target_modules=["q_proj", "v_proj"], layers_to_transform=list(layers)
        )
        self.clip.vision_model = get_peft_model(self.clip.vision_model, config).eval()
        self.lora = {n: p for n, p in self.clip.named_parameters() if p.requires_grad}
        generator = torch.Generator(self.clip.device).manual_seed(seed)
        for name, weight in self.lora.items():
            if "lora_A" in name:
                torch.nn.init.xavier_normal_(weight, generator=generator)
        self.initial = {n: p.detach().clone() for n, p in self.lora.items()}
        self.tokens = open_clip.tokenize(prompts).to(self.clip.device)
        self.text: torch.Tensor | None = None  # set it to `encode_text()` to cache the prompts

    def initial_a(self, layer: int, projection: str) -> torch.Tensor:
        """The starting A matrix [16, width] of a block (counted from 0) and "q" or "v"."""
        key = f"layers.{layer}.self_attn.{projection}_proj.lora_A"
        return next(a for name, a in self.initial.items() if key in name)

    @torch.no_grad()
    def encode_text(self) -> torch.Tensor:
        hidden = self.clip.text_model(input_ids=self.tokens).last_hidden_state
        pooled = hidden[torch.arange(len(hidden)), self.tokens.argmax(-1)]
        return torch.nn.functional.normalize(self.clip.text_projection(pooled), dim=-1)

    def logits(self, views: torch.Tensor) -> torch.Tensor:
        # A context for each pass: within one, PyTorch would reuse the weights it cast before the step.
        with torch.autocast(views.device.type, self.autocast, enabled=self.autocast is not None):
            text = self.encode_text() if self.text is None else self.text
            image = self.clip.visual_projection(self.clip.vision_model(pixel_values=views).pooler_output)
        image, text = image.float(), text.float()
        return self.clip.logit_scale.exp() * torch.nn.functional.normalize(image, dim=-1) @ text.T

    def __call__(self, views: torch.Tensor, steps: int = 1) -> torch.Tensor:
        with torch.no_grad():
            for name, weight in self.lora.items():
                weight.copy_(self.initial[name])
        optimizer = torch.optim.AdamW(self.lora.values(), lr=5e-3)
        for _ in range(steps):
            log_p = self.logits(views).float().log_softmax(-1)
            entropy = -(log_p.exp() * log_p).sum(-1)
            optimizer.zero_grad()
            (torch.exp(0.4 - entropy.detach()) * entropy).mean().backward()
            optimizer.step()
        with torch.no_grad():
            return self.logits(views[:1])[0].float()

    def predictor(self, ready: Path | None = None) -> Callable[[list[Path]], list[int]]:
        """Labels for photos. With `ready`, that photo's views are cut beforehand and stand in for all."""
        size = self.clip.config.vision_config.image_size
        centre = open_clip.image_transform(size, is_train=False)
        crop = T.Compose([T.RandomResizedCrop(size), T.RandomHorizontalFlip(), *centre.transforms[-2:]])

        def cut(photo: Path) -> torch.Tensor:
            image = Image.open(photo).convert("RGB")
            return torch.stack([centre(image), *(crop(image) for _ in range(63))]).to(self.clip.device)

        views = cut(ready) if ready else None
        return lambda photos: [int(self(cut(photo) if views is None else views).argmax()) for photo in photos]
