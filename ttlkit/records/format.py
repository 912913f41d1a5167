"""The record format: one row per image and method. `book/records.md` documents it for users."""

import re
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

FORMAT_VERSION = 1

Row = dict[str, Any]  # one record, by column

_TEXT = pa.dictionary(pa.int32(), pa.string())  # repeats from row to row; a categorical in pandas

SCHEMA = pa.schema(
    [
        ("dataset", _TEXT),
        ("image", pa.string()),  # path below the dataset's image folder
        ("method", _TEXT),  # as typed on the command line, such as "ttl:steps=3"
        ("prediction", pa.int32()),  # class index; -1 if the image could not be scored
        ("label", pa.int32()),  # class index; -1 for unlabelled photos
        ("group", _TEXT),  # empty without groups
        ("confidence", pa.float32()),  # probability of the prediction, 0 to 1
        ("error", _TEXT),  # empty, or why the image could not be scored
        ("details", pa.string()),  # JSON object: what the method adds for figures
        # What made the row.
        ("key", _TEXT),  # digest of the dataset, the split and the next eight columns
        ("name", _TEXT),
        ("version", _TEXT),
        ("settings", _TEXT),  # JSON object of the settings that are not at their default
        ("backbone", _TEXT),
        ("prompts", _TEXT),  # digest of the class names and prompts
        ("seed", pa.int64()),
        ("stream", _TEXT),  # the order that a streaming method saw; empty for other methods
        ("source", _TEXT),  # digest of where a user's own benchmark lies; empty for a manifest
        ("needs", _TEXT),  # what the method consumes beyond photos and class names, comma-separated
        ("template", _TEXT),
        ("inputs", pa.string()),  # digest of the image file and all else that this row was given
        ("order", _TEXT),
        ("position", pa.int32()),  # among the images present, in that order
        ("precision", _TEXT),
        ("device", _TEXT),
        ("versions", _TEXT),
        ("created", pa.timestamp("us", tz="UTC")),
        # What a report needs to know of the dataset, so that records stand alone.
        ("split", _TEXT),
        ("classes", pa.int32()),
        ("total", pa.int32()),  # images in the full split: the N of "n of N"
        ("group_sizes", _TEXT),  # JSON: {"test": {group: images}, "train": {...}} in the full dataset
    ],
    metadata={"ttlkit_format": str(FORMAT_VERSION)},
)


def with_size(order: str, size: int) -> str:
    """The `order` or `stream` column of rows that hold only for one number of images."""
    return f"{order}, {size} images"


def size_in(order: str) -> int:
    """The number that `with_size` wrote, or 0."""
    return int(found[1]) if (found := re.search(r", (\d+) images$", order)) else 0


def tidy(rows: pd.DataFrame) -> pd.DataFrame:
    """Forget the categories of rows that were filtered out."""
    trimmed = {}
    for name, kind in rows.dtypes.items():
        if isinstance(kind, pd.CategoricalDtype):
            codes = rows[name].array.codes
            if not np.bincount(codes[codes >= 0], minlength=len(kind.categories)).all():
                trimmed[name] = rows[name].cat.remove_unused_categories()
    return rows.assign(**trimmed).reset_index(drop=True)


def warn_of_undetected(images: Iterable[str], details: Iterable[str]) -> None:
    """Where a detector finds nothing the whole image is used, so the answer is plain CLIP's."""
    if count := len({image for image, text in zip(images, details, strict=True) if '"found":false' in text}):
        warnings.warn(
            f"Nothing was detected in {count} of the images, so they were used whole.", stacklevel=3
        )
