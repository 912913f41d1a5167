"""What a method sees of an image. Each part is computed on demand, once, for all methods."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import torch
from PIL import Image
from torch import Tensor

from ttlkit.backbone import Backbone
from ttlkit.backbone.overflow import checked_at_the_end
from ttlkit.inputs.gpu_views import cut_views, cuts_views, to_device
from ttlkit.inputs.view_cache import ViewFile
from ttlkit.inputs.views import Views
from ttlkit.support.digests import digest

T = TypeVar("T")


class Memory:
    """Results kept under keys, so that methods which ask for the same thing share it."""

    def __init__(self) -> None:
        self.memory: dict[Hashable, Any] = {}

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """The result of `compute()`, which runs only the first time that this key is asked for."""
        if key not in self.memory:
            self.memory[key] = compute()
        return self.memory[key]


class Sample(Memory):
    """One image, without its name or label. The built-in methods share its tensors; yours gets copies.

    `cache` is a folder in which the views' embeddings outlive the process.
    """

    def __init__(
        self, image: Image.Image | Views, backbone: Backbone, seed: int = 0, cache: Path | None = None
    ) -> None:
        super().__init__()
        self._views = image if isinstance(image, Views) else Views(image, backbone.framing, seed)
        self.backbone, self.run_seed, self.cache = backbone, seed, cache

    @property
    def image(self) -> Image.Image:
        """The whole photo, upright and in RGB."""
        return self._views.image

    @property
    def seed(self) -> int:
        """For any random choice about this image. It depends on the pixels and the run's seed alone."""
        return self._views.seed

    def seen_by(self, backbone: Backbone) -> "Sample":
        """The same image and seed for another backbone or precision, with nothing computed yet."""
        return Sample(self.image, backbone, self.run_seed)

    def with_smallest_crop(self, share: float) -> "Sample":
        """The same image, with random views that keep at least this share of its area."""
        if share == self._views.smallest:
            return self
        backbone, seed = self.backbone, self.run_seed
        return self.once(
            ("smallest crop", share),
            lambda: Sample(Views(self.image, backbone.framing, seed, share), backbone, seed),
        )

    def crops(self, n: int) -> Tensor:
        """The first n views as uint8 [n, size, size, 3] on the CPU. View 0 is the centre crop."""
        return torch.from_numpy(self._views.crops(n))

    def fast_crops(self, n: int) -> Tensor:
        """The same as `crops`, but for a CUDA backbone they are cut on its device and stay there."""
        if not cuts_views(self.backbone.device):
            return self.crops(n)
        Batch([self]).cut(n)
        return self._rows("crops", n)[0]

    def views(self, n: int) -> Tensor:
        """The first n views as the model's input, [n, 3, size, size]."""
        return self.backbone.normalise(self.fast_crops(n))

    def hidden(self, block: int, n: int) -> Tensor:
        """What enters a vision block (counted from 0) for the first n views, [n, tokens, width]."""
        Batch([self]).hidden(block, n)
        return self._rows(("hidden", block), n)[0]

    def embeddings(self, n: int) -> Tensor:
        """Unit embeddings of the first n views, [n, dimensions]."""
        backbone = self.backbone

        def compute(part: slice) -> tuple[Tensor]:
            if (start := self._latest_block(part.stop)) is None:
                return (backbone.encode_images(backbone.normalise(self.fast_crops(n)[part])),)
            return (backbone.vision.head(backbone.vision.run(self.hidden(start, part.stop)[part], start)),)

        if self._file and len(self._file.embeddings) and not self._count("embeddings"):
            self.extend("embeddings", (to_device(self._file.embeddings, backbone.device),))
        (embeddings,) = self.per_view("embeddings", n, compute)
        self.keep_embeddings(embeddings)
        return embeddings

    def keep_embeddings(self, embeddings: Tensor) -> None:
        """Offer the first views' unadapted embeddings, from a pass that made them anyway."""
        if len(embeddings) > self._count("embeddings"):
            self.memory["embeddings"] = (embeddings,)
        if self._file and len(embeddings) > max(1, len(self._file.embeddings)):
            self._file.save(embeddings.cpu().numpy())

    def per_view(
        self, key: Hashable, n: int, compute: Callable[[slice], tuple[Tensor, ...]]
    ) -> tuple[Tensor, ...]:
        """Tensors with a row for each of the first n views. `compute` is asked only for new rows."""
        if (count := self._count(key)) < n:
            self.extend(key, self.backbone.chunked(compute, n, start=count))
        return self._rows(key, n)

    def extend(self, key: Hashable, more: tuple[Tensor, ...]) -> None:
        """Add the next views' rows to those of `per_view`."""
        known = self.memory.get(key)
        self.memory[key] = more if known is None else tuple(map(torch.cat, zip(known, more, strict=True)))

    def _count(self, key: Hashable) -> int:
        """How many views have their rows under this key."""
        return self.memory[key][0].shape[0] if key in self.memory else 0

    def _rows(self, key: Hashable, n: int) -> tuple[Tensor, ...]:
        return tuple(tensor if tensor.shape[0] == n else tensor[:n] for tensor in self.memory[key])

    def _latest_block(self, n: int, before: float = torch.inf) -> int | None:
        """The latest block whose input is known for the first n views, so that a pass can start there."""
        blocks = [key[1] for key in self.memory if isinstance(key, tuple) and key[:1] == ("hidden",)]
        return max((b for b in blocks if b < before and self._count(("hidden", b)) >= n), default=None)

    @cached_property
    def _file(self) -> ViewFile | None:
        if self.cache is None:
            return None
        return ViewFile(self.cache / f"{digest(self.seed, self.backbone.name, self.backbone.precision)}.npy")


