"""Pictures that the book may show: scenes composed of free photos, and drawings. No benchmark's image is."""

import numpy as np
from PIL import Image, ImageDraw
from skimage import data
from sklearn.datasets import load_sample_image

SIDE = 448  # pixels: twice what CLIP sees


def photo(name: str) -> Image.Image:
    """A free photo: scikit-learn's "china" or "flower", or one of scikit-image's, such as "chelsea"."""
    if name in ("china", "flower"):
        return Image.fromarray(load_sample_image(f"{name}.jpg"))
    return Image.fromarray(getattr(data, name)()).convert("RGB")


def pasted(
    subject: Image.Image, scene: Image.Image, width: float, centre: tuple[float, float]
) -> Image.Image:
    """The subject on a square scene. Its `width` and its `centre` (across, down) are shares of the side."""
    size = round(width * SIDE), round(width * SIDE * subject.height / subject.width)
    corner = round(centre[0] * SIDE - size[0] / 2), round(centre[1] * SIDE - size[1] / 2)
    result = scene.resize((SIDE, SIDE))
    result.paste(subject.resize(size), corner)
    return result


def bird_drawing(bird: str, place: str) -> Image.Image:
    """A "landbird" or a "waterbird" on "land" or "water", after the four groups of Waterbirds."""
    picture = Image.new("RGB", (1000, 1000))
    pen = ImageDraw.Draw(picture)
    {"land": _draw_forest, "water": _draw_sea}[place](pen, np.random.RandomState(0))
    {"landbird": _draw_robin, "waterbird": _draw_duck}[bird](pen)
    return picture.resize((SIDE, SIDE), Image.Resampling.LANCZOS)


def _draw_forest(pen: ImageDraw.ImageDraw, random: np.random.RandomState) -> None:
    pen.rectangle((0, 0, 1000, 1000), "#cfe3b4")
    pen.rectangle((0, 640, 1000, 1000), "#6f9a45")
    for x in range(20, 1000, 135):
        foot = random.randint(650, 730)
        pen.rectangle((x - 14, 300, x + 14, foot), "#6b4a2f")
        for top in (260, 150, 40):
            top += random.randint(-30, 30)
            pen.polygon(
                [(x, top), (x - 105, top + 230), (x + 105, top + 230)], (35, random.randint(85, 125), 55)
            )
    for x, y in random.randint((0, 720), (1000, 1000), (160, 2)).tolist():
        pen.line([(x - 8, y - 24), (x, y), (x + 10, y - 28)], "#4c7a2e", 5)


def _draw_sea(pen: ImageDraw.ImageDraw, random: np.random.RandomState) -> None:
    pen.rectangle((0, 0, 1000, 1000), "#cfe8f7")
    pen.rectangle((0, 230, 1000, 1000), "#2f7fb8")
    for x, y in random.randint((-60, 230), (1000, 1000), (170, 2)).tolist():
        for start in (x, x + 56):
            pen.arc((start, y - 20, start + 60, y + 20), 20, 160, "#a9d6f0", 5)


def _draw_robin(pen: ImageDraw.ImageDraw) -> None:
    for x in (480, 535):
        pen.line([(x, 650), (x + 5, 760), (x + 45, 768)], "#3a2a1c", 9)
    pen.polygon([(400, 560), (215, 640), (240, 680), (430, 640)], "#5b4128")  # tail
    pen.ellipse((360, 440, 640, 680), "#8a6642")
    pen.pieslice((360, 440, 640, 680), -45, 100, "#e2702c")  # breast
    pen.ellipse((505, 350, 655, 500), "#8a6642")
    pen.chord((330, 440, 560, 630), -25, 155, "#5b4128")  # wing
    pen.polygon([(645, 405), (710, 428), (645, 445)], "#2b2118")
    pen.ellipse((597, 398, 621, 422), "black")


def _draw_duck(pen: ImageDraw.ImageDraw) -> None:
    pen.polygon([(330, 560), (225, 490), (300, 660)], "#f4f1e8")  # tail
    pen.ellipse((270, 520, 690, 740), "#f4f1e8")
    pen.line([(610, 590), (630, 410)], "#f4f1e8", 95)  # neck
    pen.ellipse((570, 320, 710, 455), "#f4f1e8")
    pen.chord((340, 500, 580, 690), 0, 185, "#cfc9b8")  # wing
    pen.polygon([(695, 368), (795, 400), (790, 420), (695, 418)], "#f0961e")
    pen.ellipse((650, 360, 672, 382), "black")
