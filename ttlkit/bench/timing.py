"""Timing on a noisy machine: contenders take turns, so that their ratio survives the noise."""

import statistics
import threading
import time
from collections.abc import Callable, Mapping

import torch

from ttlkit.backbone.linear import Linear


def seconds(work: Callable[[], object], device: torch.device) -> float:
    synchronise = getattr(torch, device.type).synchronize
    synchronise()
    start = time.perf_counter()
    work()
    synchronise()
    return time.perf_counter() - start


def interleave(
    contenders: Mapping[str, Callable[[], object]], rounds: int, device: torch.device
) -> dict[str, float]:
    """Each contender's median seconds a call. Warm them up first."""
    turns = [{name: seconds(work, device) for name, work in contenders.items()} for _ in range(rounds)]
    return {name: statistics.median(turn[name] for turn in turns) for name in contenders}


def matmul_rates(device: torch.device, dtype: torch.dtype) -> dict[str, float]:
    """The best operations a second seen from `torch.matmul`, and from it or a weight packed in advance."""
    rates = {"torch": 0.0, "packed": 0.0}
    for rows, inner, columns in ((2048, 2048, 2048), (1576 if device.type == "cpu" else 12608, 3072, 768)):
        x, weight = (torch.full((n, inner), 0.01, device=device, dtype=dtype) for n in (rows, columns))
        layer = Linear(weight, None, dtype)
        for name, work in {"torch": lambda: x @ weight.T, "packed": lambda: layer(x)}.items():  # noqa: B023
            best = min(seconds(work, device) for _ in range(8))
            rates[name] = max(rates[name], 2 * rows * inner * columns / best)
    return {"torch": rates["torch"], "best": max(rates.values())}


def peak_gigabytes(work: Callable[[], object], device: torch.device) -> float:
    """The most memory in use while `work` runs: tensors on a CUDA device, else the whole process."""
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
        work()
        return torch.cuda.max_memory_allocated(device) / 1e9
    import psutil

    process, done, peak = psutil.Process(), threading.Event(), 0

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.005):
            peak = max(peak, process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        work()
    finally:
        done.set()
        watcher.join()
    return max(peak, process.memory_info().rss) / 1e9
