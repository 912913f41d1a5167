"""What a user's method is given in place of the shared task, backbone and samples.

It may change any of these, and no other method is affected. Shared work is still done once: the
method receives a copy of the result. Weights are copied only when the method asks for them.
"""

import copy
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.nn import functional as F

from ttlkit.backbone import Backbone
from ttlkit.evaluation.snapshot import Snapshot
from ttlkit.evaluation.specs import is_built_in
from ttlkit.evaluation.torch_settings import TorchSettings
from ttlkit.methods.base import Method
from ttlkit.sample import Batch, Sample
from ttlkit.task import Task

T = TypeVar("T")


@contextmanager
def isolated(device: torch.device) -> Iterator[None]:
    """Undo the caller's autocast and no_grad. Under autocast, cached casts would hide a step's update."""
    with torch.inference_mode(False), torch.enable_grad(), torch.autocast(device.type, enabled=False):
        yield


def checked_task(method: Method, task: Task) -> Task:
    """Run the method's `check`, and return its task: the shared one if it is built in, else a private one."""
    with isolated(task.backbone.device):  # a check may prepare tensors that the steps will use
        if is_built_in(method):
            method.check(task)
            return task
        private = PrivateTask(task)
        with private.torch_settings.applied():
            private.prepare(lambda: method.check(private))
        return private


@contextmanager
def _as_shared(backbone: Backbone) -> Iterator[None]:
    """For work that other methods will use, in which this method's autocast and settings may have no part."""
    assert isinstance(backbone, PrivateBackbone)
    with backbone.shared_settings.applied(), isolated(backbone.device):
        yield


def _copy_of(backbone: Backbone, compute: Callable[[], Tensor]) -> Tensor:
    with _as_shared(backbone):
        return compute().clone()


class PrivateBackbone(Backbone):
    """Once the method has taken `model`, `encode_images` and `encode_text` run that module."""

    def __init__(self, shared: Backbone, snapshot: Snapshot, copies: dict[str, Any]) -> None:
        self._shared, self._snapshot, self._copies = shared, snapshot, copies
        self.shared_settings = TorchSettings()
        for name in ("name", "device", "precision", "scale", "bias", "chunk", "framing", "_stages"):
            setattr(self, name, getattr(shared, name))
        self.has_clip_text = shared.has_clip_text
        self.mean, self.std = shared.mean.clone(), shared.std.clone()
        snapshot.watch((self.mean, self.std))

    @cached_property
    def model(self) -> Any:
        return self._weights("model")

    @cached_property
    def frozen(self) -> Any:  # type: ignore[override]
        return self._weights("frozen")

    @cached_property
    def tokenizer(self) -> Any:  # type: ignore[override]
        return copy.copy(self._shared.tokenizer)

    @cached_property
    def fp32(self) -> Backbone:
        if self.precision == "fp32":
            return self
        with _as_shared(self):
            return PrivateBackbone(self._shared.fp32, self._snapshot, self._copies)

    def encode_images(self, pixels: Tensor) -> Tensor:
        if "model" in self._copies:
            return F.normalize(self.model.encode_image(pixels).float(), dim=-1)
        with self.shared_settings.applied():  # the first pass prepares weights that all methods then use
            return self._shared.encode_images(pixels)

    def encode_text(self, prompts: Sequence[str], unit: bool = True) -> Tensor:
        if "model" not in self._copies:
            with self.shared_settings.applied():
                return self._shared.encode_text(prompts, unit)
        tokens = self.tokenize(prompts)
        (embeddings,) = self.chunked(
            lambda part: (self.model.encode_text(tokens[part]).float(),), len(tokens)
        )
        return F.normalize(embeddings, dim=-1) if unit else embeddings

    def class_embeddings(self, prompts: Sequence[str], per_class: int = 1) -> Tensor:
        return _copy_of(self, lambda: self._shared.class_embeddings(prompts, per_class))

    def _weights(self, purpose: str) -> Any:
        """A copy of the shared module, which the method's two precisions have in common."""
        if purpose not in self._copies:
            original = self._shared.frozen
            with isolated(self.device):
                own = self._copies[purpose] = copy.deepcopy(original)
            pairs = zip(own.parameters(), original.parameters(), strict=True)
            self._snapshot.watch(own, {id(copied): weight for copied, weight in pairs})
        return self._copies[purpose]


