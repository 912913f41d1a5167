"""The small-object set, on a mock ImageNet whose every photo is one flat colour."""

import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from ttlkit.cli import main
from ttlkit.data import load, small_objects
from ttlkit.support.errors import InputError

COLOURS = {"n01440764/a.png": 10, "n01440764/b.png": 20, "n01443537/c.png": 30, "n01484850/d.png": 40}
COLOURS |= {"n09472597/volcano.png": 200, "n15075141/last-class.png": 50}


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setattr(small_objects, "cache_folder", lambda: tmp_path / "cache")
    for name, grey in COLOURS.items():
        path = tmp_path / "data/imagenet/val" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (60, 40), (grey,) * 3).save(path)
    return tmp_path / "data"


def pixels(dataset):
    return {e.id: np.asarray(Image.open(e.path))[..., 0] for e in dataset.examples}


def test_each_image_pairs_with_its_original_and_none_is_for_development(data):
    before = sorted(data.rglob("*"))
    small, whole = load("imagenet-small", data), load("imagenet", data)
    names = [[(e.id, d.benchmark.classes[e.label]) for e in d.examples] for d in (small, whole)]
    assert names[0] == [pair for pair in names[1] if pair[1] != "volcano"]
    assert len(small.benchmark.classes) == 990 and "volcano" not in small.benchmark.classes
    assert whole.development_ids and not small.development_ids
    assert small.total == 500 and sorted(data.rglob("*")) == before
    with pytest.raises(InputError, match="all of its images are test images"):
        load("imagenet-small", data, "development")


def test_only_the_first_five_hundred_are_taken(data, monkeypatch):
    monkeypatch.setattr(small_objects, "on_scene", lambda *_: Image.new("RGB", (1, 1)))
    folder = data / "imagenet/val/n01440764"
    for number in range(500):
        shutil.copy(folder / "a.png", folder / f"{number}.png")
    small, whole = ([e.id for e in load(name, data).examples] for name in ("imagenet-small", "imagenet"))
    assert len(whole) == 506 and small == [name for name in whole if "volcano" not in name][:500]


def test_the_background_is_a_landscape_and_nothing_else(data):
    for name, picture in pixels(load("imagenet-small", data)).items():
        assert set(np.unique(picture)) == {COLOURS[name], 200}


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.text())
def test_the_whole_photo_is_on_the_canvas_at_two_fifths_of_its_side(seed):
    white, grey = (Image.new("RGB", (224, 224), colour) for colour in ("white", "grey"))
    picture = np.asarray(small_objects.on_scene(white, [grey], seed))[..., 0]
    rows, columns = np.nonzero(picture == 255)
    assert np.ptp(rows) + 1 == np.ptp(columns) + 1 == 0.4 * len(picture)
    assert set(np.unique(picture)) == {128, 255}


def test_pictures_are_the_same_when_made_again_and_new_when_an_original_changes(data):
    first = load("imagenet-small", data)
    expected = pixels(first)
    first.examples[1].path.unlink()
    np.testing.assert_equal(pixels(load("imagenet-small", data)), expected)
    Image.new("RGB", (60, 40), (99,) * 3).save(data / "imagenet/val/n09472597/volcano.png")
    assert all(99 in picture for picture in pixels(load("imagenet-small", data)).values())


def test_what_cannot_be_made_is_explained(data, tmp_path):
    with pytest.raises(InputError, match="No test images of imagenet .*Accept the terms"):
        load("imagenet-small", tmp_path / "empty")
    (tmp_path / "cache").write_text("a file in the folder's place", encoding="utf-8")
    with pytest.raises(InputError, match="Cannot make imagenet-small: .*cache"):
        load("imagenet-small", data)
    (tmp_path / "cache").unlink()
    (data / "imagenet/val/n01443537/c.png").write_bytes(b"")
    with pytest.raises(InputError, match=r"Cannot use .*c\.png: the file is empty"):
        load("imagenet-small", data)
    shutil.rmtree(data / "imagenet/val/n09472597")
    with pytest.raises(InputError, match="has no landscapes"):
        load("imagenet-small", data)


def test_listing_counts_the_set_and_download_makes_it(data, tmp_path, capsys):
    main(["data", "list", "--data", str(data)])
    assert "5  made from imagenet" in capsys.readouterr().out and not (tmp_path / "cache").exists()
    assert main(["data", "download", "imagenet-small", "--data", str(data)]) == 1
    assert "5 of 500 test images" in capsys.readouterr().out
    assert len(list((tmp_path / "cache").rglob("*.png.png"))) == 5
    main(["data", "verify", "imagenet-small", "--data", str(data)])
    report = capsys.readouterr().out
    assert "Missing: 495 of 500" in report and "Without an image" not in report
