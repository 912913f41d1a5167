"""The datasets of TTL's paper, and which of them a chapter can use on this machine."""

from collections.abc import Sequence

from ttlkit import InputError, data

# In the order of the paper's Tables 1 and 2.
SHIFTS = ["imagenet-a", "imagenet-v2", "imagenet-r", "imagenet-sketch"]
CROSS = "flowers102 dtd pets ucf101 caltech101 aircraft eurosat cars food101 sun397".split()
TTL_DATASETS = ["imagenet", *SHIFTS, *CROSS]


def available(datasets: Sequence[str], scale: str) -> list[str]:
    """The published records need no images, so all datasets will do. A rerun uses those that are on disk."""
    found = [dataset for dataset in datasets if scale == "published" or _is_on_disk(dataset)]
    if not found:
        raise InputError(f"None of {', '.join(datasets)} is here; get one with `ttlkit data download NAME`.")
    return found


def _is_on_disk(dataset: str) -> bool:
    try:
        return bool(data.load(dataset).examples)
    except InputError:
        return False