class Batch(list[Sample]):
    """Samples that are scored together. Its tensors have one row for each image's centre crop.

    `attributes` and `names` hold the images' group attributes and ids, for methods that declare those needs.
    """

    attributes: tuple[int, ...] = ()
    names: tuple[str, ...] = ()

    def pixels(self) -> Tensor:
        """The centre crops as the model's input, [images, 3, size, size]."""
        return self[0].backbone.normalise(self._centre_crops())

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

    def cut(self, n: int) -> None:
        """Have every sample's `fast_crops` ready. A GPU cuts the views of all the images at once."""
        backbone = self[0].backbone
        if not cuts_views(backbone.device):
            return
        if bare := Batch(dict.fromkeys(sample for sample in self if not sample._count("crops"))):
            for sample, centre in zip(bare, bare._centre_crops().split(1), strict=True):
                sample.extend("crops", (centre,))
        if short := self._short_of("crops", n):
            photos = [sample._views.pixels for sample in short]
            cuts = [sample._views.cuts(n)[count - 1 :] for sample, count in short.items()]
            for sample, views in zip(
                short, cut_views(photos, cuts, backbone.framing.size, backbone.device), strict=True
            ):
                sample.extend("crops", (views,))

    def hidden(self, block: int, n: int) -> None:
        """Have every sample's `hidden` ready, in passes that span the images."""
        if not (short := Batch(self._short_of(("hidden", block), n))):
            return
        backbone, starts = self[0].backbone, {sample._latest_block(n, before=block) for sample in short}
        vision, start = backbone.vision, starts.pop() if len(starts) == 1 else None
        if start is None:
            short.cut(n)

        def source(sample: Sample) -> Tensor:
            return sample.fast_crops(n) if start is None else sample.hidden(start, n)

        def compute(x: Tensor) -> tuple[Tensor]:
            x = vision.embed(backbone.normalise(x)) if start is None else x
            return (vision.run(x, start or 0, block, all_tokens=True),)

        short.per_view(("hidden", block), n, source, compute)

    def per_view(
        self,
        key: Hashable,
        n: int,
        source: Callable[[Sample], Tensor],
        compute: Callable[[Tensor], tuple[Tensor, ...]],
    ) -> list[tuple[Tensor, ...]]:
        """Every sample's `per_view`, in passes that span the images. `compute` maps rows of `source`."""
        if short := self._short_of(key, n):
            inputs = torch.cat([source(sample)[count:n] for sample, count in short.items()])
            inputs = inputs.to(self[0].backbone.device)
            outputs = self[0].backbone.chunked(lambda part: compute(inputs[part]), len(inputs))
            sizes = [n - count for count in short.values()]
            for sample, *new in zip(short, *(output.split(sizes) for output in outputs), strict=True):
                sample.extend(key, tuple(new))
        return [sample._rows(key, n) for sample in self]

    def per_image(self, key: Hashable, compute: Callable[["Batch"], Tensor]) -> Tensor:
        """A tensor with a row for each image. `compute` is asked only for images not yet known."""
        return once_each(self, [key] * len(self), lambda rows: compute(Batch(self[i] for i in rows)))

    def keep_embeddings(self, embeddings: Tensor) -> None:
        """Offer the centre crops' embeddings, from a pass that made them anyway, to later methods."""
        for sample, embedding in zip(self, embeddings, strict=True):
            sample.memory.setdefault("centre", embedding)

    @contextmanager
    def without_waiting(self) -> Iterator[None]:
        """Check for overflow once, at the end of the block, so that a GPU never waits for Python inside it.

        If the block fails, the samples forget what they hold, since some of it was never checked.
        """
        try:
            with checked_at_the_end():
                yield
        except BaseException:
            for sample in self:
                sample.memory.clear()
            raise

    def _centre_crops(self) -> Tensor:
        return to_device([sample._views.crops(1) for sample in self], self[0].backbone.device)

    def _short_of(self, key: Hashable, n: int) -> dict[Sample, int]:
        """The samples that have rows for fewer than n views under this key, and how many they have."""
        return {sample: count for sample in self if (count := sample._count(key)) < n}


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
