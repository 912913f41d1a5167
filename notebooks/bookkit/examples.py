"""What several methods answer on one photo, drawn from stored answers, so that a chapter needs no weights."""

import json
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from bookkit.cells import name
from bookkit.verdicts import NOT_RUN
from ttlkit import data
from ttlkit.data.small_objects import centre_square, on_clutter
from ttlkit.inputs.images import open_image
from ttlkit.inputs.views import Framing, image_seed, random_view
from ttlkit.reporting.pictures import new_figure, photos
from ttlkit.reporting.style import colour, look
from ttlkit.support.locations import bundled

STORED = bundled("results") / "photo-answers.csv"
CLASSES = (
    "espresso",
    "cappuccino",
    "cup of tea",
    "hot chocolate",
    "bowl of soup",
    "saucer",
    "spoon",
    "mosaic",
)


@dataclass(frozen=True)
class Example:
    photo: Image.Image
    title: str
    classes: Sequence[str]
    answers: pd.DataFrame  # prediction, confidence and details, by method
    seed: int  # of the photo's views


def free_photos() -> dict[str, Image.Image]:
    """The photos of the stored answers: the coffee, and the same on tiles of the other free photos."""
    others = photos("published")
    coffee = others.pop("coffee")
    tiles = list(map(centre_square, others.values()))
    return {"whole": coffee, "shrunk": on_clutter(centre_square(coffee), tiles, "coffee")}


def example(scale: str, records: pd.DataFrame, shrunk: bool = False) -> Example:
    """A free photo or, on a rerun, the records' first image on which TTL overrules CLIP, if it ever does."""
    if scale == "published":
        which = "shrunk" if shrunk else "whole"
        rows = pd.read_csv(STORED, index_col=["photo", "method"], encoding="utf-8").loc[which]
        return Example(free_photos()[which], "", CLASSES, rows, int(rows.seed.iloc[0]))
    scored = records[records.prediction >= 0].astype({"dataset": str, "method": str})
    answers = scored.pivot_table("prediction", ["dataset", "image"], "method", sort=False)[["clip", "ttl"]]
    dataset, image = answers.dropna().nunique(axis=1).idxmax()
    rows = scored[(scored.dataset == dataset) & (scored.image == image)].set_index("method")
    found = data.load(dataset)
    photo = open_image(next(each.path for each in found.examples if each.id == image))
    classes, seed = found.benchmark.classes, image_seed(photo, int(rows.seed.iloc[0]))
    return Example(photo, f"label: {classes[rows.label.iloc[0]]}", classes, rows, seed)


def plot_answers(shown: Example, methods: Sequence[str] | Mapping[str, str]) -> Figure:
    """The photo above each method's answer and confidence. A mapping gives labels for the methods."""
    labelled = dict(methods) if isinstance(methods, Mapping) else {name(m): m for m in methods}
    with look():
        height = 0.34 * len(labelled)
        figure = new_figure(6, 2.9 + height)
        above, below = figure.subfigures(2, 1, squeeze=False, height_ratios=[2.2, height + 0.7]).flat
        picture, bars = above.subplots(), below.subplots()
        picture.imshow(shown.photo)
        picture.set_title(shown.title, parse_math=False)
        picture.set_axis_off()
        for row, method in enumerate(labelled.values()):
            words = NOT_RUN
            if method in shown.answers.index:
                found = shown.answers.loc[method]
                bars.barh(row, 100 * found.confidence, color=colour(method))
                words = f"{textwrap.shorten(shown.classes[found.prediction], 24)}, {found.confidence:.0%}"
            bars.text(102, row, words, va="center", fontsize=11, parse_math=False)
        bars.set_yticks(range(len(labelled)), list(labelled))
        bars.set(xlim=(0, 100), ylim=(len(labelled) - 0.5, -0.5), xlabel="confidence (%)")
    return figure


def plot_views(shown: Example) -> Figure:
    """The surest view of each of TTL's eight octiles, with CLIP's answer on it and its entropy."""
    details = json.loads(shown.answers.details["ttl"])
    surest = np.argsort(details["view_entropies"], kind="stable").reshape(8, -1)[:, 0].tolist()
    framing = Framing()
    with look():
        figure = new_figure(6, 4.4)
        for axes, view in zip(figure.subplots(2, 4).flat, surest):
            crop = (
                random_view(shown.photo, framing.size, shown.seed, view)
                if view
                else framing.centre(shown.photo)
            )
            answer = shown.classes[details["view_predictions"][view]]
            answer = textwrap.fill(answer, 14, max_lines=2, placeholder="…")
            axes.imshow(crop)
            axes.set_title(
                f"{answer}\nH = {details['view_entropies'][view]:.2f}", fontsize=11, parse_math=False
            )
            axes.set_axis_off()
        figure.suptitle(shown.title, parse_math=False)
    return figure
