"""Each image's features for the whole-set methods, kept on disk so that no image is encoded twice."""

import uuid
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ttlkit.support.errors import InputError
from ttlkit.support.files import replacing

_BYTES_A_FILE = 4 << 20  # keeps each save quick


class Features:
    """Arrays of one shape, each under a name and with the precision in which it was computed.

    As with records, each writer replaces a small file of its own, so any number may share the folder.
    Only the names stay in memory, unless there is no folder.
    """

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._parts: list[Path | np.ndarray] = []  # each holds [images, ...]
        self._index: dict[str, tuple[int, int, str]] = {}  # name -> part, row, precision
        self._open: list[tuple[str, np.ndarray, str]] = []  # the rows of the part that is being written
        self._file, self._unsaved = _new_name(), False
        for path in sorted(folder.glob("*.npz")) if folder else ():
            try:
                with path.open("rb") as file, np.load(file) as saved:
                    names, precisions, _ = (saved[key] for key in ("names", "precisions", "values"))
            except (zipfile.BadZipFile, EOFError, ValueError, KeyError):
                path.unlink(missing_ok=True)  # it was cut short, so its images are encoded again
                continue
            for row, (name, precision) in enumerate(zip(names.tolist(), precisions.tolist(), strict=True)):
                self._index[name] = len(self._parts), row, precision
            self._parts.append(path)

    def __contains__(self, name: str) -> bool:
        return name in self._index

    def precision(self, name: str) -> str:
        return self._index[name][2]

    def add(self, name: str, values: np.ndarray, precision: str) -> None:
        if self._open and values.shape != self._open[0][1].shape:
            shapes = f"{list(self._open[0][1].shape)} and {list(values.shape)}"
            raise InputError(f"Features must have one shape for all images, but two have {shapes}.")
        self._index[name] = len(self._parts), len(self._open), precision
        self._open.append((name, values, precision))
        self._unsaved = True
        if len(self._open) * values.nbytes >= _BYTES_A_FILE:
            self._close_part()

    def save(self) -> None:
        if self._folder and self._unsaved:
            names, values, precisions = zip(*self._open)
            self._folder.mkdir(parents=True, exist_ok=True)
            with replacing(self._folder / self._file) as file:
                np.savez(file, names=names, values=np.stack(values), precisions=precisions)
            self._unsaved = False

    def stack(self, names: Sequence[str]) -> np.ndarray:
        """A new array [names, ...]. It is filled part by part, so that no second copy is ever held."""
        self._close_part()
        wanted = defaultdict(list)
        for place, name in enumerate(names):
            part, row, _ = self._index[name]
            wanted[part].append((place, row))
        result = np.empty(0, np.float32)
        for part, pairs in wanted.items():
            values = _values(self._parts[part])
            if not len(result):
                result = np.empty((len(names), *values.shape[1:]), values.dtype)
            places, rows = np.array(pairs).T
            result[places] = values[rows]
        return result

    def _close_part(self) -> None:
        if self._open:
            self.save()
            self._parts.append(
                self._folder / self._file if self._folder else np.stack([row[1] for row in self._open])
            )
            self._open, self._file = [], _new_name()


def _new_name() -> str:
    return f"{uuid.uuid4().hex[:12]}.npz"


def _values(part: Path | np.ndarray) -> np.ndarray:
    if not isinstance(part, Path):
        return part
    with np.load(part) as saved:
        return saved["values"]
