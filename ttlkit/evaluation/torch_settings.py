"""The settings of torch that hold for a whole process, so that one method could change another's answers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from operator import attrgetter
from typing import Any

import torch

_Setting = tuple[Callable[[], Any], Callable[[Any], Any]]


def _attribute(path: str) -> _Setting:
    owner, _, name = path.rpartition(".")
    return partial(attrgetter(path), torch), lambda value: setattr(attrgetter(owner)(torch), name, value)


# How each is read and written. Writing one may change those below it, so general settings come first.
_SETTINGS: tuple[_Setting, ...] = (
    (torch.get_default_dtype, torch.set_default_dtype),
    (torch.get_default_device, lambda to: torch.set_default_device(None if to.type == "cpu" else to)),
    (torch.get_num_threads, torch.set_num_threads),
    (torch.are_deterministic_algorithms_enabled, torch.use_deterministic_algorithms),
    (torch.backends.cuda.flash_sdp_enabled, torch.backends.cuda.enable_flash_sdp),
    (torch.backends.cuda.mem_efficient_sdp_enabled, torch.backends.cuda.enable_mem_efficient_sdp),
    (torch.backends.cuda.cudnn_sdp_enabled, torch.backends.cuda.enable_cudnn_sdp),
    (torch.backends.cuda.math_sdp_enabled, torch.backends.cuda.enable_math_sdp),
    _attribute("backends.mkldnn.enabled"),
    _attribute("backends.cudnn.enabled"),
    _attribute("backends.cudnn.benchmark"),
    _attribute("backends.cudnn.deterministic"),
    _attribute("backends.cuda.matmul.allow_fp16_reduced_precision_reduction"),
    _attribute("backends.cuda.matmul.allow_bf16_reduced_precision_reduction"),
    _attribute("backends.fp32_precision"),
    _attribute("backends.cudnn.fp32_precision"),
    _attribute("backends.cudnn.allow_tf32"),
    (torch.get_float32_matmul_precision, torch.set_float32_matmul_precision),
    _attribute("backends.cuda.matmul.fp32_precision"),
    _attribute("backends.cudnn.conv.fp32_precision"),
    _attribute("backends.mkldnn.matmul.fp32_precision"),
    _attribute("backends.mkldnn.conv.fp32_precision"),
)


class TorchSettings:
    """The values that the settings have when this object is made."""

    def __init__(self) -> None:
        self._values = [_read(read) for read, _ in _SETTINGS]

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Use these values inside the block. What the block changes is kept here, and undone outside it."""
        outside = TorchSettings()
        self._apply(outside)
        try:
            yield
        finally:
            self._values = TorchSettings()._values
            outside._apply(self)

    def _apply(self, present: "TorchSettings") -> None:
        if self._values != present._values:
            for (read, write), value in zip(_SETTINGS, self._values, strict=True):
                if value is not None and _read(read) != value:
                    write(value)


def _read(read: Callable[[], Any]) -> Any:
    """None if this torch lacks the setting, or will not read it because its two TF32 interfaces disagree."""
    try:
        return read()
    except (AttributeError, RuntimeError):
        return None
