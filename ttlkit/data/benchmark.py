"""What the data layer hands to the rest of the package."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

TEMPLATE = "a photo of a {}."


@dataclass(frozen=True, slots=True)
class Example:
    id: str  # posix path below the image folder, the same in every supported layout
    path: Path
    label: int  # an index into `Benchmark.classes`, as names may repeat
    group: str = ""  # such as "landbird on water"
    attribute: int = -1  # the spurious attribute


@dataclass(frozen=True)
class Benchmark:
    """Everything about a benchmark that does not depend on which of its images are on disk."""

    name: str
    classes: tuple[str, ...]
    template: str
    prompts: tuple[str, ...]  # one per class
    total: int  # images in the full test split
    group_sizes: Mapping[str, Mapping[str, int]] = field(default_factory=dict)  # split -> group -> images
    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # method -> setting -> value
    source: str = ""  # tells apart users' own benchmarks that share a name
    phrases: tuple[str, ...] = ()  # what the template is filled with, where that is not the class's name


@dataclass(frozen=True)
class Dataset:
    """The images of one split that are on disk."""

    benchmark: Benchmark
    examples: tuple[Example, ...] = field(repr=False)
    total: int  # images in the full split
    root: Path  # the image folder
    development_ids: frozenset[str] = field(default=frozenset(), repr=False)  # test images open to tuning


def readable(classes: Iterable[str]) -> tuple[str, ...]:
    return tuple(name.replace("_", " ") for name in classes)
