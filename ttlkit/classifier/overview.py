"""Sorting the answers of `predict` into the groups of photos that the gallery and the plot show."""

import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from PIL import Image

from ttlkit.inputs.class_codes import match_labels
from ttlkit.inputs.images import Photo, open_image
from ttlkit.inputs.items import Item
from ttlkit.support.errors import ImageError, InputError

# The true class of each photo: in the photos' order, or by path. Classes are names or positions.
Labels = Sequence[str | int] | Mapping[Any, str | int]

THUMBNAIL_SIDE = 160


class Answer(NamedTuple):
    image: str
    photo: Photo
    label: str
    confidence: float
    clip_label: str
    truth: str  # empty if it is not known

    @property
    def remarks(self) -> list[str]:
        """Where CLIP or the true label disagrees with the answer."""
        others = {"CLIP": self.clip_label, "truly": self.truth}
        return [f"{who}: {label}" for who, label in others.items() if label not in ("", self.label)]


class Group(NamedTuple):
    title: str
    answers: list[Answer]  # the most doubtful first


@dataclass(frozen=True)
class Overview:
    answers: list[Answer]  # the most doubtful first
    failures: list[tuple[str, str]]  # each photo that got no label, and why

    @classmethod
    def of(cls, table: pd.DataFrame, items: Sequence[Item], truths: Sequence[str]) -> "Overview":
        """`items` and `truths` have one entry for each row of `table`."""
        clip_labels = table.get("clip_label", table.label).fillna("")
        rows = zip(
            table.image, (item.photo for item in items), table.label, table.confidence, clip_labels, truths
        )
        answers = {row[0]: Answer(*row) for row in rows if not pd.isna(row[2])}
        failed = table[table.label.isna()]
        return cls(
            sorted(answers.values(), key=lambda answer: answer.confidence),
            list(zip(failed.image, failed.error)),
        )

    @property
    def summary(self) -> str:
        parts = [f"Photos: {len(self.answers):,}", f"Labels: {len(self.by_label()):,}"]
        if changed := self.unlike_clip().answers:
            parts.append(f"Unlike CLIP's answer: {len(changed):,}")
        if known := [answer for answer in self.answers if answer.truth]:
            right = sum(answer.label == answer.truth for answer in known)
            parts.append(f"Right: {right:,} of {len(known):,} ({right / len(known):.0%})")
        return " · ".join(parts)

    def by_label(self) -> list[Group]:
        """The photos of each label, the commonest label first."""
        return _grouped(self.answers, lambda answer: answer.label, lambda answer: answer.label)

    def confusions(self) -> list[Group]:
        """The photos of each kind of mistake, the commonest mistake first."""
        wrong = (answer for answer in self.answers if answer.truth not in ("", answer.label))
        return _grouped(wrong, lambda a: (a.truth, a.label), lambda a: f"{a.truth} taken for {a.label}")

    def unlike_clip(self) -> Group:
        changed = [answer for answer in self.answers if answer.clip_label not in ("", answer.label)]
        return Group("Unlike CLIP's answer", changed)


def true_labels(items: Sequence[Item], names: Sequence[str], labels: Labels | None) -> list[str]:
    """Each photo's true class, or empty text. Without `labels`, a folder named after a class gives it."""
    if labels is None:
        folders = [item.photo.parent.name if isinstance(item.photo, Path) else "" for item in items]
        classes = _classes_named(folders, names)
        return [classes.get(folder, "") for folder in folders]
    if isinstance(labels, Mapping):
        by_path = {os.path.abspath(path): label for path, label in labels.items()}
        given = [by_path.get(os.path.abspath(item.id)) for item in items]
        if all(label is None for label in given):
            raise InputError(
                f"The labels are for none of these photos, such as {items[0].id}; check their paths."
            )
    elif len(given := list(labels)) != len(items):
        raise InputError(f"There are {len(given):,} labels for {len(items):,} photos; give one for each.")
    classes = _classes_named([label for label in given if isinstance(label, str)], names)

    def name_of(label: Any) -> str:
        if isinstance(label, str):  # a class that was not offered can still be the true one
            return classes.get(label, label)
        if pd.isna(label):
            return ""
        if not 0 <= label < len(names):
            raise InputError(f"The label {label} is no class's position; count from 0, or give names.")
        return names[int(label)]

    return [name_of(label) for label in given]


def thumbnail(photo: Photo) -> Image.Image:
    """The photo made small, or a grey square if it can no longer be read."""
    try:
        image = open_image(photo)
    except ImageError:
        return Image.new("RGB", (THUMBNAIL_SIDE, THUMBNAIL_SIDE), "lightgrey")
    image.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    return image


def _grouped(
    answers: Iterable[Answer], key: Callable[[Answer], Hashable], title: Callable[[Answer], str]
) -> list[Group]:
    members = defaultdict(list)
    for answer in answers:
        members[key(answer)].append(answer)
    groups = [Group(title(each[0]), each) for each in members.values()]
    return sorted(groups, key=lambda group: (-len(group.answers), group.title))


def _classes_named(labels: Iterable[str], names: Sequence[str]) -> dict[str, str]:
    """The class of each label that names exactly one."""
    found = match_labels(sorted(set(labels) - {""}), names)
    return {label: names[indices[0]] for label, indices in found.items() if len(indices) == 1}
