"""The forms in which a program can pass its photos."""

import io
import tracemalloc

import numpy as np
import pytest
import torch
from PIL import Image, ImageSequence
from torch.utils.data import DataLoader, Dataset, IterableDataset, TensorDataset

from ttlkit.inputs import spool
from ttlkit.inputs.images import open_image
from ttlkit.inputs.items import items_of
from ttlkit.support.errors import ImageError, InputError

ARRAYS = np.random.default_rng(0).integers(0, 256, (5, 12, 16, 3), dtype=np.uint8)
TENSORS = torch.from_numpy(ARRAYS).permute(0, 3, 1, 2)
IMAGES = [Image.fromarray(array) for array in ARRAYS]
LABELS = torch.arange(5)
NORMALISED = (TENSORS / 255 - 0.45) / 0.27


class Entries(Dataset):
    def __init__(self, entries):
        self.entries, self.reads = list(entries), 0

    def __len__(self):
        return len(self.entries)

    def __getitem__(self, index):
        self.reads += 1
        if isinstance(self.entries[index], Exception):
            raise self.entries[index]
        return self.entries[index]


class Stream(IterableDataset):
    def __iter__(self):
        return zip(TENSORS, TENSORS.flip(0))


def encoded(image, format="PNG", **options):
    file = io.BytesIO()
    image.copy().save(file, format, **options)
    return file


def reused(buffer, frames):
    for frame in frames:
        buffer[:] = frame
        yield buffer


def pixels(photos):
    return np.stack([open_image(item.photo) for item in items_of(photos)])


