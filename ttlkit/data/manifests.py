"""Reads `data_manifests/`: one YAML file per benchmark."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache
from typing import Any

import yaml

from ttlkit.data.benchmark import TEMPLATE, Benchmark, readable
from ttlkit.support.errors import InputError
from ttlkit.support.locations import bundled


@dataclass(frozen=True)
class Download:
    """One file of a dataset, as its authors publish it."""

    file: str
    gives: str  # "images" or "list": what is missing if this file is needed
    into: str  # folder below the data root
    url: str = ""  # empty if a person has to fetch it
    mirror: str = ""  # tried if `url` fails
    checksum: str = ""  # "md5:..." or "sha256:..."
    unpack: bool = True
    inner: str = ""  # an archive inside the archive, which holds the images
    keep: str = ""  # the archive's folder whose contents go `into`; by default the whole archive


@dataclass(frozen=True)
class Manifest:
    benchmark: Benchmark
    title: str
    splits: Mapping[str, str]  # our name -> the dataset's, which fills "{split}" in `images` and `lists`
    sizes: Mapping[str, int]  # images per split, where known
    homepage: str
    terms: str
    credit: str
    reader: str = ""  # a key of `readers.READERS`
    images: list[str] = field(default_factory=list)  # below the data root: CoOp's folder, then others'
    shrunk_from: str = ""  # in place of those two: the benchmark whose first images are made small
    scenes: list[str] = field(default_factory=list)  # its classes that become backgrounds, and no answers
    lists: list[str] = field(default_factory=list)  # files that name and label the images
    fingerprint: str = ""  # of the published test split: see `verifying.fingerprint`
    keys: list[str] = field(default_factory=list)  # per label, what the dataset's files call the class
    groups: list[list[str]] = field(default_factory=list)  # [label][attribute]
    development: str = ""  # a split to tune on in place of the test split's last quarter
    downloads: list[Download] = field(default_factory=list)
    manual: str = ""  # what a person has to do, if `download` cannot do it all

    @property
    def has_full_list(self) -> bool:
        """Whether a file names every image, present or not. ImageNet's devkit only labels those present."""
        return bool(self.lists) and self.reader != "imagenet"


def names() -> list[str]:
    """The benchmarks that have a manifest."""
    return sorted(path.stem for path in bundled("data_manifests").glob("*.yaml"))


@cache
def read_manifest(name: str) -> Manifest:
    if name not in names():
        close = get_close_matches(name.lower(), names(), n=1)
        advice = f"did you mean {close[0]!r}?" if close else "`ttlkit data list` shows the names."
        raise InputError(f"There is no benchmark called {name!r}: {advice}")
    entries = _read(name)
    classes = entries.pop("classes")
    if isinstance(classes, str):  # a shared file of wnid: name, of which `keys` may pick a subset
        shared = _read(classes)
        answers = [key for key in shared if key not in entries.get("scenes", ())]
        classes = [shared[key] for key in entries.setdefault("keys", answers)]
    entries.setdefault("keys", classes)
    classes = readable(classes)
    template = entries.pop("template", TEMPLATE)
    benchmark = Benchmark(
        name=name,
        classes=classes,
        template=template,
        prompts=tuple(entries.pop("prompts", None) or map(template.format, classes)),
        total=entries["sizes"]["test"],
        group_sizes=entries.pop("group_sizes", {}),
        settings=entries.pop("settings", {}),
    )
    downloads = [Download(**entry) for entry in entries.pop("downloads", [])]
    return Manifest(benchmark=benchmark, downloads=downloads, **entries)


def _read(stem: str) -> dict[str, Any]:
    text = (bundled("data_manifests") / f"{stem}.yaml").read_text(encoding="utf-8")
    return dict(yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
