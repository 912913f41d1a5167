"""Finds a benchmark's files below a data root, in any of the layouts that its manifest names."""

import os
from dataclasses import dataclass
from pathlib import Path

from ttlkit.data.manifests import Manifest
from ttlkit.support.errors import InputError


class MissingList(InputError):
    """The images may be there, but the file that labels them is not."""


@dataclass(frozen=True)
class Layout:
    """One place where one split of a benchmark may be kept."""

    manifest: Manifest
    root: Path
    images: Path
    split: str  # our name for it

    @property
    def split_key(self) -> str:
        return self.manifest.splits[self.split]

    @property
    def home(self) -> Path:
        """The dataset's folder in our own layout, where `download` puts lists."""
        return self.root / Path(self.manifest.images[0]).parts[0]

    def find(self, name: str) -> Path | None:
        above = [folder for folder in (self.images, *self.images.parents) if folder.is_relative_to(self.root)]
        # TPT and TTL keep CoOp's lists with their code, in data/data_splits.
        elsewhere = [
            self.home,
            self.root / "data_splits",
            self.root / "data/data_splits",
            Path("data/data_splits"),
        ]
        return next((path for folder in above + elsewhere for path in sorted(folder.glob(name))), None)

    def list_file(self, index: int = 0) -> Path:
        name = self.manifest.lists[index].format(split=self.split_key)
        if path := self.find(name):
            return path
        raise MissingList(
            f"{name}, which labels the images, is not in {self.home}. {how_to_get(self.manifest)}"
        )


def layouts(manifest: Manifest, root: Path, split: str) -> list[Layout]:
    """The layouts whose image folder exists."""
    folders = [Path(folder.format(split=manifest.splits[split])) for folder in manifest.images]
    places = [(root, folder) for folder in folders]
    # People also point --data at the dataset itself.
    places += [(root.parent, folder) for folder in folders if folder.parts[0] == root.name]
    return [Layout(manifest, top, top / folder, split) for top, folder in places if (top / folder).is_dir()]


def entries(folder: Path) -> list[str]:
    """Sorted names in a folder, without hidden ones such as macOS's `._` files; none if it does not exist."""
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise InputError(f"Cannot list {folder}: {error.strerror}. Check its permissions.") from error


def how_to_get(manifest: Manifest) -> str:
    return manifest.manual or f"Run `ttlkit data download {manifest.benchmark.name}`."
