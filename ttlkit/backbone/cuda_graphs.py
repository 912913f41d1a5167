"""Replaying a pass as a CUDA graph. Python takes longer to launch its kernels than a fast GPU to run them."""

import gc
import threading
from collections import Counter
from collections.abc import Callable, Hashable
from functools import cache
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from ttlkit.backbone.overflow import finite

Pass = Callable[..., tuple[Tensor, ...]]

_PLAIN_CALLS = 8  # recording takes a moment, which a few photos would not repay
_MOST_GRAPHS = 32
_LOCK = threading.Lock()  # a graph has one place for its inputs and one for its outputs


class _Graphs:
    """One owner's graphs. They share their working memory, so a replay's outputs are copied at once."""

    def __init__(self) -> None:
        self.calls, self.pool = Counter[Hashable](), torch.cuda.graph_pool_handle()
        self.recorded: dict[Hashable, tuple[torch.cuda.CUDAGraph, list[Tensor], tuple[Tensor, ...]]] = {}

    def run(self, key: Hashable, compute: Pass, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        if key not in self.recorded:
            self.calls[key] += 1
            if self.calls[key] <= _PLAIN_CALLS or len(self.recorded) == _MOST_GRAPHS:
                return compute(*inputs)
            self._record(key, compute, [x.clone() for x in inputs])
        graph, places, outputs = self.recorded[key]
        for place, x in zip(places, inputs, strict=True):
            place.copy_(x)
        graph.replay()
        first, *others = (x.clone() for x in outputs)
        return finite(first), *others

    def _record(self, key: Hashable, compute: Pass, places: list[Tensor]) -> None:
        graph, stream = torch.cuda.CUDAGraph(), _stream(places[0].device)
        gc.collect()  # another owner's graphs must not be freed in the middle of a recording
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            compute(*places)  # libraries set themselves up for each stream, which cannot be recorded
        with torch.cuda.graph(graph, self.pool, stream, capture_error_mode="thread_local"):
            outputs = compute(*places)
        self.recorded[key] = graph, places, outputs


_GRAPHS = WeakKeyDictionary[object, _Graphs]()
_stream = cache(torch.cuda.Stream)


def as_cuda_graph(owner: object, key: Hashable, compute: Pass, *inputs: Tensor) -> tuple[Tensor, ...]:
    """`compute(*inputs)`, without gradients; on CUDA, replayed as a graph once its shapes have recurred.

    `compute` may depend only on its inputs, `key` and the tensors of `owner`, and may not wait for a value.
    The graphs live as long as `owner`. A replay checks that the first output is finite.
    """
    if not inputs[0].is_cuda or torch.is_inference_mode_enabled() or torch.is_autocast_enabled("cuda"):
        return compute(*inputs)
    with _LOCK, torch.cuda.device(inputs[0].device):
        if owner not in _GRAPHS:
            _GRAPHS[owner] = _Graphs()
        return _GRAPHS[owner].run((key, *(x.shape for x in inputs)), compute, inputs)
