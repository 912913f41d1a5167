"""Writing a file so that a crash or a full disk leaves the old one whole."""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        _replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def _replace(new: Path, old: Path) -> None:
    """Windows refuses for as long as another run, a virus scanner or a sync client is reading the file."""
    for pause in (0.05, 0.2, 0.5, 1.0):
        with suppress(PermissionError):
            return os.replace(new, old)
        time.sleep(pause)
    os.replace(new, old)
