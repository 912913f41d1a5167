"""Writing a file so that a crash or a full disk leaves the old one whole."""

import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file, which takes the place of `path` once it is written completely.

    A file that is replaced keeps its permissions, and a symbolic link to it stays a link.
    If writing fails, the `OSError` names `path`.
    """
    target = path.resolve()
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            # Before any content, so that a private file is never readable by others. There may be no
            # old file, and some file systems, such as those of memory cards, have no permissions.
            with suppress(OSError):
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        _replace(partial, target)
    except (OSError, RuntimeError) as error:
        # torch.save answers a failed write with a RuntimeError of its own.
        cause = error if isinstance(error, OSError) else error.__context__
        if isinstance(cause, OSError) and cause.errno and cause.filename in (None, str(partial)):
            raise OSError(cause.errno, cause.strerror, str(path)) from error
        raise
    finally:
        with suppress(OSError):  # it is gone already, or could never be made
            partial.unlink()


def _replace(new: Path, old: Path) -> None:
    """Windows refuses for as long as another run, a virus scanner or a sync client is reading the file."""
    for pause in (0.05, 0.2, 0.5, 1.0):
        with suppress(PermissionError):
            return os.replace(new, old)
        time.sleep(pause)
    os.replace(new, old)