FORMS = {
    "batch": lambda: TENSORS,
    "floats that need gradients": lambda: (TENSORS / 255).requires_grad_(),
    "half precision": lambda: (TENSORS / 255).half(),
    "channels last": lambda: torch.from_numpy(ARRAYS),
    "list of batches": lambda: [TENSORS[:2], ARRAYS[2:4], TENSORS[4]],
    "bytes": lambda: [encoded(image).getvalue() for image in IMAGES],
    "buffers": lambda: [encoded(image) for image in IMAGES],
    "iterator of bytes": lambda: (encoded(image).getbuffer() for image in IMAGES),
    "dataset": lambda: TensorDataset(TENSORS, LABELS),
    "dataset of images and masks": lambda: Entries(zip(IMAGES, IMAGES[::-1])),
    "dataset of dicts": lambda: Entries({"label": 0, "image": image} for image in IMAGES),
    "iterable dataset": Stream,
    "loader": lambda: DataLoader(TensorDataset(TENSORS / 255, LABELS), batch_size=3),
    "loader without labels": lambda: DataLoader(Entries(TENSORS), batch_size=2),
    "loader of images and masks": lambda: DataLoader(Stream(), batch_size=2),
    "loader of dicts": lambda: DataLoader(Entries({"image": t} for t in TENSORS), batch_size=2),
    "loader of lists": lambda: DataLoader(Entries(IMAGES), batch_size=2, collate_fn=list),
    "loader without batches": lambda: DataLoader(TensorDataset(TENSORS, LABELS), batch_size=None),
    "a loader's iterator": lambda: iter(DataLoader(TensorDataset(TENSORS, LABELS), batch_size=2)),
    "reused array": lambda: reused(ARRAYS[0].copy(), ARRAYS),
    "reused tensor": lambda: reused(TENSORS[0].clone(), TENSORS),
    "pages": lambda: ImageSequence.Iterator(
        Image.open(encoded(IMAGES[0], "TIFF", save_all=True, append_images=IMAGES[1:]))
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_pixels_and_ids(form):
    assert np.array_equal(pixels(FORMS[form]()), ARRAYS)
    ids = [item.id for item in items_of(FORMS[form](), stored=True)]
    assert ids == [item.id for item in items_of(IMAGES, stored=True)] and len(set(ids)) == 5


def test_one_photo_needs_no_list():
    for photo in (TENSORS[0], encoded(IMAGES[0]), encoded(IMAGES[0]).getvalue(), {"image": IMAGES[0]}):
        assert np.array_equal(pixels(photo), ARRAYS[:1])


def test_a_loader_of_grey_images_is_not_read_as_colour():
    loader = DataLoader(TensorDataset(TENSORS[:3, 0], LABELS[:3]), batch_size=3)
    assert np.array_equal(pixels(loader)[..., 0], ARRAYS[:3, ..., 0])


def test_paths_keep_their_names_in_any_container(tmp_path):
    paths = [str(tmp_path / f"{number}.png") for number in range(3)]
    for image, path in zip(IMAGES, paths):
        image.save(path)
    labelled = Entries(zip(paths, "abc"))
    for photos in (np.array(paths), iter(paths), labelled, DataLoader(labelled, 2), DataLoader(paths, 2)):
        assert [item.id for item in items_of(photos)] == paths


@pytest.mark.parametrize(
    ("photos", "cause"),
    [
        (NORMALISED, "Photo 0: .*normalised"),
        ([IMAGES[0], NORMALISED[0].permute(1, 2, 0).numpy()], "Photo 1: .*normalised"),
        (TensorDataset(NORMALISED), "normalised"),
        (DataLoader(TensorDataset(NORMALISED)), "normalised"),
        (TENSORS.float(), "no known scale"),
        (LABELS, "not one image"),
        (TENSORS[None], "not one image"),
        (None, "NoneType"),
        ([IMAGES[0], 3], "Photo 1 is of type int"),
        ([[IMAGES[0], ARRAYS[1]]], "of type list"),
        ([IMAGES], "of type list"),
        ([{"x": IMAGES[0]}], "put it under 'image'"),
        (io.StringIO("a"), "'rb'"),
        (DataLoader(TensorDataset(TENSORS), shuffle=True), "shuffle=False"),
        (DataLoader(TensorDataset(TENSORS, LABELS), 2, collate_fn=list), "give its dataset"),
        (Entries([]), "No photos"),
    ],
)
def test_what_is_not_a_photo_raises_before_any_work(photos, cause):
    with pytest.raises(InputError, match=cause) as error:
        items_of(photos)
    assert not isinstance(error.value, ImageError)


@pytest.mark.parametrize("kind", ["TIFF", "GIF", "PNG"])
def test_a_list_that_was_made_from_an_iterator_of_frames_is_refused(kind):
    file = io.BytesIO()
    first, *others = map(Image.fromarray, ARRAYS)
    first.save(file, kind, save_all=True, append_images=others)
    with pytest.raises(InputError, match="same frame"):
        items_of(list(ImageSequence.Iterator(Image.open(file))))
    assert len(items_of([IMAGES[0], IMAGES[0]])) == 2


def test_a_damaged_photo_spoils_only_its_own_row():
    cut = Image.open(io.BytesIO(encoded(IMAGES[0]).getvalue()[:-200]))
    for photos in ([b"text", IMAGES[1]], iter([cut, IMAGES[1]]), Entries([OSError("cut"), IMAGES[1]])):
        bad, good = items_of(photos, stored=True)
        assert np.array_equal(open_image(good.photo), ARRAYS[1])
        with pytest.raises(ImageError):
            open_image(bad.photo)


def test_jpegs_that_the_iterator_closes_are_kept():
    def opened():
        for image in IMAGES:
            with Image.open(encoded(image, "JPEG")) as jpeg:
                yield jpeg

    assert np.array_equal(pixels(opened()), [Image.open(encoded(image, "JPEG")) for image in IMAGES])


def test_a_dataset_is_read_only_as_its_photos_are_opened():
    dataset = Entries(IMAGES * 100)
    assert len(items_of(dataset)) == 500 and dataset.reads == 1


def test_a_long_iterator_is_not_kept_in_memory(monkeypatch):
    monkeypatch.setattr(spool, "MEMORY_BYTES", 1_000_000)
    tracemalloc.start()
    items = items_of(np.full((200, 500, 3), number, np.uint8) for number in range(200))  # 60 MB
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6_000_000
    assert [open_image(item.photo).getpixel((9, 9))[0] for item in items] == list(range(200))
