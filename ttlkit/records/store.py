"""A folder of records that any number of processes may write to, and be killed while they do.

Nothing is locked, because locks do not work on every network drive. Each writer owns one small Parquet
file, which it replaces in one step. Merging first renames the files that it takes, so a writer that is
still running just creates its own again: the worst a race can do is store a row twice.
"""

import contextlib
import os
import time
import uuid
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ttlkit.records.format import FORMAT_VERSION, SCHEMA, Row
from ttlkit.support.errors import InputError
from ttlkit.support.files import replacing
from ttlkit.support.locations import user_path

SAVE_EVERY = 2.0  # seconds
_ROWS_A_FILE = 2000  # keeps each save quick
_MOST_FILES = 12
PATTERN = "records-*.parquet"
_NO_ROWS = SCHEMA.empty_table()


def read_records(folder: str | os.PathLike[str]) -> pd.DataFrame:
    """The records in a folder and its subfolders: the newest row for each key and image."""
    table = _read_all(user_path(folder), f"**/{PATTERN}")
    if not len(table):
        raise InputError(f"There are no records in {folder}; name the folder that `ttlkit run --out` wrote.")
    return table.to_pandas()


class Store:
    """Use as a context manager: leaving it saves and merges. With no folder, rows stay in memory."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self._waiting: list[Row] = []
        self._table, self._name, self._saved = _NO_ROWS, _new_name(), time.monotonic()
        self._changed = False
        self._last_read, self._stamps = self._table, list[tuple[Path, int, int]]()
        if folder:
            try:
                folder.mkdir(parents=True, exist_ok=True)
                probe = folder / f".{self._name}"
                probe.touch()
                probe.unlink()
            except OSError as error:
                raise InputError(
                    f"Cannot write to {folder} ({error.strerror}); choose another place."
                ) from error

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *_: object) -> None:
        self.save()
        if self.folder and self._changed:
            _merge(self.folder)

    def table(self) -> pa.Table:
        """The newest row for each key and image."""
        self.save()
        return self._read_folder(self.folder) if self.folder else self._table

    def read(self, columns: list[str] = SCHEMA.names) -> pd.DataFrame:
        return self.table().select(columns).to_pandas()

    def _read_folder(self, folder: Path) -> pa.Table:
        """The files are read again only if their names, sizes or times have changed."""
        with contextlib.suppress(FileNotFoundError):  # another process is merging them
            stamps = [(p, p.stat().st_size, p.stat().st_mtime_ns) for p in sorted(folder.glob(PATTERN))]
            if stamps != self._stamps:
                self._last_read, self._stamps = _read_all(folder, PATTERN), stamps
            return self._last_read
        return _read_all(folder, PATTERN)

    def add(self, rows: list[Row]) -> bool:
        """Take rows, and say whether all rows so far have just been saved."""
        self._waiting += rows
        if due := time.monotonic() - self._saved >= SAVE_EVERY:
            self.save()
        return due

    def save(self) -> None:
        self._saved = time.monotonic()
        if not self._waiting:
            return
        table = pa.concat_tables([self._table, pa.Table.from_pylist(self._waiting, SCHEMA)])
        if self.folder:
            table = _write(table, self.folder / self._name)
        self._table, self._waiting, self._changed = table, [], True
        if self.folder and len(table) >= _ROWS_A_FILE:
            self._table, self._name = _NO_ROWS, _new_name()
            if len(list(self.folder.glob(PATTERN))) > _MOST_FILES:
                _merge(self.folder)


def with_keys(table: pa.Table, keys: Sequence[str]) -> pa.Table:
    return table.filter(pc.is_in(table["key"], pa.array(keys, pa.string())))


def _new_name() -> str:
    return PATTERN.replace("*", uuid.uuid4().hex[:12])


def _write(table: pa.Table, path: Path) -> pa.Table:
    table = table.unify_dictionaries().combine_chunks()
    with replacing(path) as file:
        pq.write_table(table, file, compression="zstd")
    return table


def read_file(path: Path) -> pa.Table:
    content = path.read_bytes()
    try:
        table = pq.ParquetFile(pa.BufferReader(content)).read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is damaged; move it away, and its rows will be computed again.") from error
    version = (table.schema.metadata or {}).get(b"ttlkit_format", b"none").decode()
    if version != str(FORMAT_VERSION):
        raise InputError(
            f"{path} has record format {version}, not {FORMAT_VERSION}; upgrade ttlkit to read it."
        )
    return table


def _read_all(folder: Path, pattern: str) -> pa.Table:
    while True:  # until no merge has renamed the files under us
        paths = sorted(folder.glob(pattern))
        with contextlib.suppress(FileNotFoundError):
            tables = [read_file(path) for path in paths if path.exists()]
            if paths == sorted(folder.glob(pattern)):
                return newest_rows(tables)


def newest_rows(tables: list[pa.Table]) -> pa.Table:
    """The tables as one, with only the newest row for each key and image."""
    table = pa.concat_tables([_NO_ROWS, *tables]).unify_dictionaries()
    rows = table.select(["key", "image", "created"]).to_pandas().sort_values("created", kind="stable")
    older = rows.duplicated(["key", "image"], keep="last")
    return table.take(rows.index[~older].sort_values().to_numpy()) if older.any() else table


def _merge(folder: Path) -> None:
    paths = list(folder.glob(PATTERN))
    if len(paths) < 2:
        return
    taken = {}
    for path in paths:
        with contextlib.suppress(FileNotFoundError, PermissionError):  # another process has it
            claimed = path.rename(folder / _new_name())
            taken[claimed] = read_file(claimed)
    if taken:
        _write(newest_rows(list(taken.values())), folder / _new_name())
    for path in taken:
        with contextlib.suppress(FileNotFoundError, PermissionError):
            path.unlink()
