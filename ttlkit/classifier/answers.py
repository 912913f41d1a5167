"""Records of a user's photos as a table of class names, and that table as a CSV file that can be resumed."""

import contextlib
import csv
import io
import json
import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ttlkit.records.store import SAVE_EVERY, Store
from ttlkit.support.errors import InputError
from ttlkit.support.files import replacing
from ttlkit.support.spreadsheet import ENCODING, as_text

FIELDS = ["key", "image", "inputs", "prediction", "confidence", "details", "error"]


@dataclass(frozen=True)
class Answers:
    names: Sequence[str]
    keys: Sequence[str]  # the method's, then CLIP's unless that is the method
    top_k: int

    @property
    def columns(self) -> list[str]:
        ranks = [f"{kind}_{rank}" for rank in range(2, self.top_k + 1) for kind in ("label", "confidence")]
        clip = ["clip_label", "clip_confidence"] * (len(self.keys) - 1)
        return ["image", "label", "confidence", *ranks, *clip, "error"]

    def table(self, records: pd.DataFrame) -> pd.DataFrame:
        """One row for each image that has all its records."""
        rows = {(row.key, row.image): row for row in records[FIELDS].itertuples(index=False)}
        images = [image for key, image in rows if key == self.keys[0] and (self.keys[-1], image) in rows]
        lines = [self._line([rows[key, image] for key in self.keys]) for image in images]
        table = pd.DataFrame(lines, columns=self.columns)
        return table.astype({column: "float32" for column in table if "confidence" in column})

    def _line(self, rows: list[Any]) -> list[Any]:
        own, *clip = rows
        details, nothing = json.loads(own.details) if self.top_k > 1 else {}, [-1] * (self.top_k - 1)
        runners_up = zip(details.get("runners_up", nothing), details.get("runners_up_confidence", nothing))
        line = [own.image]
        for index, p in [
            (own.prediction, own.confidence),
            *runners_up,
            *((c.prediction, c.confidence) for c in clip),
        ]:
            line += [self.names[index], p] if index >= 0 else [None, None]
        return [*line, own.error]


def records_folder(out: Path) -> Path:
    """Where the records behind a CSV file go. Refuses a destination that cannot work, before any work."""
    folder = out.with_name(f"{out.name}.records") if out.name else out
    if out.suffix.lower() != ".csv" or out.is_dir():
        raise InputError(f"{out} cannot hold the results; name a file that ends in .csv.")
    if not out.parent.is_dir() or not os.access(out if out.exists() else out.parent, os.W_OK):
        raise InputError(f"Cannot write {out}: its folder does not exist, or it is read-only.")
    if out.exists() and out.stat().st_size and not folder.is_dir():
        raise _occupied(out)
    return folder


class AnswerFile:
    """Every line is saved as records first. So a line that they do not give is somebody else's, and stays."""

    def __init__(self, path: Path, answers: Answers, store: Store, images: set[str]) -> None:
        self._path, self._answers, self._store = path.resolve(), answers, store
        self._header = _encode([answers.columns])
        self._waiting: list[dict[str, Any]] = []
        self._written = time.monotonic()
        earlier = answers.table(store.read(FIELDS))
        self._ours = set(self._header.splitlines())
        self._lines(earlier[earlier.image.isin(images) | (earlier.error != "")])

    def rewrite(self, records: pd.DataFrame) -> None:
        present = self._path.read_bytes() if self._path.exists() else b""
        *whole, cut = present.removeprefix("".encode(ENCODING)).decode("utf-8", "replace").splitlines() or [
            ""
        ]
        cut = cut.rstrip("\ufffd")  # a full disk can end the file inside a line, or a character
        if not self._ours.issuperset(whole) or not any(line.startswith(cut) for line in self._ours):
            raise _occupied(self._path)
        content = (self._header + self._lines(self._answers.table(records))).encode(ENCODING)
        if content != present:
            try:
                with replacing(self._path) as file:
                    file.write(content)
            except PermissionError as error:
                raise InputError(
                    f"Cannot write {self._path}; close it in other programs, and run the same command again."
                ) from error

    def append(self, rows: list[dict[str, Any]]) -> None:
        self._waiting += rows
        if time.monotonic() - self._written >= SAVE_EVERY:
            self._store.save()
            # On Windows, Excel locks a file that it shows. The lines then wait until it is closed.
            with contextlib.suppress(PermissionError), self._path.open("ab") as file:
                table = self._answers.table(pd.DataFrame(self._waiting, columns=FIELDS))
                file.write(self._lines(table).encode())
                self._waiting = []
            self._written = time.monotonic()

    def _lines(self, table: pd.DataFrame) -> str:
        text = _encode([_cell(value) for value in row] for row in table.itertuples(index=False))
        self._ours.update(text.splitlines())
        return text


def _cell(value: Any) -> str:
    return as_text(value) if isinstance(value, str) else "" if pd.isna(value) else f"{value:.4f}"


def _encode(rows: Iterable[list[str]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def _occupied(path: Path) -> InputError:
    return InputError(
        f"{path} already holds other results, or was edited; choose another name, or delete it."
    )
