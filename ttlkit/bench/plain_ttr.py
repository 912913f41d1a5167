"""TTR written the plain way, one image at a time: the yardstick for right answers and for speed.

It shares no code with ttlkit: open_clip's own forward pass, `torch.svd_lowrank` on the whole queue,
SciPy's filter and scikit-learn's K-means.
"""

from collections import deque
from typing import Any

import open_clip
import torch
from PIL import Image
from scipy.ndimage import gaussian_filter
from sklearn.cluster import KMeans
from torch.nn import functional as F


class PlainTTR:
    """Call it with each photo of a stream in turn; get the logits and the core's patches, [side, side]."""

    @torch.no_grad()
    def __init__(
        self, clip: Any, prompts: list[str], general: str, queue: int = 28, clusters: int = 3, seed: int = 0
    ) -> None:
        self.clip, self.clusters, self.seed = clip, clusters, seed
        self.device = clip.logit_scale.device
        self.queue: deque[torch.Tensor] = deque(maxlen=queue)
        colours = {
            k: v for k, v in getattr(clip.visual, "preprocess_cfg", {}).items() if k in ("mean", "std")
        }
        self.preprocess = open_clip.image_transform(clip.visual.image_size, is_train=False, **colours)
        self.text = clip.encode_text(open_clip.tokenize(prompts).to(self.device), normalize=True)
        usual, clip.text_pool_type = clip.text_pool_type, "last"
        self.general = clip.encode_text(open_clip.tokenize([general]).to(self.device), normalize=True)[0]
        clip.text_pool_type = usual

    @torch.no_grad()
    def __call__(self, photo: Image.Image) -> tuple[torch.Tensor, torch.Tensor]:
        visual = self.clip.visual
        pixels = self.preprocess(photo)[None].to(self.device)
        usual, visual.pool_type = visual.pool_type, "none"
        patches = visual(pixels)[0, 1:]
        visual.pool_type = usual

        self.queue.append(patches)
        tokens = torch.cat(list(self.queue))
        points = tokens @ torch.svd_lowrank(tokens, q=16)[2][:, :3]
        smoothed = gaussian_filter(points.cpu().numpy(), sigma=(0.72, 0))
        labels = KMeans(self.clusters, n_init="auto", random_state=self.seed).fit_predict(smoothed)
        labels = torch.from_numpy(labels[-len(patches) :]).to(self.device)

        best = max(labels.unique(), key=lambda label: float(-patches[labels == label].mean(0) @ self.general))
        core = (labels == best).view(*visual.grid_size)
        keep = F.interpolate(core[None, None].float(), pixels.shape[-2:], mode="nearest")
        embedding = self.clip.encode_image(pixels * keep, normalize=True)[0]
        return self.clip.logit_scale.exp() * self.text @ embedding, core
