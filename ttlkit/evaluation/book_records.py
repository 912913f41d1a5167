"""The scales `published` and `quick`: finding an experiment among the book's records."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from ttlkit.evaluation.jobs import Job, Setup, make_jobs
from ttlkit.inputs.items import Item
from ttlkit.methods.base import Method
from ttlkit.records.format import size_in
from ttlkit.records.published import published, published_orders

QUICK_IMAGES = 24


def published_keys(methods: Sequence[Method], setup: Setup, limit: int | None) -> list[str]:
    """The methods' published keys. Of keys for several numbers of images, the largest within `limit` wins."""
    book = published_orders()
    sizes = {size for size in map(size_in, set(book.values())) if 0 < size <= (limit or size)}
    keys = []
    for job in make_jobs(methods, replace(setup, size=1)):
        sized = (Job(job.method, replace(setup, size=size)).key for size in sorted(sizes, reverse=True))
        keys += [key for key in (sized if job.size else [job.key]) if key in book][:1]
    return keys


def quick_items(methods: Sequence[Method], setup: Setup, present: Sequence[Item]) -> Sequence[Item]:
    """The first few images that the book has too, or simply the first few."""
    ids = set(published(published_keys(methods, setup, None)).image)
    return ([item for item in present if item.id in ids] or present)[:QUICK_IMAGES]


def print_agreement(dataset: str, rows: pd.DataFrame) -> None:
    pairs = rows.merge(published(rows.key.unique().tolist()), on=["key", "image"])
    same = (pairs.prediction_x == pairs.prediction_y).sum()
    print(f"{dataset}: {same} of the {len(pairs)} predictions also in the book agree with it")
