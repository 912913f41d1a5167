"""TPT with AugMix on its crops, as its authors run it on every dataset but ImageNet and its variants."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from ttlkit.baselines.parts.augmix import mixed_view
from ttlkit.baselines.tpt import TPT
from ttlkit.inputs.gpu_views import to_device
from ttlkit.sample import Batch, Sample
from ttlkit.support.workers import in_worker, spare_cores, workers_pay
from ttlkit.task import Task


class Mixed(Sample):
    """An image whose views are the given crops."""

    def __init__(self, plain: Sample, crops: np.ndarray) -> None:
        super().__init__(plain._views, plain.backbone, plain.run_seed)
        self._mixed = crops

    def crops(self, n: int) -> Tensor:
        return torch.from_numpy(self._mixed[:n])

    def fast_crops(self, n: int) -> Tensor:
        return to_device(self._mixed[:n], self.backbone.device)


def mixed(batch: Batch, n: int) -> Iterator[Mixed]:
    """Each image with AugMix on all its n views but view 0. The cores mix on while the caller uses one."""
    batch.cut(n)
    mix = partial(in_worker, mixed_view) if workers_pay(len(batch) * n) else mixed_view
    pool = ThreadPoolExecutor(spare_cores())
    try:
        pending = [
            pool.map(mix, sample.fast_crops(n).cpu().numpy(), [sample.seed] * n, range(n)) for sample in batch
        ]
        for sample, views in zip(batch, pending, strict=True):
            yield Mixed(sample, np.stack(list(views)))
    finally:
        pool.shutdown(cancel_futures=True)


@dataclass(frozen=True)
class AugMixTPT(TPT):
    """It needs a pass of its own over the views."""

    name = "tpt-augmix"

    def scores(self, batch: Batch, task: Task) -> Tensor:
        with batch.without_waiting():
            return torch.stack([self.classify(sample, task) for sample in mixed(batch, self.views)])
