"""Which image files ttlkit reads, and how large they may be."""

import threading

from PIL import Image

from ttlkit.support.errors import ImageError

MAX_PIXELS = 200_000_000  # the largest phone cameras; decoding takes 4 bytes a pixel

# Pillow's name for each format. Its other decoders are for documents, textures and the like.
FORMATS = {
    "JPEG": (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"),
    "PNG": (".png", ".apng"),
    "WEBP": (".webp",),
    "AVIF": (".avif",),
    "HEIF": (".heic", ".heif", ".hif"),
    "TIFF": (".tif", ".tiff"),
    "GIF": (".gif",),
    "BMP": (".bmp",),
    "PPM": (".ppm", ".pgm", ".pnm"),
}
EXTENSIONS = frozenset(extension for extensions in FORMATS.values() for extension in extensions)

# Photos that there is no decoder for. Most RAW files pass for TIFF, but would give only their thumbnail.
_RAW = "3fr arw cr2 cr3 crw dcr dng erf iiq kdc mef mos mrw nef nrw orf pef raf raw rw2 rwl sr2 srf srw x3f"
UNREAD_FORMATS = {f".{extension}": "camera RAW" for extension in _RAW.split()} | {".jxl": "JPEG XL"}


class PassedOver(UserWarning):
    """Some of the photos that were given are left out: files in other formats, or a TIFF's further pages."""


def check_size(width: int, height: int) -> None:
    if width * height == 0:
        raise ImageError(f"the image has no pixels ({width} x {height})")
    if width * height > MAX_PIXELS:
        raise ImageError(
            f"{width} x {height} pixels is over the limit of {MAX_PIXELS // 10**6} megapixels; "
            "save a smaller copy"
        )


class _PillowLimit:
    """Lifts Pillow's own limit to MAX_PIXELS for as long as any thread is decoding a photo.

    Pillow's decoders warn from 89 megapixels on and refuse twice that. Their only setting is process-wide.
    """

    def __init__(self) -> None:
        self._lock, self._decoding = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._decoding:
                self._before = Image.MAX_IMAGE_PIXELS
                Image.MAX_IMAGE_PIXELS = self._before and max(self._before, MAX_PIXELS)
            self._decoding += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._decoding -= 1
            if not self._decoding:
                Image.MAX_IMAGE_PIXELS = self._before


LARGE_PHOTOS_ALLOWED = _PillowLimit()
