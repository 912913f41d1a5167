"""Stopping an overflow before an arg-max can turn it into a label."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor

_PUT_OFF = ContextVar[list[Tensor] | None]("sums that are still to be checked", default=None)


def finite(x: Tensor) -> Tensor:
    """Return x, or raise `FloatingPointError` if it holds an infinity or a NaN."""
    if x.is_cuda and torch.cuda.is_current_stream_capturing():  # a CUDA graph has no values yet
        return x
    total = x.detach().sum(dtype=torch.float32)  # one such value spoils the sum
    if (sums := _PUT_OFF.get()) is not None:
        sums.append(total)
    elif not total.isfinite():
        raise FloatingPointError("the model gave a value that is not finite")
    return x


@contextmanager
def checked_at_the_end() -> Iterator[None]:
    """Put off every `finite` to the end of the block.

    A check makes Python wait for the GPU, which then stands idle until Python has sent it more work.
    """
    sums: list[Tensor] = []
    token = _PUT_OFF.set(sums)
    try:
        yield
    finally:
        _PUT_OFF.reset(token)
    for device in {total.device for total in sums}:
        finite(torch.stack([total for total in sums if total.device == device]))
