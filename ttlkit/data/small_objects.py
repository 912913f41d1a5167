"""Makes a benchmark of small objects: each photo of another benchmark, shrunk and pasted on a landscape."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from PIL import Image, ImageOps

from ttlkit.data.benchmark import Benchmark, Example
from ttlkit.data.inventory import Inventory
from ttlkit.inputs.images import open_image
from ttlkit.support.digests import digest, file_digest
from ttlkit.support.errors import ImageError, InputError
from ttlkit.support.files import replacing
from ttlkit.support.locations import cache_folder

PHOTO = 224  # CLIP's input, so a view that zooms in on the photo finds all that CLIP saw of the original
CANVAS = 560  # square, so that the centre crop is all of it
MOST_SCENES = 50
VERSION = 2  # raise it when the pictures change, or old ones in a cache will be used


def centre_square(photo: Image.Image) -> Image.Image:
    """What CLIP sees of a photo."""
    return ImageOps.fit(photo, (PHOTO, PHOTO), Image.Resampling.BICUBIC)


def on_scene(square: Image.Image, scenes: Sequence[Image.Image], seed: str) -> Image.Image:
    """Paste one `centre_square` at a random place on a random part of one of the scenes."""
    draw = Random(seed).random  # the one stream that Python keeps the same in every version
    scene = scenes[int(draw() * len(scenes))]
    canvas = ImageOps.fit(scene, (CANVAS, CANVAS), Image.Resampling.BICUBIC, centering=(draw(), draw()))
    canvas.paste(square, (int(draw() * (CANVAS - PHOTO + 1)), int(draw() * (CANVAS - PHOTO + 1))))
    return canvas


def shrink(benchmark: Benchmark, objects: Sequence[Example], scenes: Sequence[Example]) -> Inventory:
    """The objects on the scenes, under their own ids. Pictures not yet in the cache folder are made."""
    if not objects or not scenes:
        raise InputError(
            f"{benchmark.name} pastes photos of objects on photos of landscapes, but your copy of the "
            f"original dataset has no {'landscapes' if objects else 'objects'}: add more of its images."
        )
    scenes = scenes[:MOST_SCENES]
    try:
        sources = digest(VERSION, [(e.id, file_digest(e.path)) for e in (*objects, *scenes)])
        folder = cache_folder() / benchmark.name / sources
        made = [replace(example, path=folder / f"{example.id}.png") for example in objects]
        if missing := [(old, new) for old, new in zip(objects, made) if not new.path.is_file()]:
            backgrounds = [_open(scene.path) for scene in scenes]
            for original, example in missing:
                picture = on_scene(centre_square(_open(original.path)), backgrounds, example.id)
                example.path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(example.path) as file:
                    picture.save(file, "PNG", compress_level=1)
    except OSError as error:
        raise InputError(
            f"Cannot make {benchmark.name}: {error.filename or cache_folder()}: {error.strerror or error}. "
            "Check its permissions and the free space."
        ) from error
    return Inventory(benchmark, folder, made, made, benchmark.total)


def _open(path: Path) -> Image.Image:
    try:
        return open_image(path)
    except ImageError as error:
        raise InputError(f"Cannot use {path}: {error}.") from error
