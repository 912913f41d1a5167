"""The CSV file of `predict`, which its owner may sort, trim and annotate between runs and during them.

A log in the folder of records notes every row that was written. Comparing the file with that log shows
what its owner has done, and each save keeps all of it: their order, their deletions and their edits.
"""

import csv
import io
import json
import os
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from filelock import FileLock

from ttlkit.classifier.answers import FIELDS, Answers, Record, records_in
from ttlkit.inputs.file_digests import FileDigests
from ttlkit.inputs.items import Item
from ttlkit.records.format import Row
from ttlkit.records.store import SAVE_EVERY, Store, with_keys
from ttlkit.support.digests import digest
from ttlkit.support.errors import InputError
from ttlkit.support.files import replacing
from ttlkit.support.spreadsheet import ENCODING, as_text

Cells = list[str]

_OTHER_RUN = "they come from other classes, another method or other settings"
_WORK_PER_SAVE = 20  # a long file is saved less often, so that saving takes a twentieth of the time at most


class Written(NamedTuple):
    """What the log holds for one row."""

    place: str  # the photo's absolute path; empty for a photo that was given in memory
    content: str  # a digest of the photo
    cells: Cells

    @property
    def has_label(self) -> bool:
        return bool(self.cells[1])


def records_folder(out: Path) -> Path:
    """Where the records behind a CSV file go. Refuses a destination that cannot work, before any work."""
    folder = out.with_name(f"{out.name}.records") if out.name else out
    if out.suffix.lower() != ".csv" or out.is_dir():
        raise InputError(f"{out} cannot hold the results; name a file that ends in .csv.")
    if not out.parent.is_dir() or not os.access(out if out.exists() else out.parent, os.W_OK):
        raise InputError(f"Cannot write {out}: its folder does not exist, or it is read-only.")
    if out.exists() and out.stat().st_size and not folder.is_dir():
        raise _occupied(out, "it was not written by `predict`, or its folder of records is gone")
    return folder


