"""Takes single photos out of what a program passes to `predict`: lists, batches, iterators and datasets."""

import os
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from io import TextIOBase
from typing import Any

from PIL import Image

from ttlkit.inputs.arrays import is_array, to_pixels
from ttlkit.inputs.images import DeferredPhoto, Photo, open_image
from ttlkit.inputs.spool import Spool
from ttlkit.support.errors import ImageError, InputError

_IMAGE_KEYS = ("image", "images", "img", "pixel_values")
_PATH = str | os.PathLike
_BYTES = bytes | bytearray | memoryview
_DATASET_LOCK = threading.RLock()  # datasets are written for one thread


def single_photos(photos: Any) -> Iterator[Photo]:
    """Each photo in turn, in a form that stays the same however late it is opened.

    What is no photo at all, or has pixels on an unknown scale, raises an InputError. A damaged file does not,
    so that it can get a row of its own.
    """
    if _is_indexed_dataset(photos):
        yield from _dataset_photos(photos)
        return
    alone = _is_photo(photos) or isinstance(photos, Mapping) or not isinstance(photos, Iterable)
    # The caller holds all of a list. Anything else may reuse one buffer, or be too long to keep in memory.
    held = alone or isinstance(photos, list | tuple) or is_array(photos)
    found = (photo for entry in ([photos] if alone else _entries(photos)) for photo in _photos_in(entry))
    spool, previous = Spool(), None
    for number, photo in enumerate(found):
        if held and photo is previous and getattr(photo, "is_animated", False):
            raise InputError(
                f"Photos {number - 1} and {number} are one image of several frames, so both show the same "
                "frame; give the iterator itself, or a copy() of each frame."
            )
        previous, photo = photo, _checked(photo, number)
        yield photo if held or isinstance(photo, _PATH | DeferredPhoto) else spool.keep(photo)


def _is_photo(value: Any) -> bool:
    if is_array(value):
        return value.ndim != 4 and not (value.ndim == 1 and _holds_objects(value))
    return isinstance(value, _PATH | _BYTES | Image.Image | DeferredPhoto) or _is_open_file(value)


def _is_open_file(value: Any) -> bool:
    return hasattr(value, "read") and hasattr(value, "seekable")  # temporary files are no IOBase


def _holds_objects(array: Any) -> bool:
    return getattr(array.dtype, "kind", "") in ("O", "U", "T")  # NumPy's kinds for objects and text


def _is_torch(value: Any, class_name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch.utils.data"), class_name, ()))


def _entries(photos: Iterable[Any]) -> Iterable[Any]:
    if _is_torch(photos, "DataLoader"):
        return _loader_entries(photos)
    return map(_first_field, photos) if _is_torch(photos, "Dataset") else photos


def _photos_in(entry: Any) -> Iterable[Any]:
    """The photos of one entry of a list or iterator: a photo or a batch, with or without its labels."""
    if isinstance(entry, Mapping):
        entry = _first_field(entry)
    elif isinstance(entry, list | tuple) and entry:
        # A list of several photos is not a photo and its labels: all but the first would be lost.
        others = [other for other in entry[1:] if isinstance(entry[0], _PATH) or not isinstance(other, str)]
        several = any((_is_photo(other) or is_array(other)) and not _are_labels(other) for other in others)
        entry = entry if several else entry[0]
    return entry if is_array(entry) and entry.ndim == 4 else [entry]


def _are_labels(value: Any) -> bool:
    return is_array(value) and value.ndim < 2


def _first_field(entry: Any) -> Any:
    """The image part of a dataset's entry, such as `(image, label)` or `{"image": ..., "label": ...}`."""
    if isinstance(entry, Mapping):
        if key := next((key for key in _IMAGE_KEYS if key in entry), None):
            return entry[key]
        raise InputError(f"An entry with the keys {list(entry)[:8]} has no photo; put it under 'image'.")
    return entry[0] if isinstance(entry, list | tuple) and entry else entry


def _loader_entries(loader: Any) -> Iterator[Any]:
    from torch.utils import data

    sampler = getattr(loader.batch_sampler, "sampler", loader.sampler)
    if isinstance(sampler, data.RandomSampler | data.SubsetRandomSampler | data.WeightedRandomSampler):
        raise InputError(
            "The DataLoader shuffles, so its rows could not be matched to its photos; "
            "set shuffle=False, or give loader.dataset."
        )
    for batch in loader:
        if loader.batch_sampler is None:  # batch_size=None, so these are the dataset's own entries
            yield _first_field(batch)
        else:
            yield from _images_of_batch(batch, loader.collate_fn is data.default_collate)


def _images_of_batch(batch: Any, usual_layout: bool) -> Iterable[Any]:
    """torch's usual layout is a list of fields, images first. Another `collate_fn` may give anything."""
    if isinstance(batch, Mapping):
        return _first_field(batch)
    if not isinstance(batch, list | tuple) or all(isinstance(value, _PATH | _BYTES) for value in batch):
        return batch
    if usual_layout or (is_array(batch[0]) and batch[0].ndim == 4):
        return batch[0]
    if all(_is_photo(value) and not _are_labels(value) for value in batch):
        return batch
    raise InputError(
        "It is unclear where the batches of this DataLoader hold their photos; give its dataset."
    )


def _checked(photo: Any, number: int) -> Photo:
    if _is_open_file(photo):
        if photo.closed or not photo.readable() or isinstance(photo, TextIOBase):
            raise InputError(
                f"Photo {number} is a file that is not open for reading bytes; open it with 'rb'."
            )
        if photo.seekable():  # a buffer that was just written to stands at its end
            photo.seek(0)
        return photo.read()
    if not _is_photo(photo):
        raise InputError(
            f"Photo {number} is of type {type(photo).__name__}, which is not a photo; "
            "give a path, a PIL image, an array, a tensor or the bytes of an image file."
        )
    if is_array(photo):
        try:
            to_pixels(photo)
        except ImageError as error:
            raise InputError(f"Photo {number}: {error}.") from error
    return bytes(photo) if isinstance(photo, _BYTES) else photo


def _is_indexed_dataset(value: Any) -> bool:
    """Whether it is like torch's `Dataset`: it has a length and is read by position."""
    return hasattr(value, "__getitem__") and hasattr(value, "__len__") and not isinstance(value, Iterable)


def _dataset_photos(dataset: Any) -> Iterator[Photo]:
    entries = [_DatasetPhoto(dataset, index) for index in range(len(dataset))]
    try:  # the first entry shows a dataset of paths, or of normalised pixels, before any work is done
        of_paths = bool(entries) and isinstance(entries[0].fetch(), _PATH)
    except ImageError:
        of_paths = False
    return (entry.fetch() if of_paths else entry for entry in entries)


@dataclass(frozen=True, slots=True)
class _DatasetPhoto(DeferredPhoto):
    dataset: Any
    index: int

    def fetch(self) -> Photo:
        try:
            entry = self.dataset[self.index]
        except OSError as error:  # one damaged or missing file
            raise ImageError(f"the dataset cannot read it ({' '.join(str(error).split())})") from error
        return _checked(_first_field(entry), self.index)

    def open(self) -> Image.Image:
        with _DATASET_LOCK:
            return open_image(self.fetch())
