"""The images of a run, and how to tell that one has changed since it was recorded."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from io import IOBase
from pathlib import Path

from ttlkit.inputs.file_digests import FileDigests
from ttlkit.inputs.images import EXTENSIONS, Photo, find_photos, open_image
from ttlkit.support.digests import digest
from ttlkit.support.errors import ImageError, InputError
from ttlkit.support.locations import user_path

Photos = Photo | Iterable[Photo]
Contents = FileDigests


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    photo: Photo
    label: int = -1
    group: str = ""
    attribute: int = -1

    def __post_init__(self) -> None:
        # A file name that is not valid Unicode could not be stored.
        object.__setattr__(self, "id", self.id.encode(errors="backslashreplace").decode())


def items_of(photos: Photos, stored: bool = False) -> list[Item]:
    """A user's photos, with each folder replaced by the photos in it.

    If results are `stored`, an image in memory is named by its pixels too: its number will be used again.
    """
    alone = isinstance(photos, str | bytes | IOBase | os.PathLike) or not isinstance(photos, Iterable)
    if alone or getattr(photos, "ndim", None) in (2, 3):  # a 4-D array is a list of images
        photos = [photos]  # type: ignore[list-item]
    items = []
    for number, photo in enumerate(photos):  # type: ignore[arg-type]
        if not isinstance(photo, str | os.PathLike):
            items.append(
                Item(f"<image {number} {_of_pixels(photo)}>" if stored else f"<image {number}>", photo)
            )
            continue
        path = user_path(photo)
        if not photo or not os.path.lexists(path):
            raise InputError(f"There is no file or folder '{photo}'; check the path.")
        items += [Item(str(p), p) for p in _photos_at(path)]
    if not items:
        raise InputError(f"No photos were found; a folder is searched for {' '.join(sorted(EXTENSIONS))}.")
    return items


def _of_pixels(photo: Photo) -> str:
    try:
        image = open_image(photo)
    except ImageError:
        return "unreadable"
    return digest(image.size, image.tobytes())


def _photos_at(path: Path) -> list[Path]:
    return find_photos(path) if path.is_dir() else [path]
