"""Which image files ttlkit reads, and how large they may be."""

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
