"""Zero-shot CLIP as open_clip's own examples run it: the yardstick for speed."""

from collections.abc import Sequence
from pathlib import Path

import open_clip
import torch
from PIL import Image

from ttlkit.backbone import Backbone
from ttlkit.backbone.devices import DTYPES

BATCH = 64


class PlainCLIP:
    """Call it with photos to get their labels. It reads them in the main process, a batch at a time."""

    @torch.no_grad()
    def __init__(self, backbone: Backbone, prompts: Sequence[str]) -> None:
        self.model, self.device, self.dtype = backbone.model, backbone.device, DTYPES[backbone.precision]
        self.preprocess = open_clip.image_transform(backbone.framing.size, is_train=False)
        self.text = self.model.encode_text(open_clip.tokenize(list(prompts)).to(self.device), normalize=True)

    @torch.no_grad()
    def __call__(self, photos: list[Path]) -> list[int]:
        labels = []
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
            for start in range(0, len(photos), BATCH):
                batch = torch.stack(
                    [self.preprocess(Image.open(path)) for path in photos[start : start + BATCH]]
                )
                labels += (self.model.encode_image(batch.to(self.device)) @ self.text.T).argmax(-1).tolist()
        return labels
