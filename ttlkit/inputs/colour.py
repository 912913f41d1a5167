"""From any depth, transparency and colour space to the opaque 8-bit sRGB that CLIP was trained on."""

from functools import lru_cache
from io import BytesIO

import numpy as np
from PIL import Image, ImageCms, ImageStat

from ttlkit.support.errors import ImageError

_SENSOR_DEPTHS = (8, 10, 12, 14, 16)


def eight_bit(values: np.ndarray) -> np.ndarray:
    """Scale pixel values (height x width, or with channels last) to uint8. An unknown scale is refused."""
    if values.dtype == np.uint8:
        return values
    kind = values.dtype.kind
    if kind not in "buif":
        raise ImageError(f"values of type {values.dtype} are not pixels; give uint8, uint16 or floats")
    low, high = values.min(), values.max()  # NaN if any value is, which fails every test below
    if kind in "bf" and low >= -0.002 and high <= 1.002:  # what still rounds to 0..255
        return np.rint(values.astype(np.float32) * 255).clip(0, 255).astype(np.uint8)
    sixteen_bit = values.dtype.name in ("uint16", "int32")  # Pillow uses both types for 16 bits
    if kind in "ui" and low >= 0 and high <= (65535 if sixteen_bit else 255):
        if values.shape[2:] in ((2,), (4,)):  # opacity often fills all 16 bits where the colours do not
            return np.dstack([_top_eight_bits(values[..., :-1]), _top_eight_bits(values[..., -1])])
        return _top_eight_bits(values)
    normalised = "; if they are normalised, leave that step out" if kind == "f" and low < 0 else ""
    raise ImageError(
        f"{values.dtype.name} pixel values from {low:g} to {high:g} have no known scale; "
        f"give uint8 (0 to 255), uint16 (0 to 65535) or floats (0 to 1){normalised}"
    )


def _top_eight_bits(values: np.ndarray) -> np.ndarray:
    """Cameras store 10, 12 or 14 bits in 16 without saying so. The largest value tells how many are used."""
    depth = next(depth for depth in _SENSOR_DEPTHS if values.max() < 2**depth)
    if 8 < depth < 16 and not ((values % 257).any() and (values % 256).any()):
        depth = 16  # a dark 8-bit picture that was widened to 16 bits
    return (values >> (depth - 8)).astype(np.uint8)


def flatten(image: Image.Image) -> Image.Image:
    """An opaque image with 8 bits a channel, in one of the modes that profiles describe: L, RGB, CMYK."""
    if image.mode == "F" or image.mode.startswith("I"):
        return Image.fromarray(eight_bit(np.asarray(image)))
    if image.has_transparency_data:
        return _on_background((image.convert("LA") if image.mode == "La" else image).convert("RGBA"))
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


def _on_background(image: Image.Image) -> Image.Image:
    """Over white, as a viewer shows it, but over black if that would hide a white drawing."""
    alpha = image.getchannel("A")
    flat = Image.new("RGB", image.size, "white")
    flat.paste(image, mask=alpha)
    cover = ImageStat.Stat(alpha).mean[0] / 255
    ink = 1 - ImageStat.Stat(flat.convert("L")).mean[0] / 255
    if cover < 0.9 and ink < 0.03 * cover:
        flat = Image.new("RGB", image.size, "black")
        flat.paste(image, mask=alpha)
    return flat


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Convert a flattened image by its embedded ICC profile. Without one, it is taken to be sRGB."""
    transform = _transform(profile, image.mode) if isinstance(profile, bytes) and profile else None
    if transform is not None:
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(maxsize=32)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        source = ImageCms.ImageCmsProfile(BytesIO(profile))
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ImageCms.PyCMSError):  # damaged, or for another mode: viewers ignore it too
        return None
    # sRGB goes by many names, so a profile is judged by what it does to a grid of colours.
    channels = Image.getmodebands(mode)
    grid = np.indices([6] * channels, dtype=np.uint8).reshape(channels, -1).T * 51  # [colours, channels]
    probe = Image.frombytes(mode, (len(grid), 1), grid.tobytes())
    change = np.asarray(transform.apply(probe), dtype=int) - np.asarray(probe.convert("RGB"))
    return transform if np.abs(change).mean() > 0.5 else None
