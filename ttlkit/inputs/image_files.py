"""Decodes an image file with Pillow, including the valid files that Pillow alone would refuse."""

import re
import warnings
import zlib
from functools import cache
from io import BytesIO
from typing import IO

from PIL import Image, ImageFile, JpegImagePlugin, PngImagePlugin, TiffImagePlugin

from ttlkit.inputs import deep_images
from ttlkit.inputs.image_formats import FORMATS, PassedOver, check_size
from ttlkit.support.errors import ImageError

_MAX_PROFILE_BYTES = 64_000_000
_JPEG_END = b"\xff\xd9"
_JPEG_XL_STARTS = (b"\xff\x0a", b"\0\0\0\x0cJXL ")


def decode_file(file: IO[bytes], name: str) -> Image.Image:
    """The loaded first frame of a file. `name` is what a warning calls the file."""
    file.seek(0)
    start = file.read(16)
    try:
        image = decode_opened(_read_header(file, start))
    except ValueError as error:
        if "MAX_TEXT" not in str(error):  # the name of Pillow's limit on a PNG's text and profile
            raise
        return _png_with_large_metadata(file)
    if start.startswith(tuple(TiffImagePlugin.PREFIXES)) and (pages := deep_images.count_pages(file)) > 1:
        message = f"{name} has {pages:,} pages, and only the first is read; save the others as files."
        warnings.warn(message, PassedOver, stacklevel=2)
    return image


def decode_opened(image: Image.Image) -> Image.Image:
    """The same image once it is loaded, or a new one if Pillow alone would lose or refuse its pixels."""
    check_size(*image.size)
    file = unread_file(image)
    if file and (deep := deep_images.read_deep_colour(image, file)):
        return deep
    try:
        image.load()
    except OSError:
        if file and isinstance(image, JpegImagePlugin.JpegImageFile):
            if whole := _jpeg_without_end_marker(file):
                return whole
        raise
    return image


def unread_file(image: Image.Image) -> IO[bytes] | None:
    """The open file behind an image that Pillow has opened, but has not decoded yet."""
    return image.fp if isinstance(image, ImageFile.ImageFile) and image.tile else None


@cache
def _register_decoders() -> None:
    import pillow_heif

    Image.init()
    pillow_heif.register_heif_opener()


def _read_header(file: IO[bytes], start: bytes) -> Image.Image:
    # Not Image.open: it hides which decoder refused the file, and why.
    _register_decoders()
    if not start:
        raise ImageError("the file is empty (0 bytes); copy or download it again")
    if start.startswith(_JPEG_XL_STARTS):
        raise ImageError("JPEG XL files are not read; export it as JPEG, PNG or TIFF")
    failure = None
    for name in FORMATS:
        factory, accepts = Image.OPEN.get(name, (None, None))
        if factory and accepts and accepts(start) is True:
            file.seek(0)
            try:
                return factory(file, "")
            except SyntaxError as error:  # AVIF and HEIC can begin alike, so the search goes on
                if name == "TIFF":  # Pillow has no mode for some, such as colour in floating point
                    return deep_images.read_tiff(file)
                failure = error
    raise failure or ImageError(f"not an image in a supported format; save it as one of {', '.join(FORMATS)}")


def _jpeg_without_end_marker(file: IO[bytes]) -> Image.Image | None:
    """The image if the file lacks nothing but its last two bytes, and None if it lacks pixels too.

    The decoder makes up missing pixels without saying so. The file is therefore decoded with two
    different fillers after it: if neither has any effect, all the pixels came from the file itself.
    """
    file.seek(0)
    data = file.read().removesuffix(_JPEG_END[:1])
    try:
        first, second = (
            JpegImagePlugin.JpegImageFile(BytesIO(data + filler * 64 + _JPEG_END))
            for filler in (b"\0", b"\xa7")
        )
        if first.tobytes() != second.tobytes():
            return None
    except OSError:
        return None
    if first.info.get("progressive") and not _has_all_scans(data, len(first.getbands())):
        return None
    # A file that is cut exactly at a restart marker ignores both fillers, and ends in plain grey.
    return None if first.getpixel((-1, -1)) in (128, (128, 128, 128)) else first


def _has_all_scans(data: bytes, channels: int) -> bool:
    """Whether a progressive JPEG's scans give the last bit of all 64 coefficients of every channel."""
    finished = 0
    frame = data[data.rfind(b"\xff\xc2") :]  # which leaves out the thumbnail
    for scan in re.finditer(rb"(?s)\xff\xda\0.([\x01-\x04])", frame):
        count = scan[1][0]
        first, last, bits = frame[scan.end() + 2 * count :][:3].ljust(3, b"\1")
        finished += count * (last - first + 1) if bits & 15 == 0 else 0
    return finished == 64 * channels


def _png_with_large_metadata(file: IO[bytes]) -> Image.Image:
    """Decodes a copy that lacks the chunks over Pillow's limit, which can only be raised process-wide."""
    file.seek(0)
    kept, profile, kind = [file.read(8)], None, b""
    chunks = PngImagePlugin.PngStream(file)
    while kind != b"IEND":
        kind, position, length = chunks.read()
        try:
            if kind in (b"tEXt", b"zTXt", b"iTXt", b"iCCP"):
                chunks.call(kind, position, length)
        except ValueError:
            if kind == b"iCCP":  # a name, a zero, one byte for the compression, and the profile
                file.seek(position)
                packed = file.read(length).partition(b"\0")[2][1:]
                profile = zlib.decompressobj().decompress(packed, _MAX_PROFILE_BYTES)
        else:
            file.seek(position - 8)
            kept.append(file.read(length + 12))  # with its length, kind and checksum
        file.seek(position + length + 4)
    image = decode_opened(PngImagePlugin.PngImageFile(BytesIO(b"".join(kept))))
    if profile:
        image.info["icc_profile"] = profile
    return image
