"""Opens a photo, whatever form it comes in, as an upright 8-bit sRGB image."""

import os
import threading
from abc import ABC, abstractmethod
from io import BytesIO
from typing import TYPE_CHECKING, Union

import numpy as np
from PIL import ExifTags, Image

from ttlkit.inputs import colour
from ttlkit.inputs.arrays import is_array, to_pixels
from ttlkit.inputs.image_files import decode_file, decode_opened
from ttlkit.inputs.image_formats import LARGE_PHOTOS_ALLOWED, UNREAD_FORMATS, PassedOver
from ttlkit.support.errors import ImageError
from ttlkit.support.locations import user_path

if TYPE_CHECKING:
    import torch

Photo = Union[str, os.PathLike, bytes, Image.Image, np.ndarray, "torch.Tensor", "DeferredPhoto"]

MAX_ASPECT = 64
WORKING_SIDE = 1024

# By EXIF orientation. ImageOps.exif_transpose also rewrites the EXIF block, and fails on odd ones.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_CALLERS_IMAGE = threading.Lock()


class DeferredPhoto(ABC):
    """A photo that is kept out of memory until it is opened, such as an entry of a dataset."""

    @abstractmethod
    def open(self) -> Image.Image:
        """What `open_image` returns for this photo. Several threads may call it at once."""


def open_image(photo: Photo) -> Image.Image:
    """A new, loaded, upright sRGB image without metadata, or an ImageError that gives the cause.

    Random views are seeded from these pixels, so they do not depend on the form a photo comes in.
    That rules out JPEG's draft mode, and is why a photo is turned upright before it is shrunk.
    """
    if isinstance(photo, DeferredPhoto):
        return photo.open()
    try:
        with LARGE_PHOTOS_ALLOWED:
            image = _decode(photo)
        profile = image.info.get("icc_profile")
        image = colour.to_srgb(_shrink(colour.flatten(image)), profile)
    except (ImageError, PassedOver):  # the caller may have turned warnings into errors
        raise
    except (MemoryError, Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise ImageError("it is too large to decode; save a smaller copy") from error
    except Exception as error:  # decoders raise anything from SyntaxError to struct.error
        if isinstance(error, OSError) and error.errno and error.filename:
            raise ImageError(f"cannot be opened: {error.strerror}") from error
        cause = " ".join(str(error).split()) or type(error).__name__
        raise ImageError(f"damaged or incomplete image ({cause}); copy or export it again") from error
    image.info = {}  # or a second call would turn and convert it again
    return image


def _decode(photo: Photo) -> Image.Image:
    """The upright image, in its own mode, as an object that nobody else holds."""
    if is_array(photo):
        return Image.fromarray(to_pixels(photo).copy())  # Pillow may share the memory it is given
    if isinstance(photo, Image.Image):
        with _CALLERS_IMAGE:  # Pillow loads lazily, and two threads may be given the same image
            return _upright(decode_opened(photo), copy=True)
    if isinstance(photo, bytes):
        return _upright(decode_file(BytesIO(photo), "An image given as bytes"), copy=False)
    if not isinstance(photo, str | os.PathLike):
        raise ImageError(
            f"{type(photo).__name__} is not a photo; give a path, a PIL image, an array, a tensor or bytes"
        )
    if isinstance(photo, str) and photo.startswith(("http://", "https://")):
        raise ImageError("a web address, not a file; download the photo first")
    path = user_path(photo)
    if path.exists() and not path.is_file():
        raise ImageError("a folder or a device, not a file; give the path of a photo")
    with path.open("rb") as file:
        if kind := UNREAD_FORMATS.get(path.suffix.lower()):
            raise ImageError(f"{kind} files are not read; export it as JPEG, PNG or TIFF")
        return _upright(decode_file(file, str(path)), copy=False)


def _upright(image: Image.Image, *, copy: bool) -> Image.Image:
    """The image must be loaded, because the TIFF and HEIC decoders turn it themselves and clear the tag."""
    try:
        turn = _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # viewers show a photo with unreadable EXIF data as it is stored
        turn = None
    if turn is not None:
        return image.transpose(turn)
    # Other decoders' objects go back to their file, closed by then, for frames and metadata.
    return image.copy() if copy or image.format != "JPEG" else image


def _shrink(image: Image.Image) -> Image.Image:
    """Drop detail that no view of a few hundred pixels can show."""
    factor = min(image.size) // WORKING_SIDE
    if factor > 1:
        image = image.reduce(factor)
    # Views of a thin strip all come from its middle, and enlarging all of it would take gigabytes.
    width, height = (min(side, MAX_ASPECT * min(image.size)) for side in image.size)
    if (width, height) == image.size:
        return image
    left, top = (image.width - width) // 2, (image.height - height) // 2
    return image.crop((left, top, left + width, top + height))
