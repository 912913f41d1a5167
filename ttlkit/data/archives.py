"""Unpacks archives without trusting them, and moves the result into place without replacing anything."""

import shutil
import tarfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from ttlkit.support.errors import InputError


class BadFile(InputError):
    """A file is not what the manifest says it is. The message is the cause alone."""


def unpack(archive: Path, folder: Path) -> None:
    folder.mkdir()
    try:
        (_unzip if archive.suffix == ".zip" else _untar)(archive, folder)
    except tarfile.FilterError as error:
        raise BadFile(f"it is unsafe to unpack: {error}") from error
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise BadFile("it is cut short, damaged or not an archive") from error


def _unzip(archive: Path, folder: Path) -> None:
    with zipfile.ZipFile(archive) as contents:
        for name in contents.namelist():  # zipfile would quietly rewrite these; it never makes links
            if name.startswith("/") or ".." in PurePosixPath(name).parts:
                raise BadFile(f"it is unsafe to unpack: {name!r} would land outside its folder")
        size = sum(member.file_size for member in contents.infolist())
        if size > shutil.disk_usage(folder).free:
            raise InputError(f"{archive.name} unpacks to {size / 1e9:.1f} GB, more than is free in {folder}.")
        contents.extractall(
            folder, [name for name in contents.namelist() if not name.startswith("__MACOSX/")]
        )


def _untar(archive: Path, folder: Path) -> None:
    if not hasattr(tarfile, "data_filter"):
        raise InputError(f"This Python cannot unpack {archive.name} safely: use Python 3.11.4 or later.")

    def plain_files(member: tarfile.TarInfo, destination: str) -> tarfile.TarInfo | None:
        checked = tarfile.data_filter(member, destination)
        # A link that stays inside the archive could point outside once its folder is moved.
        return checked if member.isfile() or member.isdir() else None

    with tarfile.open(archive) as contents:
        contents.extractall(folder, filter=plain_files)


def merge(source: Path, target: Path) -> None:
    """Move into `target` what it lacks. Each file arrives whole, and existing ones stay as they are."""
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            source.rename(target)
        except OSError:  # the dataset's folder may be a link to another disk
            staged = target.with_name(f".{target.name}.partial")
            shutil.rmtree(staged, ignore_errors=True)
            shutil.move(source, staged)
            staged.rename(target)
    elif source.is_dir() and target.is_dir():
        for child in sorted(source.iterdir()):
            merge(child, target / child.name)