class AnswerFile:
    """Brings one call's answers into a CSV file. Call `admit` first."""

    def __init__(self, path: Path, answers: Answers, store: Store) -> None:
        self._path, self._answers, self._store = path, answers, store
        self._log = records_folder(path) / ".rows.json"
        self._lock = FileLock(self._log.with_suffix(".lock"))  # other runs may be given the same file
        self._items: dict[str, Item] = {}
        self._records: list[Record] = []
        self._next_save = time.monotonic() + SAVE_EVERY

    def admit(self, items: Sequence[Item]) -> list[Item]:
        """The items under the names that their rows have. Refuses photos that would take others' rows."""
        with self._lock:
            _, log = self._read()
        names = {written.place: name for name, written in log.items() if written.place}
        # A photo may have been reached by another path before, as from another working folder.
        items = [replace(item, id=names.get(_place(item), item.id)) for item in items]
        finished = [(item, log[item.id]) for item in items if item.id in log and log[item.id].has_label]
        digests = FileDigests(self._log.parent)
        changed = [(item, old) for item, old in finished if digests.of_item(item) != old.content]
        # A few photos that changed where they lie were retouched. If most did, it is another memory card.
        most = 2 * len(changed) > len(finished)
        if others := [item.id for item, old in changed if most or _place(item) != old.place]:
            more = f", as are {len(others) - 1:,} more" if others[1:] else ""
            raise _occupied(self._path, f"its row for {others[0]} is about another photo of that name{more}")
        self._items = {item.id: item for item in items}
        return items

    def add(self, rows: list[Row]) -> None:
        """Take new records, and save them if it is time."""
        self._records += [Record._make(row[field] for field in FIELDS) for row in rows]
        if (start := time.monotonic()) >= self._next_save:
            # On Windows, Excel locks a file that it shows. The rows then wait until it is closed.
            with suppress(PermissionError):
                self._save(self._records)
                self._records = []
            end = time.monotonic()
            self._next_save = end + max(SAVE_EVERY, _WORK_PER_SAVE * (end - start))

    def save(self, records: list[Record]) -> None:
        """Save these records now."""
        try:
            self._save(records)
        except PermissionError as error:
            raise InputError(
                f"Cannot write {self._path}; close it in other programs, and run the same command again."
            ) from error

    def _save(self, records: list[Record]) -> None:
        contents, new = {record.image: _content(record) for record in records}, {}
        for image, line in self._answers.lines(records).items():
            new[image] = Written(
                _place(self._items[image]), contents[image], list(map(_cell, [image, *line]))
            )
        with self._lock:
            rows, log = self._read()
            merged = self._merge(rows or [self._answers.columns], log, new)
            # The file comes first: a row that only the log had would pass for one that was deleted.
            if merged != rows:
                with replacing(self._path) as file:
                    file.write(_encode(merged))
            with replacing(self._log) as file:
                file.write(json.dumps({"keys": self._answers.keys, "rows": log}).encode())

    def _merge(self, rows: list[Cells], log: dict[str, Written], new: dict[str, Written]) -> list[Cells]:
        """The file's rows with the new answers in them. Updates the log to match."""
        header, *body = rows
        names = {written.cells[0]: name for name, written in log.items()}
        # A photo that can no longer be read keeps the answer that it had.
        new = {
            name: w for name, w in new.items() if w.has_label or name not in log or not log[name].has_label
        }
        merged = []
        for row in body:
            name = names.get(row[0]) if row else None
            if name is None or not _is_unedited(row, log[name].cells):
                merged.append(row)
            elif name in new and new[name].cells != log[name].cells:
                merged.append(new[name].cells + row[len(new[name].cells) :])
            elif log[name].has_label or name in self._items or any(row[len(log[name].cells) :]):
                merged.append(row)
        present = {row[0] for row in merged if row}
        for name in [name for name, old in log.items() if not old.has_label and name not in self._items]:
            if log[name].cells[0] not in present:
                del log[name]  # the row only said that a file, now gone, could not be read
        added = [w.cells for name, w in new.items() if name not in log and w.cells[0] not in present]
        log.update(new)
        return [header, *self._in_order(merged, added)]

    def _in_order(self, rows: list[Cells], added: list[Cells]) -> list[Cells]:
        """New rows go to their place among the photos, or to the end if the file has an order of its own."""
        places = {as_text(name): place for place, name in enumerate(self._items)}
        order = [places.get(row[0], -1) if row else -1 for row in rows]
        if -1 in order or order != sorted(order):
            return rows + added
        return sorted(rows + added, key=lambda row: places[row[0]])

    def _read(self) -> tuple[list[Cells], dict[str, Written]]:
        """The file's rows, header included, and their log. Without a file, both start afresh."""
        if not self._path.exists() or not self._path.stat().st_size:
            return [], {}
        saved = None
        with suppress(FileNotFoundError, ValueError):
            saved = json.loads(self._log.read_bytes())
        if saved and saved["keys"] != list(self._answers.keys):
            raise _occupied(self._path, _OTHER_RUN)
        try:
            text = self._path.read_bytes().decode(ENCODING)
            rows = list(csv.reader(io.StringIO(text, newline="")))
        except (UnicodeDecodeError, csv.Error) as error:
            raise _occupied(self._path, "it is no longer saved as CSV in UTF-8") from error
        if not rows or rows[0][: len(self._answers.columns)] != self._answers.columns:
            raise _occupied(self._path, "its columns, or the commas between them, were changed")
        if not saved:
            return rows, self._rebuilt_log(rows[1:])
        return rows, {name: Written(*written) for name, written in saved["rows"].items()}

    def _rebuilt_log(self, rows: list[Cells]) -> dict[str, Written]:
        """Without a log, a file is taken on only if the records give each of its rows that row's label."""
        stored = records_in(with_keys(self._store.table(), self._answers.keys[:1]))
        labels, log = [*map(as_text, self._answers.names), ""], {}  # a failed photo has the prediction -1
        known = {(as_text(record.image), labels[record.prediction]): record for record in stored}
        for row in filter(any, rows):
            if not (record := known.get(tuple(row[:2]))):  # type: ignore[arg-type]
                raise _occupied(self._path, f"{_OTHER_RUN}, or were edited and have no log")
            log[record.image] = Written("", _content(record), row[: len(self._answers.columns)])
        return log


def _content(record: Record) -> str:
    """The digest of the photo, with which the record's inputs start."""
    return record.inputs[: len(digest())]


def _place(item: Item) -> str:
    return (
        os.path.abspath(item.photo)
        if isinstance(item.photo, Path) and not item.id.startswith("<image ")
        else ""
    )


def _is_unedited(row: Cells, written: Cells) -> bool:
    """Whether the row still says what was written. A spreadsheet saves 0.9100 as 0.91, which is no edit."""
    ours = row[: len(written)]
    return ours == written or list(map(_value, ours)) == list(map(_value, written))


def _value(cell: str) -> str | float:
    try:
        return float(cell)
    except ValueError:
        return cell


def _cell(value: Any) -> str:
    return as_text(value) if isinstance(value, str) else "" if pd.isna(value) else f"{value:.4f}"


def _encode(rows: Iterable[Cells]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode(ENCODING)


def _occupied(path: Path, reason: str) -> InputError:
    return InputError(f"{path} already holds other results: {reason}. Choose another name, or delete it.")
