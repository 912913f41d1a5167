"""No answer in the CSV file of `predict`, and nothing that its owner did to it, is ever lost."""

import stat
from pathlib import Path

import pandas as pd
import pytest
from conftest import make_photo

import ttlkit
from ttlkit.methods.clip import CLIP
from ttlkit.support.errors import InputError

CLASSES = ["cat", "dog", "bird"]


def card(folder, seeds):
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        make_photo(seed).save(folder / f"{number}.png")
    return folder


def names(out):
    return [Path(image).stem for image in pd.read_csv(out).image]


@pytest.fixture
def model(backbone):
    return ttlkit.ZeroShot(CLASSES, backbone=backbone)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "a.csv"


@pytest.fixture
def photos(model, out, tmp_path, monkeypatch):
    """A first memory card, whose four answers are in `out`."""
    monkeypatch.chdir(card(tmp_path / "first" / "DCIM", range(4)).parent)
    model.predict("DCIM", out=out)
    return Path("DCIM")


@pytest.mark.parametrize(
    ("place", "seeds"), [("second", [9]), ("second", [0, 1, 2, 9]), ("first", [6, 7, 8, 9])]
)
def test_a_second_card_never_takes_the_first_cards_rows(model, photos, out, monkeypatch, place, seeds):
    before, records = out.read_bytes(), ttlkit.read_records(f"{out}.records")
    monkeypatch.chdir(card(out.parent / place / "DCIM", seeds).parent)
    with pytest.raises(InputError, match=r"DCIM.\d\.png is about another photo"):
        model.predict("DCIM", out=out)
    assert out.read_bytes() == before and ttlkit.read_records(f"{out}.records").equals(records)


def test_other_photos_are_added_and_another_path_to_the_same_ones_adds_nothing(model, photos, out):
    before = out.read_bytes()
    assert model.predict(photos.absolute(), out=out).image[0] == str(photos.absolute() / "0.png")
    assert out.read_bytes() == before
    model.predict(card(out.parent / "second" / "DCIM", [8, 9]), out=out)
    assert out.read_bytes().startswith(before) and names(out) == list("012301")


def test_sorting_deleting_and_annotating_survive(model, photos, out):
    table = pd.read_csv(out).drop(1)[::-1].assign(note=["three", "two", "zero"])
    table.loc[2, "label"] = "my own label"
    table.to_csv(out, index=False)
    out.chmod(0o600)
    before = out.read_bytes()
    model.predict(photos, out=out)
    assert out.read_bytes() == before

    card(photos, [0, 1, 12, 13, 14])
    answers = model.predict(photos, out=out)
    saved = pd.read_csv(out)
    assert names(out) == list("3204") and list(saved.note[:3]) == ["three", "two", "zero"]
    assert saved.label[1] == "my own label" and stat.S_IMODE(out.stat().st_mode) == 0o600
    assert saved.confidence[0] == pytest.approx(answers.confidence[3], abs=1e-4) != table.confidence[3]


def test_a_deleted_file_is_rebuilt_whole(model, photos, out):
    before = out.read_bytes()
    out.unlink()
    model.predict(photos, out=out)
    assert out.read_bytes() == before


def test_a_photo_that_is_removed_or_damaged_keeps_its_row(model, photos, out):
    before = out.read_bytes()
    card(photos, range(5))
    (photos / "1.png").unlink()
    (photos / "2.png").write_bytes(b"")
    with pytest.warns(UserWarning, match="2.png"):
        model.predict(photos, out=out)
    assert out.read_bytes().startswith(before) and names(out) == list("01234")


def test_a_file_saved_in_another_dialect_is_left_alone(model, photos, out):
    pd.read_csv(out).to_csv(out, sep=";", index=False)
    before = out.read_bytes()
    with pytest.raises(InputError, match="commas"):
        model.predict(card(photos, range(5)), out=out)
    assert out.read_bytes() == before


def test_a_second_run_with_other_classes_is_refused_before_the_first_has_a_row(backbone, out, tmp_path):
    photos, refusals = card(tmp_path / "photos", range(3)), []

    class Overtaken(ttlkit.Method):
        def scores(self, batch, task):
            with pytest.raises(InputError, match="other classes") as refusal:
                ttlkit.Classifier(["car", "bus"], "clip", backbone=backbone).predict(photos, out=out)
            refusals.append(refusal)
            return CLIP().scores(batch, task)

    ttlkit.Classifier(CLASSES, Overtaken, backbone=backbone).predict(photos, out=out)
    assert refusals and names(out) == list("012") and set(pd.read_csv(out).label) <= set(CLASSES)


class Centred(ttlkit.WholeSet):
    def label(self, features, task):
        return task.logits(features - features.mean(0))


def test_one_more_photo_revises_a_whole_set_methods_earlier_rows(backbone, out, tmp_path):
    model = ttlkit.Classifier(CLASSES, Centred, backbone=backbone)
    before = model.predict(card(tmp_path / "photos", range(3)), top_k=2, out=out)
    after = model.predict(card(tmp_path / "photos", range(4)), top_k=2, out=out)
    assert (abs(after.confidence[:3] - before.confidence) > 1e-3).any()
    model.predict(tmp_path / "photos", top_k=2, out=tmp_path / "fresh.csv")
    pd.testing.assert_frame_equal(pd.read_csv(out), pd.read_csv(tmp_path / "fresh.csv"), atol=2e-4)
    with pytest.raises(InputError, match="no state to keep"):
        ttlkit.Classifier(CLASSES, Centred, backbone=backbone, keep_state=True)


def test_a_stopped_run_without_its_log_resumes_from_the_records(backbone, out, tmp_path):
    model = ttlkit.TTL(CLASSES, backbone=backbone, views=4)
    model.predict(card(tmp_path / "photos", range(3)), out=out)
    before, log = ttlkit.read_records(f"{out}.records"), Path(f"{out}.records", ".rows.json")
    pd.read_csv(out)[:2].to_csv(out, index=False)  # the records were ahead of the file
    log.unlink()
    with pytest.raises(InputError, match="other settings"):
        ttlkit.TTL(CLASSES, backbone=backbone, views=5).predict(tmp_path / "photos", out=out)
    model.predict(card(tmp_path / "photos", range(5)), out=out)
    assert names(out) == list("01234")
    assert before.created.isin(ttlkit.read_records(f"{out}.records").created).all()

    pd.read_csv(out).assign(label="my own label").to_csv(out, index=False)
    log.unlink()
    with pytest.raises(InputError, match="edited"):
        model.predict(tmp_path / "photos", out=out)


def test_records_of_plain_clip_do_not_spoil_a_later_methods_confidence(backbone, out, tmp_path):
    classes, photos = [*CLASSES, "car", "bus", "ship", "tree"], card(tmp_path / "photos", range(8))
    ttlkit.ZeroShot(classes, backbone=backbone).predict(photos, out=out)
    out.unlink()
    model = ttlkit.TTL(classes, backbone=backbone, views=4, lr=0.5)
    fresh = model.predict(photos)
    assert (fresh.label != fresh.clip_label).any()
    pd.testing.assert_frame_equal(model.predict(photos, out=out), fresh)
