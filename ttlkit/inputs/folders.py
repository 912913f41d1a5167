"""Searches a folder for photos."""

import os
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ttlkit.inputs.image_formats import EXTENSIONS, UNREAD_FORMATS, PassedOver
from ttlkit.support.errors import InputError

# Thumbnails and deleted files that operating systems and network drives keep beside photos.
_SYSTEM_FOLDERS = frozenset(
    {
        "__macosx",
        "@eadir",
        "@recycle",
        "@recently-snapshot",
        "#recycle",
        "#snapshot",
        "$recycle.bin",
        "system volume information",
        "lost+found",
    }
)


def find_photos(folder: Path) -> list[Path]:
    """Every photo in a folder and its subfolders, sorted, without hidden and system files.

    It warns of photos in formats that cannot be read.
    """
    try:
        files = list(_walk(Path(folder), ()))
    except OSError as error:
        raise InputError(f"Cannot list the folder {error.filename or folder}: {error.strerror}.") from error
    if unread := Counter(filter(None, (UNREAD_FORMATS.get(path.suffix.lower()) for path in files))):
        counts = " and ".join(f"{n:,} {kind} file{'s' * (n > 1)}" for kind, n in sorted(unread.items()))
        message = f"Passed over {counts} in {folder}; export as JPEG, PNG or TIFF to include such photos."
        warnings.warn(message, PassedOver, stacklevel=2)
    return [path for path in files if path.suffix.lower() in EXTENSIONS]


def _walk(folder: Path, parents: tuple[Path, ...]) -> Iterator[Path]:
    real = folder.resolve()
    if any(parent.is_relative_to(real) for parent in parents):  # a link that leads back up
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        name, path = entry.name, folder / entry.name
        if name.startswith(".") or name.lower() in _SYSTEM_FOLDERS:
            continue
        if path.is_dir() if entry.is_symlink() else entry.is_dir():
            yield from _walk(path, (*parents, real))
        else:
            yield path
