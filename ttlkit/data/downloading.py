"""Fetches what a benchmark lacks. A file is checked and unpacked aside, and only then moved into place."""

import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import pooch
import requests

from ttlkit.data.archives import BadFile, merge, unpack
from ttlkit.data.inventory import Inventory, NoImages, take_inventory
from ttlkit.data.layout import Layout, MissingList, layouts
from ttlkit.data.manifests import Download, Manifest
from ttlkit.support.errors import InputError

UNFINISHED = "unfinished-downloads"  # below the data root; safe to delete when no download is running


def download(manifest: Manifest, root: Path, say: Callable[[str], None] = print) -> Inventory:
    """Complete a benchmark's test split below `root`, as far as its files are public or lie in `root`."""
    try:
        for item in manifest.downloads:  # lists come first: they are small, and may be all that is missing
            if _is_complete(manifest, root):
                break
            if item.gives == "images" or not _has_list(manifest, root, item):
                _install(item, root, say)
    except OSError as error:
        raise InputError(
            f"Cannot write to {root}: {error.strerror or error}. Free some space, or choose another "
            "folder with --data."
        ) from error
    finally:
        with suppress(OSError):  # it stays if it is not empty
            (root / UNFINISHED).rmdir()
    return take_inventory(manifest, root, "test")


def _is_complete(manifest: Manifest, root: Path) -> bool:
    try:
        found = take_inventory(manifest, root, "test")
    except (NoImages, MissingList):
        return False
    return len(found.present) >= found.total


def _has_list(manifest: Manifest, root: Path, item: Download) -> bool:
    # A list that was saved in the data root itself is still to be checked and put in its place.
    places = [*layouts(manifest, root, "test"), Layout(manifest, root, root / item.into, "test")]
    return any(layout.find(item.file) not in (None, root / item.file) for layout in places)


def _install(item: Download, root: Path, say: Callable[[str], None]) -> None:
    by_hand = root / item.file
    if not item.url and not by_hand.is_file():
        return
    (root / UNFINISHED).mkdir(parents=True, exist_ok=True)
    # Kept until it is in place, so that a full disk while unpacking does not cost the transfer.
    fetched = root / UNFINISHED / item.file
    with TemporaryDirectory(dir=root / UNFINISHED) as name:
        work = Path(name)
        file = by_hand if by_hand.is_file() else fetched
        try:
            if file.is_file():
                say(f"Checking {file}")
                _check(file, item)
            else:
                _fetch(item, work / item.file, by_hand, say)
                (work / item.file).replace(fetched)
            if item.unpack:
                say(f"Unpacking {item.file}")
                merge(_contents(file, item, work), root / item.into)
            else:
                merge(Path(shutil.copy(file, work)), root / item.into / item.file)
        except BadFile as error:
            fetched.unlink(missing_ok=True)
            advice = f"Replace {by_hand}." if file == by_hand else _try_again(item, by_hand)
            raise InputError(f"Cannot use {item.file}: {error}. {advice}") from error
    fetched.unlink(missing_ok=True)


def _fetch(item: Download, file: Path, by_hand: Path, say: Callable[[str], None]) -> None:
    causes = []
    for url in filter(None, (item.url, item.mirror)):
        host = urlsplit(url).netloc
        say(f"Downloading {item.file} from {host}")
        try:
            pooch.HTTPDownloader(progressbar=True, chunk_size=2**16)(url, str(file), None)
            _check(file, item)
            return
        except requests.HTTPError as error:
            causes.append(f"{host} answered {str(error).partition(' for url')[0]}")
        except requests.exceptions.ChunkedEncodingError:
            causes.append(f"the transfer from {host} was cut short")
        except requests.RequestException as error:
            causes.append(f"the connection to {host} failed ({type(error).__name__})")
        except BadFile as error:
            causes.append(f"from {host}, {error}")
    raise InputError(f"Cannot download {item.file}: {'; '.join(causes)}. {_try_again(item, by_hand)}")


def _try_again(item: Download, by_hand: Path) -> str:
    return f"Try again, or save {item.url} as {by_hand} with a browser and run this command again."


def _check(file: Path, item: Download) -> None:
    with file.open("rb") as contents:
        start = contents.read(512).lstrip(b"\xef\xbb\xbf \t\r\n")
    if start.startswith(b"<"):
        raise BadFile("it is a web page, such as a sign-in or quota notice, and not the file")
    if item.checksum:
        algorithm, expected = item.checksum.split(":")
        if (actual := pooch.file_hash(str(file), alg=algorithm)) != expected:
            raise BadFile(f"its {algorithm} checksum is {actual}, not {expected}")
    if file.suffix == ".json":
        try:
            json.loads(file.read_bytes())
        except ValueError as error:
            raise BadFile("it is cut short or is not JSON") from error


def _contents(archive: Path, item: Download, work: Path) -> Path:
    folder = work / "outer"
    unpack(archive, folder)
    if item.inner:
        unpack(_shallowest(folder, item.inner), work / "inner")
        folder = work / "inner"
    return _shallowest(folder, item.keep) if item.keep else folder


def _shallowest(folder: Path, name: str) -> Path:
    matches = sorted(folder.rglob(name), key=lambda path: len(path.parts))
    if not matches:
        raise BadFile(f"it does not contain {name}")
    return matches[0]
