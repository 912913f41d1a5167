"""Reads colour images with more than 8 bits a channel, which Pillow cuts short, garbles or refuses."""

import sys
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image, TiffImagePlugin

from ttlkit.inputs.colour import eight_bit
from ttlkit.inputs.image_formats import check_size
from ttlkit.support.errors import ImageError

_FULL_RANGE_FROM = 64  # a high byte this large shows that the values need more than 14 bits
_OTHER_BYTE_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
_THUMBNAIL_OR_MASK = 0b101  # bits of a TIFF page's NewSubfileType
_ADVICE = "export it as an 8-bit RGB image"


def read_deep_colour(image: Any, file: IO[bytes]) -> Image.Image | None:
    """The 8-bit form of an opened, undecoded 16-bit colour image. None for any other image.

    Pillow keeps only the high byte of each value. That suits a file which uses all 16 bits, but turns
    the 10 or 12 bits of a scientific camera black.
    """
    tags = getattr(image, "tag_v2", {})
    bits = tags.get(TiffImagePlugin.BITSPERSAMPLE, (8,))
    planar = max(bits) > 8 and tags.get(TiffImagePlugin.PLANAR_CONFIGURATION) == 2
    # Pillow takes uncompressed planes for 8-bit ones, and the first of several grey planes for the picture.
    if planar and (image.tile[0].codec_name == "raw" or (len(bits) > 1 and image.mode[0] in "IF")):
        return read_tiff(file, image.tell())
    if image.mode not in ("RGB", "RGBA"):
        return None
    if image.format == "PPM" and image.tile[0].codec_name == "ppm" and image.tile[0].args[-1] == 65535:
        file.seek(image.tile[0].offset)
        values = np.frombuffer(file.read(image.width * image.height * 6), ">u2")
        return Image.fromarray(eight_bit(values.reshape(image.height, image.width, 3)))
    deep_png = image.format == "PNG" and ";16" in image.tile[0].args
    if not deep_png and 16 not in bits:
        return None
    high = _one_byte(image, file, low=False)
    if np.asarray(high)[..., :3].max() >= _FULL_RANGE_FROM:
        return high
    if planar:
        return read_tiff(file, image.tell())
    values = np.asarray(high).astype(np.uint16) << 8 | np.asarray(_one_byte(image, file, low=True))
    scaled = Image.fromarray(eight_bit(values))
    scaled.info = high.info
    return scaled


def _one_byte(opened: Any, file: IO[bytes], *, low: bool) -> Image.Image:
    """The high or the low byte of every value. Pillow gives the low one if told the other byte order."""
    file.seek(0)
    image = type(opened)(file, "")
    image.seek(opened.tell())
    grey_and_alpha = low and image.tile[0].args == "LA;16B"  # which Pillow has in one byte order only
    if grey_and_alpha:
        image.tile = [image.tile[0]._replace(args="RGBA")]  # the pixel's four bytes as they are
        return Image.fromarray(np.asarray(image)[..., [1, 1, 1, 3]])
    if low:
        image.tile = [tile._replace(args=_with_other_byte_order(tile.args)) for tile in image.tile]
    image.load()
    return image


def _with_other_byte_order(decoder_arguments: str | tuple) -> str | tuple:
    if isinstance(decoder_arguments, str):  # a raw mode, such as "RGB;16B"
        return decoder_arguments[:-1] + _OTHER_BYTE_ORDER[decoder_arguments[-1]]
    return (_with_other_byte_order(decoder_arguments[0]), *decoder_arguments[1:])


def read_tiff(file: IO[bytes], page_number: int = 0) -> Image.Image:
    """One page of a TIFF file that Pillow cannot read, with its orientation and colour profile."""
    import tifffile

    file.seek(0)
    with tifffile.TiffFile(file, name="image") as tiff:
        page: Any = tiff.pages[page_number]
        check_size(page.imagewidth, page.imagelength)
        colours = {tifffile.PHOTOMETRIC.MINISBLACK: 1, tifffile.PHOTOMETRIC.RGB: 3}.get(page.photometric)
        alpha = tifffile.EXTRASAMPLE.UNASSALPHA in page.extrasamples[:1]
        if not colours or page.imagedepth > 1 or page.samplesperpixel > (4 if colours == 3 else 1 + alpha):
            raise ImageError(f"a TIFF whose {page.samplesperpixel} bands are not grey or RGB; {_ADVICE}")
        try:
            values = page.asarray(maxworkers=1)
        except (ValueError, ImportError, NotImplementedError) as error:
            if "imagecodecs" not in str(error):
                raise
            raise ImageError(
                f"this TIFF's compression needs `pip install imagecodecs`; install that, or {_ADVICE}"
            ) from error
        if "S" in page.axes:
            values = np.moveaxis(values, page.axes.index("S"), -1)[..., : colours + alpha]
        image = Image.fromarray(eight_bit(values))
        image.info["icc_profile"] = page.tags.valueof("InterColorProfile")
        image.getexif()[ExifTags.Base.Orientation] = int(page.tags.valueof("Orientation", 1))
    return image


def count_pages(file: IO[bytes]) -> int:
    """The pictures in a TIFF file, not counting thumbnails and masks."""
    import tifffile

    file.seek(0)
    try:
        with tifffile.TiffFile(file, name="image") as tiff:
            return sum(not page.aspage().subfiletype & _THUMBNAIL_OR_MASK for page in tiff.pages)
    except Exception:  # damage after the first page does not make that page unusable
        return 1
