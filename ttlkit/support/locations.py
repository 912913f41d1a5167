"""Where the project's own data and the user's cache live."""

import os
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).resolve().parents[1]


def bundled(name: str) -> Path:
    """`data_manifests` or `results`: inside the package in a wheel, beside it in a checkout."""
    return _PACKAGE / name if (_PACKAGE / name).is_dir() else _PACKAGE.parent / name


def cache_folder() -> Path:
    return platformdirs.user_cache_path("ttlkit")


def user_path(path: str | os.PathLike[str]) -> Path:
    """The path with `~` as the home folder, unless a file really has that name, as `~copy.jpg` may."""
    return Path(path if os.path.lexists(path) else os.path.expanduser(path))
