"""The small-object set, on a mock ImageNet whose every photo is one flat colour."""

import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from ttlkit.cli import main
from ttlkit.data import describe, load, small_objects
from ttlkit.support.errors import InputError

COLOURS = {"n01440764/a.png": 10, "n01440764/b.png": 20, "n01443537/c.png": 30, "n01484850/d.png": 40}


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
    assert [(e.id, e.label) for e in small.examples] == [(e.id, e.label) for e in whole.examples]
    assert small.benchmark.prompts == describe("imagenet").prompts
    assert whole.development_ids and not small.development_ids
    assert small.total == 100 and sorted(data.rglob("*")) == before
    with pytest.raises(InputError, match="all of its images are test images"):
        load("imagenet-small", data, "development")


def test_only_the_first_hundred_are_taken(data, monkeypatch):
    monkeypatch.setattr(small_objects, "on_clutter", lambda *_: Image.new("RGB", (1, 1)))
    folder = data / "imagenet/val/n01440764"
    for number in range(100):
        shutil.copy(folder / "a.png", folder / f"{number}.png")
    small, whole = ([e.id for e in load(name, data).examples] for name in ("imagenet-small", "imagenet"))
    assert len(whole) == 104 and small == whole[:100]


def test_clutter_comes_from_other_classes_only(data):
    found = {name: set(np.unique(picture)) for name, picture in pixels(load("imagenet-small", data)).items()}
    assert found["n01440764/a.png"] == {10, 30, 40}
    assert found["n01443537/c.png"] == {10, 20, 30, 40}


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.text())
def test_the_whole_photo_is_on_the_canvas_at_two_fifths_of_its_side(seed):
    white, grey = (Image.new("RGB", (224, 224), colour) for colour in ("white", "grey"))
    picture = np.asarray(small_objects.on_clutter(white, [grey], seed))[..., 0]
    rows, columns = np.nonzero(picture == 255)
    assert np.ptp(rows) + 1 == np.ptp(columns) + 1 == 0.4 * len(picture)
    assert set(np.unique(picture)) == {128, 255}


def test_pictures_are_the_same_when_made_again_and_new_when_an_original_changes(data):
    first = load("imagenet-small", data)
    expected = pixels(first)
    first.examples[1].path.unlink()
    np.testing.assert_equal(pixels(load("imagenet-small", data)), expected)
    Image.new("RGB", (60, 40), (99,) * 3).save(data / "imagenet/val/n01484850/d.png")
    assert all(99 in picture for picture in pixels(load("imagenet-small", data)).values())


def test_what_cannot_be_made_is_explained(data, tmp_path):
    with pytest.raises(InputError, match="No test images of imagenet .*Accept the terms"):
        load("imagenet-small", tmp_path / "empty")
    (tmp_path / "cache").write_text("a file in the folder's place", encoding="utf-8")
    with pytest.raises(InputError, match="Cannot make imagenet-small: .*cache"):
        load("imagenet-small", data)
    (data / "imagenet/val/n01443537/c.png").write_bytes(b"")
    with pytest.raises(InputError, match=r"Cannot shrink .*c\.png: the file is empty"):
        load("imagenet-small", data)
    for key in ("n01443537", "n01484850"):
        shutil.rmtree(data / "imagenet/val" / key)
    with pytest.raises(InputError, match="add images of another class"):
        load("imagenet-small", data)


def test_listing_counts_the_set_and_download_makes_it(data, tmp_path, capsys):
    main(["data", "list", "--data", str(data)])
    assert "4  made from imagenet" in capsys.readouterr().out and not (tmp_path / "cache").exists()
    assert main(["data", "download", "imagenet-small", "--data", str(data)]) == 1
    assert "4 of 100 test images" in capsys.readouterr().out
    assert len(list((tmp_path / "cache").rglob("*.png.png"))) == 4
    main(["data", "verify", "imagenet-small", "--data", str(data)])
    report = capsys.readouterr().out
    assert "Missing: 96 of 100" in report and "Without an image" not in report
