"""What a method sees of an image. Each part is computed on demand, once, for all methods."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ttlkit.backbone import Backbone
from ttlkit.backbone.cuda_graphs import replayed
from ttlkit.inputs.gpu_views import cut_views
from ttlkit.inputs.views import SMALLEST_CROP, Cut, as_array, image_seed, random_cut, random_view
from ttlkit.support.digests import digest
from ttlkit.support.files import replacing

T = TypeVar("T")


class Memory:
    """Results kept under keys, so that methods which ask for the same thing share it."""

    def __init__(self) -> None:
        self.memory: dict[Hashable, Any] = {}

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self.memory:
            self.memory[key] = compute()
        return self.memory[key]


class Sample(Memory):
    """One image, without its name or label. The tensors it returns are shared: never change them in place.

    `cache` is a folder in which the views' embeddings outlive the process.
    """

    def __init__(
        self, image: Image.Image, backbone: Backbone, seed: int = 0, cache: Path | None = None
    ) -> None:
        super().__init__()
        self.image, self.backbone, self.run_seed, self.cache = image, backbone, seed, cache
        self._crops = as_array([backbone.framing.centre(image)])
        self._cuts: list[Cut] = []  # of view 1 and later
        self._smallest_crop = SMALLEST_CROP

    @cached_property
    def seed(self) -> int:
        """For any random choice about this image. It depends on the pixels and the run's seed alone."""
        return image_seed(self.image, self.run_seed)

    def seen_by(self, backbone: Backbone) -> "Sample":
        """The same image and seed for another backbone or precision, with nothing computed yet."""
        return Sample(self.image, backbone, self.run_seed)

    def with_smallest_crop(self, share: float) -> "Sample":
        """The same image, with random views that keep at least this share of its area."""
        if share == self._smallest_crop:
            return self
        twin = self.once(("smallest crop", share), lambda: self.seen_by(self.backbone))
        twin._smallest_crop = share
        return twin

    def crops(self, n: int) -> Tensor:
        """The first n views as uint8 [n, size, size, 3] on the CPU. View 0 is the centre crop."""
        if n > len(self._crops):
            size = self.backbone.framing.size
            more = [
                random_view(self.image, size, self.seed, i, self._smallest_crop)
                for i in range(len(self._crops), n)
            ]
            self._crops = np.concatenate([self._crops, as_array(more)])
        return torch.from_numpy(self._crops[:n])

    def fast_crops(self, n: int) -> Tensor:
        """The same as `crops`, but random views for a CUDA backbone are cut on its device and stay there."""
        if n == 1 or (device := self.backbone.device).type != "cuda":
            return self.crops(n)

        def compute(part: slice) -> tuple[Tensor]:
            cuts = self._cuts[part.start - 1 : part.stop - 1]
            return (cut_views(self.image, cuts, self.backbone.framing.size, device),)

        self.prepare(n)
        self.once("crops", lambda: (self.crops(1).to(device, non_blocking=True),))
        return self.per_view("crops", n, compute)[0]

    def prepare(self, n: int) -> None:
        """Do the CPU's share of `fast_crops`, as a thread can while the backbone is busy."""
        if self.backbone.device.type == "cuda":
            self._cuts += [
                random_cut(self.image, self.seed, i, self._smallest_crop)
                for i in range(1 + len(self._cuts), n)
            ]
        else:
            self.crops(n)

    def views(self, n: int) -> Tensor:
        """The first n views as the model's input, [n, 3, size, size]."""
        return self.backbone.normalise(self.fast_crops(n))

    def hidden(self, block: int, n: int) -> Tensor:
        """What enters a vision block (counted from 0) for the first n views, [n, tokens, width]."""
        vision = self.backbone.vision

        def compute(part: slice) -> tuple[Tensor, ...]:
            for start in range(block - 1, -1, -1):
                if len(known := self.memory.get(("hidden", start), [()])[0]) >= part.stop:
                    return (vision.run(known[part], start, block, all_tokens=True),)
            from_crops = partial(_hidden, self.backbone, block)
            return replayed(vision, ("hidden", block), from_crops, self.fast_crops(n)[part])

        return self.per_view(("hidden", block), n, compute)[0]

    def embeddings(self, n: int) -> Tensor:
        """Unit embeddings of the first n views, [n, dimensions]."""
        if "embeddings" not in self.memory and self.cache and len(self._cached):
            self.memory["embeddings"] = (torch.from_numpy(self._cached).to(self.backbone.device),)
        vision = self.backbone.vision
        stop = max(0, vision.depth - 3)  # where TTL starts, so that it finds these blocks done
        (embeddings,) = self.per_view(
            "embeddings", n, lambda part: (vision.head(vision.run(self.hidden(stop, n)[part], stop)),)
        )
        self.keep_embeddings(embeddings)
        return embeddings

    def keep_embeddings(self, embeddings: Tensor) -> None:
        """Offer the first views' unadapted embeddings, from a pass that made them anyway."""
        if len(embeddings) > len(self.memory.get("embeddings", [()])[0]):
            self.memory["embeddings"] = (embeddings,)
        if self.cache and len(embeddings) > 1 and len(embeddings) > len(self._cached):
            self._cached = embeddings.cpu().numpy()
            self.cache.mkdir(parents=True, exist_ok=True)
            with replacing(self._file) as file:
                np.save(file, self._cached)

    def per_view(
        self, key: Hashable, n: int, compute: Callable[[slice], tuple[Tensor, ...]]
    ) -> tuple[Tensor, ...]:
        """Tensors with a row for each of the first n views. `compute` is asked only for new rows."""
        if (count := len(self.memory.get(key, [()])[0])) < n:
            self.extend(key, self.backbone.chunked(compute, n, start=count))
        return tuple(tensor[:n] for tensor in self.memory[key])

    def extend(self, key: Hashable, more: tuple[Tensor, ...]) -> None:
        """Add the next views' rows to those of `per_view`."""
        known = self.memory.get(key)
        self.memory[key] = more if known is None else tuple(map(torch.cat, zip(known, more, strict=True)))

    @cached_property
    def _cached(self) -> np.ndarray:
        return np.load(self._file) if self._file.exists() else np.empty(0)

    @cached_property
    def _file(self) -> Path:
        assert self.cache
        return self.cache / f"{digest(self.seed, self.backbone.name, self.backbone.precision)}.npy"


