"""The book's own records. They are only ever read, and never enter a reader's run."""

from collections.abc import Sequence
from functools import cache

import pandas as pd

from ttlkit.records.format import tidy
from ttlkit.records.store import read_records
from ttlkit.support.locations import bundled


def published(keys: Sequence[str] | None = None, limit: int | None = None) -> pd.DataFrame:
    """All the records behind the book, or those with the given keys among the first `limit` images."""
    rows = _all()
    if keys is not None:
        rows = rows[rows.key.isin(keys)]
        rank = pd.Index(list(dict.fromkeys(keys))).get_indexer(rows.key.astype(str))
        rows = rows.assign(rank=rank).sort_values(["rank", "position"]).drop(columns="rank")
    return tidy(rows if limit is None else rows[rows.position < limit])


@cache
def _all() -> pd.DataFrame:
    return read_records(bundled("results") / "records")
