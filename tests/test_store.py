import os
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from ttlkit.records.format import SCHEMA
from ttlkit.records.store import Store, read_records
from ttlkit.support.errors import InputError


def row(key, image, prediction=0):
    return {"key": key, "image": str(image), "prediction": prediction, "created": datetime.now(UTC)}


def test_writers_that_save_and_merge_at_once_lose_nothing(tmp_path, monkeypatch):
    for name, value in {"SAVE_EVERY": 0, "_ROWS_A_FILE": 3, "_MOST_FILES": 3}.items():
        monkeypatch.setattr(f"ttlkit.records.store.{name}", value)

    def write(key):
        for start in range(0, 30, 10):
            with Store(tmp_path) as store:
                for image in range(start, start + 10):
                    store.add([row(key, image)])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, "abcd"))
    assert read_records(tmp_path).groupby("key", observed=True).image.nunique().tolist() == [30] * 4


def test_a_merge_does_not_harm_a_writer_that_is_still_running(tmp_path):
    slow = Store(tmp_path)
    slow.add([row("slow", 0)])
    slow.save()
    with Store(tmp_path) as quick:
        quick.add([row("quick", 0)])
    slow.add([row("slow", 1), row("quick", 0, prediction=7)])
    slow.save()
    found = read_records(tmp_path)[["key", "image", "prediction"]].to_numpy().tolist()
    assert sorted(found) == [["quick", "0", 7], ["slow", "0", 0], ["slow", "1", 0]]


def test_damaged_and_newer_files_are_named_and_left_alone(tmp_path):
    path = tmp_path / "records-x.parquet"
    path.write_bytes(b"PAR1 and no more")
    with pytest.raises(InputError, match="records-x.parquet is damaged"):
        read_records(tmp_path)
    pq.write_table(SCHEMA.with_metadata({"ttlkit_format": "2"}).empty_table(), path)
    with pytest.raises(InputError, match="upgrade ttlkit"), Store(tmp_path) as store:
        store.read()
    assert list(tmp_path.iterdir()) == [path]


def test_records_stored_in_format_1_open_whole():
    records = read_records(Path(__file__).parent / "stored/format-1")
    assert list(records) == SCHEMA.names and not records.isna().any(axis=None)
    assert records.groupby("method", observed=True).size().to_dict() == {"clip": 2, "ttl": 2}


def test_a_save_waits_for_a_reader_as_windows_demands(tmp_path, monkeypatch):
    refusals, replace = [PermissionError(13, "Access is denied")] * 2, os.replace

    def busy(new, old):
        if refusals:
            raise refusals.pop()
        replace(new, old)

    store = Store(tmp_path)
    monkeypatch.setattr(os, "replace", busy)
    store.add([row("a", 0)])
    store.save()
    assert len(read_records(tmp_path)) == 1


def test_other_files_in_the_folder_stay(tmp_path):
    (tmp_path / ".gitkeep").touch()
    with Store(tmp_path):
        assert [path.name for path in tmp_path.iterdir()] == [".gitkeep"]