class PrivateTask(Task):
    """Its `snapshot` holds the start of the method's weights, and of all that it keeps with `once`."""

    def __init__(
        self, shared: Task, backbone: Backbone | None = None, snapshot: Snapshot | None = None
    ) -> None:
        self._shared, self.snapshot, self.torch_settings = shared, snapshot or Snapshot(), TorchSettings()
        super().__init__(
            backbone or PrivateBackbone(shared.backbone, self.snapshot, {}), shared.classes, shared.seed
        )
        self._training, self.data = shared._training, shared.data

    @cached_property
    def fp32(self) -> Task:  # type: ignore[override]
        if self.backbone.precision == "fp32":
            return self
        shared = self._shared.fp32.with_access(self._training, self.data)
        twin = PrivateTask(shared, self.backbone.fp32, self.snapshot)
        twin.torch_settings = self.torch_settings
        return twin

    @cached_property
    def text(self) -> Tensor:  # type: ignore[override]
        text = _copy_of(self.backbone, lambda: self._shared.text)
        self.snapshot.watch(text)
        return text

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        return super().once(key, lambda: self.prepare(compute))

    def prepare(self, compute: Callable[[], T]) -> T:
        """Whatever `compute` changes or returns becomes part of the start that `reset` goes back to."""
        before = self.snapshot.changed()
        value = compute()
        self.snapshot.accept(self.snapshot.changed() - before)
        self.snapshot.watch(value)
        return value

    def reset(self) -> None:
        self.snapshot.restore()

    def training_batches(self) -> Iterator[Batch]:
        return map(PrivateBatch, super().training_batches())

    def training_sample(self, index: int) -> Sample:
        return PrivateSample(self._shared_with_access.training_sample(index), self.backbone)

    def training_embeddings(self) -> Tensor:
        return _copy_of(self.backbone, self._shared_with_access.training_embeddings)

    @property
    def _shared_with_access(self) -> Task:
        return self._shared.with_access(self._training, self.data)


class PrivateSample(Sample):
    """Its embeddings and activations always come from the original weights."""

    def __init__(self, shared: Sample, backbone: Backbone) -> None:
        self._shared, self.backbone, self.memory = shared, backbone, {}

    def __getattr__(self, name: str) -> Any:
        """Copying the image takes longer than many methods do, so it waits until something needs it."""
        if name.startswith("__") or "run_seed" in vars(self):
            raise AttributeError(f"A sample has no attribute {name!r}.")
        whole = Sample(self._shared.image.copy(), self.backbone, self._shared.run_seed)
        vars(self).update(vars(whole) | vars(self))
        return getattr(self, name)

    @property
    def seed(self) -> int:
        return self._shared.seed

    def crops(self, n: int) -> Tensor:
        return _copy_of(self.backbone, lambda: self._shared.crops(n))

    def fast_crops(self, n: int) -> Tensor:
        return _copy_of(self.backbone, lambda: self._shared.fast_crops(n))

    def hidden(self, block: int, n: int) -> Tensor:
        return _copy_of(self.backbone, lambda: self._shared.hidden(block, n))

    def embeddings(self, n: int) -> Tensor:
        return _copy_of(self.backbone, lambda: self._shared.embeddings(n))


class PrivateBatch(Batch):
    """A batch of private samples."""

    def embeddings(self) -> Tensor:
        return _copy_of(self[0].backbone, self._shared().embeddings)

    def tokens(self) -> Tensor:
        return _copy_of(self[0].backbone, self._shared().tokens)

    def pixels(self) -> Tensor:
        return _copy_of(self[0].backbone, self._shared().pixels)

    def hidden(self, block: int, n: int) -> None:
        with _as_shared(self[0].backbone):
            self._shared().hidden(block, n)

    def _shared(self) -> Batch:
        return Batch(getattr(sample, "_shared", sample) for sample in self)
