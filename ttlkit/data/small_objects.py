"""Makes a benchmark of small objects: each photo of another benchmark, shrunk onto clutter."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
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
TILE = 28  # 1/64 of a photo: colour and texture, but too little to show an object
VERSION = 1  # raise it when the pictures change, or old ones in a cache will be used


def centre_square(photo: Image.Image) -> Image.Image:
    """What CLIP sees of a photo."""
    return ImageOps.fit(photo, (PHOTO, PHOTO), Image.Resampling.BICUBIC)


def on_clutter(square: Image.Image, others: Sequence[Image.Image], seed: str) -> Image.Image:
    """One `centre_square`, at a random place on random tiles of the others."""
    draw = Random(seed).random  # the one stream that Python keeps the same in every version

    def below(count: int) -> int:
        return int(draw() * count)

    place = below(CANVAS - PHOTO + 1), below(CANVAS - PHOTO + 1)
    canvas = Image.new("RGB", (CANVAS, CANVAS))
    for x, y in product(range(0, CANVAS, TILE), repeat=2):
        left, top = below(PHOTO - TILE + 1), below(PHOTO - TILE + 1)
        canvas.paste(others[below(len(others))].crop((left, top, left + TILE, top + TILE)), (x, y))
    canvas.paste(square, place)
    return canvas


def shrink(benchmark: Benchmark, originals: Sequence[Example]) -> Inventory:
    """The originals on clutter, under their own ids. Those not yet in the cache folder are made."""
    if len({example.label for example in originals}) < 2:
        raise InputError(
            f"{benchmark.name} takes its clutter from other classes, but {originals[0].path.parent} "
            "holds the only one: add images of another class."
        )
    try:
        # Every picture has tiles of the others, so a change to any original makes a new set.
        sources = digest(VERSION, [(e.id, e.label, file_digest(e.path)) for e in originals])
        folder = cache_folder() / benchmark.name / sources
        made = [replace(example, path=folder / f"{example.id}.png") for example in originals]
        if missing := [example for example in made if not example.path.is_file()]:
            squares = {example.id: _square(example.path) for example in originals}
            for example in missing:
                others = [squares[other.id] for other in originals if other.label != example.label]
                example.path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(example.path) as file:
                    on_clutter(squares[example.id], others, example.id).save(file, "PNG", compress_level=1)
    except OSError as error:
        raise InputError(
            f"Cannot make {benchmark.name}: {error.filename or cache_folder()}: {error.strerror or error}. "
            "Check its permissions and the free space."
        ) from error
    return Inventory(benchmark, folder, made, made, benchmark.total)


def _square(path: Path) -> Image.Image:
    try:
        return centre_square(open_image(path))
    except ImageError as error:
        raise InputError(f"Cannot shrink {path}: {error}.") from error
