"""One reader per way of labelling images. Each lists a split in its own order, present on disk or not."""

import csv
import json
import tarfile
from collections.abc import Callable, Iterable, Iterator
from io import BytesIO
from itertools import product
from pathlib import Path

from ttlkit.data.benchmark import Example, readable
from ttlkit.data.layout import Layout, entries
from ttlkit.support.errors import InputError

Examples = Iterator[Example]
_PHOTOS = (".jpg", ".jpeg", ".png")


def coop(layout: Layout) -> Examples:
    """CoOp's `split_zhou_*.json`: rows of path, label and class name."""
    # Going by the row's name keeps a label tied to its prompt whatever the file's class order.
    labels = _labels(layout.manifest.benchmark.classes)
    rows = json.loads(layout.list_file().read_bytes())[layout.split_key]
    for (image, _, _), name in zip(rows, readable(row[2] for row in rows), strict=True):
        yield _example(layout, image, labels[name])


def wnid_folders(layout: Layout) -> Examples:
    """A folder per class, looked up by its name: numbering the folders goes wrong once one is missing."""
    return _class_folders(layout, _labels(layout.manifest.keys))


def numbered_folders(layout: Layout) -> Examples:
    """A folder's name is its label. Sorting the names as text (0, 1, 10, 100, ...) would give wrong ones."""
    return _class_folders(layout, {str(label): label for label in range(len(layout.manifest.keys))})


def _class_folders(layout: Layout, labels: dict[str, int]) -> Examples:
    for key in entries(layout.images):
        folder = layout.images / key
        photos = _photos(folder)
        if photos and key not in labels:
            raise InputError(
                f"{folder} is not one of the {len(labels)} classes of {layout.manifest.title}: "
                "move it away, or check that this is the right dataset."
            )
        for name in photos:
            yield Example(f"{key}/{name}", folder / name, labels[key])


def imagenet(layout: Layout) -> Examples:
    """Class folders, or the validation archive as it unpacks: flat, with its labels in the devkit."""
    sorted_out = list(wnid_folders(layout))
    yield from sorted_out
    seen = {example.id for example in sorted_out}
    if flat := [name for name in _photos(layout.images) if name.startswith("ILSVRC2012_val_")]:
        wnids = _devkit_wnids(layout.list_file())
        labels = _labels(layout.manifest.keys)
        for wnid, name in sorted((wnids[int(name[15:23]) - 1], name) for name in flat):
            if f"{wnid}/{name}" not in seen:
                yield Example(f"{wnid}/{name}", layout.images / name, labels[wnid])


def _devkit_wnids(devkit: Path) -> list[str]:
    """The WordNet id of each validation image. The devkit numbers its classes in another order."""
    from scipy.io import loadmat

    with tarfile.open(devkit) as archive:

        def read(name: str) -> bytes:
            member = archive.extractfile(f"ILSVRC2012_devkit_t12/data/{name}")
            return member.read() if member else b""

        synsets = loadmat(BytesIO(read("meta.mat")), squeeze_me=True)["synsets"]
        numbers = read("ILSVRC2012_validation_ground_truth.txt").split()
    wnids = {int(synset[0]): str(synset[1]) for synset in synsets}
    return [wnids[int(number)] for number in numbers]


def aircraft(layout: Layout) -> Examples:
    """Lines of image number and variant; a variant's name may hold spaces."""
    labels = _labels(layout.manifest.keys)
    for line in _lines(layout.list_file()):
        number, variant = line.split(maxsplit=1)
        yield _example(layout, f"{number}.jpg", labels[variant])


def waterbirds(layout: Layout) -> Examples:
    for row in csv.DictReader(_lines(layout.list_file())):
        if row["split"] == layout.split_key:
            yield _example(layout, row["img_filename"], int(row["y"]), int(row["place"]))


def celeba(layout: Layout) -> Examples:
    _count, header, *lines = _lines(layout.list_file(0))
    # The header has no word for the first column, the file name.
    blond, male = (header.split().index(name) + 1 for name in ("Blond_Hair", "Male"))
    partition = dict(line.split() for line in _lines(layout.list_file(1)))
    for line in lines:
        image = line.partition(" ")[0]
        if partition[image] == layout.split_key:
            values = line.split()  # 1 or -1
            yield _example(layout, image, int(values[blond] == "1"), int(values[male] == "1"))


def metashift(layout: Layout) -> Examples:
    """Only the scenes that TTR uses. Both animals are tested on shelves, so the groups are the classes."""
    contexts = {"test": (["shelf"], ["shelf"]), "train": (["sofa", "bed"], ["bench", "bike"])}[layout.split]
    for label, animal in enumerate(layout.manifest.keys):
        for context in contexts[label]:
            folder = f"{layout.split_key}/{animal}/{animal}({context})"
            for name in _photos(layout.images / folder):
                yield _example(layout, f"{folder}/{name}", label)


def urbancars(layout: Layout) -> Examples:
    """TTR ignores the co-occurring object, which leaves four groups."""
    sides = list(enumerate(("urban", "country")))
    for (label, car), (attribute, background), (_, other) in product(sides, repeat=3):
        folder = f"obj-{car}_bg-{background}_co_occur_obj-{other}"
        for name in entries(layout.images / folder):
            if name.endswith(".jpg"):  # the PNGs beside them are masks
                yield _example(layout, f"{folder}/{name}", label, attribute)


def isic(layout: Layout) -> Examples:
    """The TTR notebook cuts its validation and test images out of one list."""
    from sklearn.model_selection import train_test_split

    rows = list(csv.DictReader(_lines(layout.list_file())))
    if layout.split != "train":
        validation, test = train_test_split(rows, test_size=0.8, random_state=0)
        rows = test if layout.split == "test" else validation
    for row in rows:
        yield _example(layout, row["image"], int(float(row["label"])), int(float(row["patches"])))


def cxr(layout: Layout) -> Examples:
    """ChestX-ray14 has no labels for support devices, so the groups are just the classes."""
    table = csv.DictReader(_lines(layout.list_file(0)))
    findings = {row["Image Index"]: row["Finding Labels"] for row in table}
    for image in _lines(layout.list_file(1)):
        yield _example(layout, image, int("Pneumothorax" in findings[image].split("|")))


def pet_species(layout: Layout) -> Examples:
    """Oxford-IIIT Pet's `list.txt`: rows of name, breed and species, where 1 is a cat and 2 a dog."""
    rows = (line.split() for line in _lines(layout.list_file()) if not line.startswith("#"))
    for name, _, species, _ in rows:
        yield _example(layout, f"{name}.jpg", int(species) - 1)


def _example(layout: Layout, image: str, label: int, attribute: int = -1) -> Example:
    groups = layout.manifest.groups
    group = groups[label][max(attribute, 0)] if groups else ""
    return Example(image, layout.images / image, label, group, attribute)


def _labels(keys: Iterable[str]) -> dict[str, int]:
    return {key: label for label, key in enumerate(keys)}


def _photos(folder: Path) -> list[str]:
    return [name for name in entries(folder) if name.lower().endswith(_PHOTOS)]


def _lines(path: Path) -> list[str]:
    return [line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines() if line.strip()]


READERS: dict[str, Callable[[Layout], Examples]] = {
    reader.__name__: reader
    for reader in (
        coop,
        wnid_folders,
        numbered_folders,
        imagenet,
        aircraft,
        waterbirds,
        celeba,
        metashift,
        urbancars,
        isic,
        cxr,
        pet_species,
    )
}
