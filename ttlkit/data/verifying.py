"""Says what is missing from, or wrong with, a copy of a benchmark's test split."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from os import cpu_count

from tqdm import tqdm

from ttlkit.data.benchmark import Example
from ttlkit.data.inventory import Inventory
from ttlkit.data.layout import how_to_get
from ttlkit.data.manifests import Manifest
from ttlkit.inputs.images import open_image
from ttlkit.support.errors import ImageError

_SHOWN = 20  # unreadable images named before the rest are counted


def problems(found: Inventory, manifest: Manifest | None, *, decode: bool = True) -> list[str]:
    """One line for each problem, and no lines if the copy is whole."""
    lines = [*(_wrong_list(found, manifest) if manifest else ()), *_missing(found, manifest)]
    return lines + _unreadable(found.present) if decode else lines


def fingerprint(examples: Sequence[Example]) -> str:
    """A digest of a split's ids and labels, which does not depend on their order or their file's format."""
    return sha256("".join(sorted(f"{e.id},{e.label}\n" for e in examples)).encode()).hexdigest()


def _wrong_list(found: Inventory, manifest: Manifest) -> Iterator[str]:
    listed, total = found.listed, found.benchmark.total
    # Without a list file, a partial copy lists only what it has.
    if len(listed) > total or (len(listed) < total and manifest.has_full_list):
        yield f"This copy lists {len(listed):,} test images, but the published split has {total:,}."
    elif manifest.fingerprint and fingerprint(listed) != manifest.fingerprint:
        yield f"{manifest.lists[0]} has other test images or labels than the published one: replace it."
    counts = Counter(example.group for example in listed)
    sizes = found.benchmark.group_sizes.get("test")
    if sizes and len(listed) == total and counts != Counter(sizes):
        yield f"The groups' sizes are {dict(counts)}, but should be {dict(sizes)}."


def _missing(found: Inventory, manifest: Manifest | None) -> Iterator[str]:
    if (count := found.total - len(found.present)) > 0:
        present = {example.id for example in found.present}
        first = next(
            (f", such as {example.path}" for example in found.listed if example.id not in present), ""
        )
        advice = how_to_get(manifest) if manifest else "Add them, or correct their paths."
        yield f"Missing: {count:,} of {found.total:,} images{first}. {advice}"
    if manifest and manifest.shrunk_from:  # it has fewer images than classes
        return
    labels = {example.label for example in found.present}
    classes = found.benchmark.classes
    if empty := [name for label, name in enumerate(classes) if label not in labels]:
        yield f"Without an image: {len(empty):,} of {len(classes):,} classes, such as {empty[0]!r}."


def _unreadable(examples: Sequence[Example]) -> list[str]:
    def fault(example: Example) -> str:
        try:
            open_image(example.path)
        except ImageError as error:
            return f"Unreadable: {example.path}: {error}"
        return ""

    with ThreadPoolExecutor(min(8, cpu_count() or 1)) as pool:
        results = tqdm(
            pool.map(fault, examples), total=len(examples), unit="image", leave=False, disable=None
        )
        try:
            faults = list(filter(None, results))
        finally:
            pool.shutdown(cancel_futures=True)  # or Ctrl-C waits for every image
    more = [f"Unreadable: {len(faults) - _SHOWN:,} more images."] if len(faults) > _SHOWN else []
    return faults[:_SHOWN] + more
