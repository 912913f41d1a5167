"""Tells whether a photo or another file has changed since a record was made from it."""

import contextlib
import json
from pathlib import Path
from typing import TYPE_CHECKING

from ttlkit.support.digests import digest, file_digest
from ttlkit.support.files import replacing

if TYPE_CHECKING:
    from ttlkit.inputs.items import Item


class FileDigests:
    """Digests of files' contents, remembered in the folder of a run's records.

    Like git, it reads a file again only if the file's size or times have changed.
    """

    def __init__(self, folder: Path | None) -> None:
        self._file = folder and folder / ".digests.json"
        self._known: dict[str, list] = {}
        self._changed = False
        if self._file:
            with contextlib.suppress(FileNotFoundError, ValueError):  # a cut file is computed again
                self._known = json.loads(self._file.read_bytes())

    def of_file(self, path: Path) -> str:
        try:
            status = path.stat()
            stamp = [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
            known = self._known.get(str(path))
            if not known or known[:-1] != stamp:
                known = self._known[str(path)] = [*stamp, file_digest(path)]
                self._changed = True
            return known[-1]
        except OSError:
            return "unreadable"

    def of_item(self, item: "Item") -> str:
        """A digest of the photo, its label and its group. Correcting any of them outdates the old record."""
        if not self._file:  # nothing is stored, so there is nothing to compare with later
            return ""
        # A photo that was given in memory has the digest of its pixels in its id.
        content = self.of_file(item.photo) if isinstance(item.photo, Path) else ""
        return digest(f"{content} {item.label} {item.attribute} {item.group}".encode())

    def save(self) -> None:
        if self._file and self._changed:
            self._changed = False
            with replacing(self._file) as file:
                file.write(json.dumps(dict(self._known)).encode())
