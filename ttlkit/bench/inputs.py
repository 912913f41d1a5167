"""Photos and classes to time. What they show has no effect on the work."""

from pathlib import Path

import numpy as np
from PIL import Image

from ttlkit.errors import InputError

PHOTOS = 32


def write_photos(folder: Path) -> list[Path]:
    """JPEG files of ImageNet's usual size, 500 by 375, with about as many bytes as its photos."""
    rng, paths = np.random.default_rng(0), [folder / f"{i:02}.jpg" for i in range(PHOTOS)]
    for path in paths:
        blobs = Image.fromarray(rng.integers(0, 256, (6, 8, 3), np.uint8)).resize((500, 375))
        grainy = np.asarray(blobs) + rng.normal(0, 12, (375, 500, 1))
        Image.fromarray(grainy.clip(0, 255).astype(np.uint8)).save(path, quality=92)
    return paths


def class_names(count: int) -> list[str]:
    """Evenly spaced ImageNet classes; the second of two with one name gets a number."""
    from open_clip import IMAGENET_CLASSNAMES as names

    if not 2 <= count <= len(names):
        raise InputError(f"Cannot time {count} classes; choose from 2 to {len(names)}.")
    unique = [name if names.index(name) == i else f"{name} 2" for i, name in enumerate(names)]
    return [unique[i * len(unique) // count] for i in range(count)]
