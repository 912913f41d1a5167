"""Worker processes for work on images, since threads spend their time waiting for Python's lock.

They are plain subprocesses, so they need no `if __name__ == "__main__"` in the user's script, copy nothing
of a process that uses CUDA, and start in a moment as long as their functions do not import torch.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

_IDLE: list["subprocess.Popen[bytes]"] = []
_PIPE_BYTES = 2**20  # a usual photo in one write


def spare_cores() -> int:
    """This process's share of the machine's cores, less one for itself, and at most 16."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(16, max(1, cores // int(os.environ.get("LOCAL_WORLD_SIZE", 1)) - 1))


def workers_pay(calls: int) -> bool:
    """Whether so many calls of a few milliseconds are quicker in workers than in threads."""
    return calls >= 128 and spare_cores() >= 3


def in_worker(function: Callable[..., T], *arguments: Any) -> T:
    """`function(*arguments)` in another process, with its errors and warnings raised here.

    Call it from several threads at once. Each takes an idle worker, or starts one that later calls reuse.
    """
    try:
        worker = _IDLE.pop()
    except IndexError:
        worker = _start()
    assert worker.stdin and worker.stdout
    try:
        pickle.dump((function, arguments), worker.stdin, protocol=5)
        worker.stdin.flush()
        result, error, warned = pickle.load(worker.stdout)
    except (OSError, EOFError, pickle.UnpicklingError):  # the system has ended the worker
        _stop(worker)
        return function(*arguments)
    _IDLE.append(worker)
    for warning in warned:
        warnings.warn(warning, stacklevel=2)
    if error is not None:
        raise error
    return result


def _start() -> "subprocess.Popen[bytes]":
    settings = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)), "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
    pipe = subprocess.PIPE
    try:
        return subprocess.Popen(
            command, stdin=pipe, stdout=pipe, env=os.environ | settings, pipesize=_PIPE_BYTES
        )
    except PermissionError:  # Linux limits the sum of a user's pipes
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, env=os.environ | settings)


def _stop(worker: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError), worker:  # leaving the block closes its pipes and waits for it
        worker.kill()


@atexit.register
def stop_workers() -> None:
    while _IDLE:
        _stop(_IDLE.pop())


if hasattr(os, "register_at_fork"):  # a forked copy of this process must not share its pipes
    os.register_at_fork(after_in_child=_IDLE.clear)


def serve() -> None:
    """A worker's life: it answers calls until the process that started it has gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for that process to handle
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing a library prints gets among the answers
    with suppress(EOFError, BrokenPipeError):
        while True:
            function, arguments = pickle.load(sys.stdin.buffer)
            result = error = None
            with warnings.catch_warnings(record=True) as warned:
                try:
                    result = function(*arguments)
                except Exception as raised:
                    error = raised
            pickle.dump((result, error, [each.message for each in warned]), answers, protocol=5)
            answers.flush()
