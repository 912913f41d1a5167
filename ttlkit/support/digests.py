"""Short digests, for seeds and for telling whether a record was made from the same things."""

import hashlib
import json
from pathlib import Path


def digest(*parts: object) -> str:
    """16 hexadecimal digits that depend on the values and order of `parts`: bytes or anything JSON holds."""
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode())
        hasher.update(b"\0")
    return hasher.hexdigest()[:16]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def seed_from(*parts: object) -> int:
    return int(digest(*parts), 16) >> 1
