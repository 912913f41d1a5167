"""Saving a report, a figure or a gallery without ever replacing a file that holds somebody's work.

Each saved file's digest is noted in the user's cache folder. A file is replaced only if its digest is
there, which means that ttlkit wrote it and that nobody has changed it since.
"""

import os
from contextlib import suppress
from pathlib import Path

from ttlkit.support.digests import file_digest
from ttlkit.support.errors import InputError
from ttlkit.support.files import replacing
from ttlkit.support.locations import cache_folder


def check_output(path: Path) -> None:
    """Refuse a path that `save_output` could not or must not write. Call it before any long work."""
    existing = next(place for place in (path, *path.absolute().parents) if place.exists())
    if path.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"{path} cannot be written: it is a folder, or read-only. Choose another path.")
    if path.is_file() and path.stat().st_size and not _note_of(path).exists():
        raise InputError(
            f"{path} was edited, or ttlkit did not write it on this computer, so it is not replaced; "
            "choose another name, or delete it."
        )


def save_output(path: Path, content: bytes) -> None:
    """Write the file, and its folder if that is missing."""
    try:
        if path.is_file() and path.read_bytes() == content:
            return
        check_output(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(content)
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"{path} cannot be written ({cause}). Close it, or choose another path.") from error
    with suppress(OSError):  # without the note the file is still saved; it will just not be replaced
        note = _note_of(path)
        note.parent.mkdir(parents=True, exist_ok=True)
        note.touch()


def _note_of(path: Path) -> Path:
    return cache_folder() / "outputs" / file_digest(path)
