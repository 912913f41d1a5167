"""Timing on a noisy machine: contenders take turns, so that their ratio survives the noise."""

import os
import platform
import statistics
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import torch

from ttlkit.backbone.linear import Linear
from ttlkit.evaluation.jobs import Setup, make_jobs
from ttlkit.evaluation.work import Work
from ttlkit.inputs.items import Item
from ttlkit.methods.base import Method
from ttlkit.records.format import Row
from ttlkit.records.store import Store
from ttlkit.support.errors import InputError
from ttlkit.task import Task

Predictor = Callable[[list[Path]], object]


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        hardware = torch.cuda.get_device_name(device)
    else:
        threads = f"{torch.get_num_threads()} of {os.cpu_count()} threads"
        hardware = f"{device.type} ({platform.machine()}, {threads})"
    return f"{hardware}, torch {torch.__version__}"


def seconds(work: Callable[[], object], device: torch.device) -> float:
    wait = getattr(torch, device.type).synchronize
    synchronise = partial(wait, device) if device.type == "cuda" else wait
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


def per_photo(
    ours: Mapping[str, Predictor],
    plain: Mapping[str, Predictor],
    photos: list[Path],
    rounds: int,
    device: torch.device,
) -> dict[str, float]:
    """Each contender's median seconds a photo, for methods with many views.

    On a CPU a turn is one photo. A GPU is so quick that this would time the start of a call, so there
    ttlkit gets all the photos; the plain ones, which take a photo at a time anyway, get four.
    """
    on_cpu = device.type == "cpu"
    counts = {name: 1 if on_cpu else 4 if name in plain else len(photos) for name in (*plain, *ours)}

    def turn(work: Predictor, count: int) -> Callable[[], object]:
        stream = cycle(photos)
        return lambda: work(list(islice(stream, count)))

    turns = {name: turn(work, counts[name]) for name, work in {**plain, **ours}.items()}
    for name in ours if on_cpu else turns:  # encodes the prompts, packs the weights and loads the kernels
        turns[name]()
    return {name: time / counts[name] for name, time in interleave(turns, rounds, device).items()}


def one_by_one(predict: Callable[[Path], object]) -> Predictor:
    return lambda photos: [predict(photo) for photo in photos]


def run(methods: Sequence[Method], task: Task, photos: list[Path], out: Path | None = None) -> list[Row]:
    """The records that `ttlkit run` would make of the photos. They are saved in `out`, if it is given."""
    jobs, rows = make_jobs(methods, Setup("timing", task.classes, task.backbone.name)), list[Row]()
    with Store(out) as store:
        items = [Item(str(number), photo) for number, photo in enumerate(photos)]
        Work(jobs, items, store).compute(task, progress=False, on_rows=rows.extend)
    if failed := [row for row in rows if row["error"]]:  # a failure is quick, and would flatter the timing
        raise InputError(f"{photos[int(failed[0]['image'])]} cannot be timed: {failed[0]['error']}")
    return rows


def matmul_rates(device: torch.device, dtype: torch.dtype) -> dict[str, float]:
    """The best operations a second seen from `torch.matmul`, and from it or a weight packed in advance."""
    rates = {"torch": 0.0, "packed": 0.0}
    side, tokens = (2048, 1576) if device.type == "cpu" else (8192, 12608)
    generator = torch.Generator(device).manual_seed(0)  # a GPU multiplies equal values faster than real ones
    for rows, inner, columns in ((side, side, side), (tokens, 3072, 768)):
        x, weight = (
            torch.randn(n, inner, generator=generator, device=device, dtype=dtype) for n in (rows, columns)
        )
        layer = Linear(weight, None, dtype)
        for name, work in {"torch": lambda: x @ weight.T, "packed": lambda: layer(x)}.items():  # noqa: B023
            best = min(seconds(work, device) for _ in range(8))
            rates[name] = max(rates[name], 2 * rows * inner * columns / best)
    return {"torch": rates["torch"], "best": max(rates.values())}


def peak_gigabytes(work: Callable[[], object], device: torch.device) -> float:
    """The most memory in use while `work` runs: what PyTorch reserves on CUDA, else the whole process."""
    if device.type == "cuda":
        torch.cuda.init()  # a fresh process has no statistics to reset
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats(device)
        work()
        return torch.cuda.max_memory_reserved(device) / 1e9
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
