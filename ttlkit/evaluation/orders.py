"""The order in which a streaming method meets the images of a run."""

from collections import defaultdict
from collections.abc import Sequence

from ttlkit.inputs.items import Item
from ttlkit.support.digests import digest

BY_CLASS = ("sorted", "clumped")
CLUMP = 16  # images of one class that arrive together in a clumped stream


def dataset_order(order: str) -> str:
    """The order from whose start a run takes its images. Streams by class hold the shuffle's images."""
    return "shuffled" if order in BY_CLASS else order


def is_rearranged(order: str, seed: int) -> bool:
    """Whether a stream meets the images in another order than the dataset's."""
    return order in BY_CLASS or (order == "shuffled" and seed > 0)


def arrival(items: Sequence[Item], order: str, seed: int) -> list[int]:
    """The indices of the items, in the order in which they arrive."""
    indices = list(range(len(items)))
    if seed and is_rearranged(order, seed):
        indices.sort(key=lambda index: digest(seed, items[index].id))
    if order not in BY_CLASS:
        return indices
    by_label = defaultdict(list)
    for index in indices:
        by_label[items[index].label].append(index)
    length = CLUMP if order == "clumped" else len(items)
    clumps = {
        (label, start): members[start : start + length]
        for label, members in by_label.items()
        for start in range(0, len(members), length)
    }
    return [index for clump in sorted(clumps, key=lambda c: digest(seed, c)) for index in clumps[clump]]
