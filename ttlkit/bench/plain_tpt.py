"""TPT written the obvious way, on open_clip's own modules: the yardstick for answers and for speed."""

from collections.abc import Callable
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from ttlkit.backbone import Backbone
from ttlkit.backbone.devices import DTYPES

CONTEXT = "a photo of a"


class PlainTPT:
    """Every prompt at full length, all views in one batch, autograd and autocast."""

    def __init__(self, backbone: Backbone, classes: list[str], views: int = 64, steps: int = 1) -> None:
        self.backbone, self.model, self.views, self.steps = backbone, backbone.model, views, steps
        self.tokens = backbone.tokenizer([f"{CONTEXT} {name}." for name in classes]).to(backbone.device)
        self.words = self.model.token_embedding(self.tokens)
        self.length = len(CONTEXT.split())

    def text(self, context: Tensor) -> Tensor:
        contexts = context.expand(len(self.words), -1, -1)
        x = torch.cat([self.words[:, :1], contexts, self.words[:, 1 + self.length :]], 1)
        x = self.model.transformer(x + self.model.positional_embedding, attn_mask=self.model.attn_mask)
        ends = self.model.ln_final(x)[torch.arange(len(x)), self.tokens.argmax(-1)]
        return F.normalize(ends @ self.model.text_projection, dim=-1)

    def logits(self, pixels: Tensor) -> Tensor:
        """[classes], from the normalised views."""
        device, dtype, scale = pixels.device.type, DTYPES[self.backbone.precision], self.backbone.scale
        autocast = torch.autocast(device, dtype, enabled=dtype != torch.float32)
        context = self.words[0, 1 : 1 + self.length].clone().requires_grad_()
        optimizer = torch.optim.AdamW([context], lr=5e-3)
        scaler = torch.amp.GradScaler(device, init_scale=1000, enabled=dtype == torch.float16)
        with torch.no_grad(), autocast:
            images = self.model.encode_image(pixels, normalize=True)
        chosen = None
        for _ in range(self.steps):
            with autocast:
                log_p = (scale * images @ self.text(context).T).float().log_softmax(-1)
            if chosen is None:
                chosen = (-log_p.exp() * log_p).sum(-1).argsort()[: max(1, len(pixels) // 10)]
            log_mean = log_p[chosen].logsumexp(0).log_softmax(-1)
            optimizer.zero_grad()
            scaler.scale(-(log_mean.exp() * log_mean).sum()).backward()
            scaler.step(optimizer)
            scaler.update()
        with torch.no_grad(), autocast:
            return (scale * images[0] @ self.text(context).T).float()

    def predictor(self) -> Callable[[list[Path]], list[int]]:
        return lambda photos: [self.label(self.cut(photo)) for photo in photos]

    def cut(self, photo: Path) -> Tensor:
        from torchvision import transforms as T

        size = self.backbone.framing.size
        centre = T.Compose([T.Resize(size, T.InterpolationMode.BICUBIC), T.CenterCrop(size), T.ToTensor()])
        crop = T.Compose([T.RandomResizedCrop(size), T.RandomHorizontalFlip(), T.ToTensor()])
        with Image.open(photo) as file, torch.random.fork_rng(devices=[]):
            image = file.convert("RGB")
            return torch.stack([centre(image), *(crop(image) for _ in range(self.views - 1))])

    def label(self, views: Tensor) -> int:
        pixels = (views.to(self.backbone.device) - self.backbone.mean) / self.backbone.std
        return int(self.logits(pixels).argmax())
