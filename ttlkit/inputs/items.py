"""The images of a run, each with the id under which its results are stored."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Union

from ttlkit.inputs.folders import find_photos
from ttlkit.inputs.image_formats import EXTENSIONS
from ttlkit.inputs.images import Photo, open_image
from ttlkit.inputs.photo_sources import single_photos
from ttlkit.support.digests import digest
from ttlkit.support.errors import ImageError, InputError
from ttlkit.support.locations import user_path

if TYPE_CHECKING:
    from torch.utils.data import Dataset

Photos = Union[Photo, Iterable[Any], "Dataset"]


@dataclass(frozen=True, slots=True)
class Item:
    """One image of a run. Only a benchmark's images have a label, a group and an attribute."""

    id: str
    photo: Photo
    label: int = -1
    group: str = ""
    attribute: int = -1

    def __post_init__(self) -> None:
        # A file name that is not valid Unicode could not be stored.
        object.__setattr__(self, "id", self.id.encode(errors="backslashreplace").decode())


def items_of(photos: Photos, stored: bool = False) -> list[Item]:
    """A user's photos, with each folder, batch or dataset replaced by the photos in it.

    A photo that is not a file is named by its position. If the results are `stored`, a digest of its
    pixels is added to that name, because a later call may have another photo in the same position.
    """
    items = []
    for number, photo in enumerate(single_photos(photos)):
        if not isinstance(photo, str | os.PathLike):
            name = f"<image {number} {_pixel_digest(photo)}>" if stored else f"<image {number}>"
            items.append(Item(name, photo))
            continue
        path = user_path(photo)
        if not photo or not os.path.lexists(path):
            raise InputError(f"There is no file or folder '{photo}'; check the path.")
        items += [Item(str(file), file) for file in (find_photos(path) if path.is_dir() else [path])]
    if not items:
        raise InputError(f"No photos were found; a folder is searched for {' '.join(sorted(EXTENSIONS))}.")
    return items


def _pixel_digest(photo: Photo) -> str:
    try:
        image = open_image(photo)
    except ImageError:
        return "unreadable"
    return digest(image.size, image.tobytes())