class Batch(list[Sample]):
    """Samples that are scored together. Its tensors have one row for each image's centre crop.

    `attributes` and `names` hold the images' group attributes and ids, for methods that declare those needs.
    """

    attributes: tuple[int, ...] = ()
    names: tuple[str, ...] = ()

    def pixels(self) -> Tensor:
        return self[0].backbone.normalise(torch.cat([sample.crops(1) for sample in self]))

    def embeddings(self) -> Tensor:
        """Unit embeddings, [images, dimensions]."""
        return self.per_image("centre", lambda batch: batch[0].backbone.encode_images(batch.pixels()))

    def tokens(self) -> Tensor:
        """All final tokens in the joint space, not normalised: [images, tokens, dimensions], patches last."""
        vision = self[0].backbone.vision

        def compute(batch: Batch) -> Tensor:
            x = vision.run(vision.embed(batch.pixels()), all_tokens=True)
            batch.keep_embeddings(vision.head(x))
            return vision.project(x)

        return self.per_image("tokens", compute)

    def hidden(self, block: int, n: int) -> None:
        """Have every sample's `hidden` ready, in passes that span the images."""
        backbone = self[0].backbone
        self.per_view(("hidden", block), n, lambda s: s.fast_crops(n), partial(_hidden, backbone, block))

    def per_view(
        self,
        key: Hashable,
        n: int,
        source: Callable[[Sample], Tensor],
        compute: Callable[[Tensor], tuple[Tensor, ...]],
    ) -> None:
        """Bring every sample's `per_view` up to n rows. `compute` maps rows of `source`, of any images."""
        known = [(sample, len(sample.memory.get(key, [()])[0])) for sample in self]
        if short := [(sample, count) for sample, count in known if count < n]:
            inputs = torch.cat(
                [source(sample)[count:n].to(sample.backbone.device) for sample, count in short]
            )
            outputs = self[0].backbone.chunked(lambda part: compute(inputs[part]), len(inputs))
            sizes = [n - count for _, count in short]
            for (sample, _), *new in zip(short, *(output.split(sizes) for output in outputs), strict=True):
                sample.extend(key, tuple(new))

    def per_image(self, key: Hashable, compute: Callable[["Batch"], Tensor]) -> Tensor:
        """A tensor with a row for each image. `compute` is asked only for images not yet known."""
        return once_each(self, [key] * len(self), lambda rows: compute(Batch(self[i] for i in rows)))

    def keep_embeddings(self, embeddings: Tensor) -> None:
        """Offer the centre crops' embeddings, from a pass that made them anyway, to later methods."""
        for sample, embedding in zip(self, embeddings, strict=True):
            sample.memory.setdefault("centre", embedding)


def once_each(
    samples: Sequence[Sample], keys: Sequence[Hashable], compute: Callable[[list[int]], Tensor]
) -> Tensor:
    """A tensor with a row for each sample, which the sample remembers under the key at the same place.

    `compute` gets the places whose rows are not known yet, and returns those rows. A sample may occur twice.
    """
    places = list(zip(samples, keys, strict=True))
    if missing := [i for i, (sample, key) in enumerate(places) if key not in sample.memory]:
        (rows,) = samples[0].backbone.chunked(lambda part: (compute(missing[part]),), len(missing))
        for i, row in zip(missing, rows, strict=True):
            samples[i].memory[keys[i]] = row
    return torch.stack([sample.memory[key] for sample, key in places])


def _hidden(backbone: Backbone, block: int, crops: Tensor) -> tuple[Tensor]:
    vision = backbone.vision
    return (vision.run(vision.embed(backbone.normalise(crops)), stop=block, all_tokens=True),)
