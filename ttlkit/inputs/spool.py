"""Keeps copies of the photos that an iterator yields in a temporary file, so that memory stays small."""

import tempfile
import threading
import weakref
from dataclasses import dataclass

from PIL import Image

from ttlkit.inputs.image_files import unread_file
from ttlkit.inputs.images import DeferredPhoto, Photo, open_image
from ttlkit.support.errors import ImageError, InputError

MEMORY_BYTES = 64_000_000  # a shorter spool never reaches the disk


class Spool:
    """The file is deleted once the last of its photos is no longer in use."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(MEMORY_BYTES)
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def keep(self, photo: Photo) -> DeferredPhoto:
        """A copy of the photo as it is now. An encoded photo is copied undecoded, which is far smaller."""
        data, size = _encoded(photo), None
        if data is None:
            try:
                image = open_image(photo)
            except ImageError as error:
                return _Unreadable(str(error))
            data, size = image.tobytes(), image.size
        try:
            with self._lock:
                start = self._file.seek(0, 2)
                self._file.write(data)
                self._file.flush()
        except OSError as error:
            raise InputError(
                f"Cannot copy the photos to {tempfile.gettempdir()}: {error.strerror}. "
                "Give paths or a Dataset, give fewer photos at a time, or set TMPDIR to a larger disk."
            ) from error
        return _Spooled(self, start, len(data), size)

    def read(self, start: int, length: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(length)


def _encoded(photo: Photo) -> bytes | None:
    if isinstance(photo, bytes):
        return photo
    # A JPEG that is opened but not decoded is still its file, unless draft mode has been asked for.
    if isinstance(photo, Image.Image) and photo.format in ("JPEG", "MPO") and photo.tell() == 0:
        if (file := unread_file(photo)) and not file.closed and not getattr(photo, "decoderconfig", ()):
            file.seek(0)
            return file.read()
    return None


@dataclass(frozen=True, slots=True)
class _Spooled(DeferredPhoto):
    spool: Spool
    start: int
    length: int
    size: tuple[int, int] | None  # of decoded RGB pixels; None for an encoded file

    def open(self) -> Image.Image:
        data = self.spool.read(self.start, self.length)
        return Image.frombytes("RGB", self.size, data) if self.size else open_image(data)


@dataclass(frozen=True, slots=True)
class _Unreadable(DeferredPhoto):
    cause: str

    def open(self) -> Image.Image:
        raise ImageError(self.cause)
