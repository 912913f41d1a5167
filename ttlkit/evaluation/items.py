"""The images of a run, and how to tell that one has changed since it was recorded."""

import contextlib
import json
from dataclasses import dataclass
from pathlib import Path

from ttlkit.digests import digest, file_digest
from ttlkit.errors import ImageError
from ttlkit.files import replacing
from ttlkit.images import Photo, open_image


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    photo: Photo
    label: int = -1
    group: str = ""
    attribute: int = -1


class Contents:
    """Digests of files. Like git, it reads a file again only if its size or times have changed."""

    def __init__(self, folder: Path | None) -> None:
        self._file = folder and folder / ".digests.json"
        self._known: dict[str, list] = {}
        self._changed = False
        if self._file:
            with contextlib.suppress(FileNotFoundError, ValueError):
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

    def of_item(self, item: Item) -> str:
        """Covers the label and group too: correcting one makes the old row stale."""
        if not self._file:  # nothing is stored, so there is nothing to compare with later
            return ""
        if isinstance(item.photo, Path):
            content = self.of_file(item.photo)
        else:
            try:
                image = open_image(item.photo)
                content = digest(image.size, image.tobytes())
            except ImageError:
                content = "unreadable"
        return digest(f"{content} {item.label} {item.attribute} {item.group}".encode())

    def save(self) -> None:
        if self._file and self._changed:
            self._changed = False
            with replacing(self._file) as file:
                file.write(json.dumps(dict(self._known)).encode())
