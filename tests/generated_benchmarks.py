"""A few generated images of each benchmark that the book has records of, laid out as the real one is."""

import json

from conftest import make_photo
from PIL import Image

from ttlkit.data.manifests import read_manifest

IMAGES = 4  # of each split, or of each of Waterbirds' groups
LANDSCAPE = "n09193705"  # ImageNet's mountains, on which imagenet-small pastes the other images


def write_benchmarks(root):
    for name in ("flowers102", "ucf101", "caltech101", "eurosat"):
        _write_with_split_file(root, read_manifest(name))
    _write_imagenet(root, read_manifest("imagenet"))
    _write_pets(root, read_manifest("cats-and-dogs"))
    _write_waterbirds(root, read_manifest("waterbirds"))


def _save(path, root):
    path.parent.mkdir(parents=True, exist_ok=True)
    make_photo(list(path.relative_to(root).as_posix().encode())).save(path)


def _write_with_split_file(root, manifest):
    folder = root / manifest.images[0]
    splits = {
        split: [[f"{split}/{i}.jpg", i % 2, manifest.benchmark.classes[i % 2]] for i in range(IMAGES)]
        for split in manifest.splits.values()
    }
    for rows in splits.values():
        for image, _, _ in rows:
            _save(folder / image, root)
    (folder.parent / manifest.lists[0]).write_text(json.dumps(splits))


def _write_imagenet(root, manifest):
    for split in manifest.splits.values():
        for i, key in enumerate([*manifest.keys[: IMAGES - 1], LANDSCAPE]):
            _save(root / manifest.images[0].format(split=split) / key / f"{i}.JPEG", root)


def _write_pets(root, manifest):
    folder = root / manifest.images[0]
    annotations, names = folder.parent / "annotations", [f"pet_{i}" for i in range(IMAGES)]
    (annotations / "trimaps").mkdir(parents=True)
    for name in names:
        _save(folder / f"{name}.jpg", root)
        trimap = Image.new("L", (80, 60), 2)  # 2 is the background, and 1 the animal
        trimap.paste(1, (20, 10, 60, 40))
        trimap.save(annotations / f"trimaps/{name}.png")
    (annotations / "list.txt").write_text(
        "".join(f"{name} 1 {1 + i % 2} 1\n" for i, name in enumerate(names))
    )


def _write_waterbirds(root, manifest):
    folder, cub = root / manifest.images[0], root / "CUB_200_2011"
    rows = [
        (f"birds/{split}-{i}.jpg", i % 2, i // 2 % 2, split) for split in "012" for i in range(4 * IMAGES)
    ]
    for image, *_ in rows:
        _save(folder / image, root)
    lines = ["img_filename,y,place,split", *(",".join(map(str, row)) for row in rows)]
    (folder / "metadata.csv").write_text("\n".join(lines))
    cub.mkdir()
    (cub / "images.txt").write_text("".join(f"{i} {row[0]}\n" for i, row in enumerate(rows)))
    (cub / "bounding_boxes.txt").write_text("".join(f"{i} 20 10 40 30\n" for i in range(len(rows))))
