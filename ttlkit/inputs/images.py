"""Photos in: find them in folders, and open each one upright in 8-bit sRGB."""

import os
import threading
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image

from ttlkit.inputs import colour
from ttlkit.support.errors import ImageError, InputError
from ttlkit.support.locations import user_path

Photo = str | os.PathLike | Image.Image | np.ndarray

MAX_PIXELS = 200_000_000  # the largest phone cameras; decoding takes 4 bytes a pixel
MAX_ASPECT = 64
WORKING_SIDE = 1024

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


def find_photos(folder: Path) -> list[Path]:
    """Every photo in a folder and its subfolders, sorted, without hidden and system files."""
    try:
        return list(_walk(Path(folder), ()))
    except OSError as error:
        raise InputError(f"Cannot list the folder {error.filename or folder}: {error.strerror}.") from error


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
        elif path.suffix.lower() in EXTENSIONS:
            yield path


def open_image(photo: Photo) -> Image.Image:
    """A new, loaded, upright sRGB image without metadata, or an ImageError that gives the cause.

    Random views are seeded from these pixels, so they do not depend on the form a photo comes in.
    That rules out JPEG's draft mode, and is why a photo is turned upright before it is shrunk.
    """
    try:
        image = _decode(photo)
        profile = image.info.get("icc_profile")
        image = colour.to_srgb(_shrink(colour.flatten(image)), profile)
    except ImageError:
        raise
    except MemoryError as error:
        raise ImageError("there is not enough memory to decode it; save a smaller copy") from error
    except Exception as error:  # decoders raise anything from SyntaxError to struct.error
        if isinstance(error, OSError) and error.errno and error.filename:
            raise ImageError(f"cannot be opened: {error.strerror}") from error
        cause = " ".join(str(error).split()) or type(error).__name__
        raise ImageError(f"damaged or incomplete image ({cause}); copy or export it again") from error
    image.info = {}  # or a second call would turn and convert it again
    return image


def _decode(photo: Photo) -> Image.Image:
    """The upright image, in its own mode, as an object that nobody else holds."""
    if isinstance(photo, np.ndarray):
        return _from_array(photo)
    if isinstance(photo, Image.Image):
        with _CALLERS_IMAGE:  # Pillow loads lazily, and two threads may be given the same image
            return _load_upright(photo, copy=True)
    if not isinstance(photo, str | os.PathLike):
        raise ImageError(f"{type(photo).__name__} is not a photo; give a path, a PIL image or a NumPy array")
    if isinstance(photo, str) and photo.startswith(("http://", "https://")):
        raise ImageError("a web address, not a file; download the photo first")
    path = user_path(photo)
    if path.exists() and not path.is_file():
        raise ImageError("a folder or a device, not a file; give the path of a photo")
    with path.open("rb") as file:
        return _load_upright(_read_header(file), copy=False)


@cache
def _register_decoders() -> None:
    import pillow_heif

    Image.init()
    pillow_heif.register_heif_opener()


def _read_header(file: BinaryIO) -> Image.Image:
    # Not Image.open: it warns from 89 megapixels on, and only process-wide settings can stop that.
    _register_decoders()
    start = file.read(16)
    if not start:
        raise ImageError("the file is empty (0 bytes); copy or download it again")
    failure = None
    for factory, accepts in (Image.OPEN[name] for name in FORMATS if name in Image.OPEN):
        if accepts and accepts(start) is True:
            file.seek(0)
            try:
                return factory(file, "")
            except SyntaxError as error:  # AVIF and HEIC can begin alike
                failure = error
    raise failure or ImageError(f"not an image in a supported format; save it as one of {', '.join(FORMATS)}")


def _check_size(width: int, height: int) -> None:
    if width * height == 0:
        raise ImageError(f"the image has no pixels ({width} x {height})")
    if width * height > MAX_PIXELS:
        raise ImageError(
            f"{width} x {height} pixels is over the limit of {MAX_PIXELS // 10**6} megapixels; "
            "save a smaller copy"
        )


def _load_upright(image: Image.Image, *, copy: bool) -> Image.Image:
    _check_size(*image.size)
    image.load()  # first, as the TIFF and HEIC decoders turn the image themselves and clear the tag
    try:
        turn = _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # viewers show a photo with unreadable EXIF data as it is stored
        turn = None
    if turn is not None:
        return image.transpose(turn)
    # Other decoders' objects go back to their file, closed by then, for frames and metadata.
    return image.copy() if copy or image.format != "JPEG" else image


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim != 2 and (array.ndim != 3 or not 1 <= array.shape[2] <= 4):
        fix = "give height x width, or height x width x 1, 3 or 4 channels"
        if array.ndim == 3 and array.shape[0] in (1, 3, 4):
            fix = "put the channels last with array.transpose(1, 2, 0)"
        elif array.ndim == 4:
            fix = "pass a batch as list(array)"
        raise ImageError(f"an array of shape {array.shape} is not one image; {fix}")
    _check_size(array.shape[1], array.shape[0])
    pixels = colour.eight_bit(array[..., 0] if array.shape[2:] == (1,) else array)
    return Image.fromarray(pixels.copy())  # Pillow may share the memory it is given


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
