"""The book's own records. They are only ever read, and never enter a reader's run."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from ttlkit.records.format import tidy
from ttlkit.records.store import PATTERN, newest_rows, read_file, with_keys
from ttlkit.support.locations import bundled

_read_once = cache(read_file)  # a chapter asks for the same few files many times


def published(keys: Sequence[str] | None = None, limit: int | None = None) -> pd.DataFrame:
    """All the records behind the book, or those with the given keys among the first `limit` images.

    With `keys`, only the files that hold them are read.
    """
    if keys is None:
        rows = newest_rows([_read_once(path) for path in _files()]).to_pandas()
    else:
        keys = list(dict.fromkeys(keys))
        paths = [path for path in _files() if not _orders_in(path).keys().isdisjoint(keys)]
        rows = newest_rows([with_keys(_read_once(path), keys) for path in paths]).to_pandas()
        rank = pd.Index(keys).get_indexer(rows.key.cat.categories)[rows.key.cat.codes]
        rows = rows.assign(rank=rank).sort_values(["rank", "position"]).drop(columns="rank")
    return tidy(rows if limit is None else rows[rows.position < limit])


def published_orders() -> dict[str, str]:
    """Every published key, with its `order` column."""
    return {key: order for path in _files() for key, order in _orders_in(path).items()}


def _files() -> list[Path]:
    return sorted((bundled("results") / "records").glob(f"**/{PATTERN}"))


@cache
def _orders_in(path: Path) -> dict[str, str]:
    with pq.ParquetFile(path) as file:
        columns = file.read(["key", "order"]).unify_dictionaries()
    pairs = columns.group_by(["key", "order"]).aggregate([])
    return dict(zip(pairs["key"].to_pylist(), pairs["order"].to_pylist(), strict=True))
