from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import torch
from conftest import make_photo
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import ttlkit
from ttlkit.evaluation.features import Features
from ttlkit.evaluation.scoring import Scorer
from ttlkit.inputs.classes import user_classes
from ttlkit.sample import Batch, Sample
from ttlkit.support.errors import InputError
from ttlkit.task import Task


@dataclass(frozen=True)
class Centred(ttlkit.WholeSet):
    share: float = 1.0

    def label(self, features, task):
        features -= self.share * features.mean(0)  # in place, which must reach no other method
        return task.logits(features)


class Colours(ttlkit.WholeSet):
    def features(self, batch, task):
        return batch.pixels().mean((2, 3))

    def label(self, features, task):
        return features - features.mean(0)


class LooksTwice(ttlkit.WholeSet):
    def label(self, features, task):
        return task.logits(features)

    def second_look(self, batch, task):
        return torch.stack([sample.embeddings(4).mean(0) for sample in batch])

    def revise(self, answer, features, task, look_again):
        doubtful = answer.softmax(-1).amax(-1).argsort()[:3].tolist()
        answer[doubtful] = task.logits(look_again(doubtful))
        return answer


@pytest.fixture
def run(backbone, benchmark_folder, tmp_path):
    def run(methods, out="out", **options):
        return ttlkit.evaluate(methods, benchmark_folder, out=tmp_path / out, backbone=backbone, **options)

    return run


@pytest.fixture
def encoded(backbone, monkeypatch):
    """The size of each batch that enters the image encoder."""
    sizes, embed = [], type(backbone.vision).embed

    def counted(self, pixels, *args, **options):
        sizes.append(len(pixels))
        return embed(self, pixels, *args, **options)

    monkeypatch.setattr(type(backbone.vision), "embed", counted)
    return sizes


def assert_answers(records, method, backbone, folder):
    """The records hold what the method gives when it is handed all their images as one batch."""
    batch = Batch(Sample(Image.open(folder / image).convert("RGB"), backbone) for image in records.image)
    expected = method.scores(batch, Task(backbone, user_classes(["bird", "cat", "dog"]))).softmax(-1).max(-1)
    assert records.prediction.tolist() == expected.indices.tolist()
    np.testing.assert_allclose(records.confidence, expected.values, atol=1e-4)


@pytest.mark.parametrize("method", [Centred(), Colours(), LooksTwice()])
def test_a_run_labels_the_whole_set_at_once(run, backbone, benchmark_folder, method):
    records = run(method)
    assert len(records) == 12 and set(records.stream) == {"shuffled, 12 images"}
    assert_answers(records, method, backbone, benchmark_folder)
    assert run(method).equals(records)


def test_methods_share_one_pass_and_later_runs_need_none(run, encoded, backbone, benchmark_folder):
    records = run([Centred(), "clip", Centred(0.5)])
    run(Centred(0.2), template="a {}", seed=[0, 1], limit=7)
    assert sum(encoded) == 12
    assert_answers(records[records.method == "Centred:share=0.5"], Centred(0.5), backbone, benchmark_folder)


def test_one_more_photo_is_encoded_alone_and_changes_every_row(
    run, encoded, backbone, benchmark_folder, tmp_path
):
    run(Centred)
    make_photo(50).save(benchmark_folder / "cat/new.png")
    (benchmark_folder / "cat/0.png").rename(benchmark_folder / "dog/renamed.png")
    records = run(Centred)
    assert sum(encoded) == 13
    assert_answers(records, Centred(), backbone, benchmark_folder)
    assert ttlkit.report(tmp_path / "out").n.tolist() == [13]


def test_a_swapped_photo_outdates_the_rows_once(run, backbone, benchmark_folder, tmp_path):
    run(Centred)
    (benchmark_folder / "cat/0.png").unlink()
    make_photo(50).save(benchmark_folder / "cat/new.png")
    run("clip")
    assert ttlkit.report(tmp_path / "out").method.tolist() == ["clip"]
    records = run(Centred)
    assert_answers(records, Centred(), backbone, benchmark_folder)
    assert run(Centred).equals(records) and ttlkit.report(tmp_path / "out").n.tolist() == [12, 12]


def test_sets_of_two_sizes_are_kept_apart(run, tmp_path):
    small, _ = run(Centred, limit=5), run(Centred)
    assert run(Centred, limit=5).equals(small)
    assert sorted(ttlkit.report(tmp_path / "out").n) == [5, 12]


def test_an_interrupted_run_encodes_only_the_rest(run, encoded, monkeypatch):
    apply = Scorer.apply

    def interrupt(*args, **options):
        if encoded:
            raise KeyboardInterrupt
        return apply(*args, **options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Scorer, "apply", interrupt)
        run(Centred)
    assert 0 < sum(encoded) < 12
    assert len(run(Centred)) == sum(encoded) == 12


def test_a_second_look_is_kept_too(run, encoded, tmp_path):
    first = run(LooksTwice)
    assert sum(encoded) > 12
    encoded.clear()
    for path in (tmp_path / "out").glob("*.parquet"):
        path.unlink()
    assert run(LooksTwice).confidence.equals(first.confidence) and not encoded


@pytest.mark.parametrize("kept", [0, 3, 600])
def test_a_cut_file_of_features_is_computed_again(run, encoded, tmp_path, kept):
    run(Centred)
    for path in (tmp_path / "out/.features").glob("*/*"):
        path.write_bytes(path.read_bytes()[:kept])
    assert run(Centred(0.5)).prediction.ge(0).all() and sum(encoded) == 24


def test_features_of_another_precision_are_not_used(tiny_weights, benchmark_folder, tmp_path):
    for share, precision in (1, "bf16"), (0.5, "fp32"):
        options = {"backbone": tiny_weights, "precision": precision, "out": tmp_path / "out"}
        assert set(ttlkit.evaluate(Centred(share), benchmark_folder, **options).precision) == {precision}


def test_an_unreadable_photo_stays_out_of_the_set(run, backbone, benchmark_folder):
    (benchmark_folder / "cat/0.png").write_bytes(b"junk")
    records = run(Centred)
    good = records[records.error == ""]
    assert records.image[records.prediction < 0].tolist() == ["cat/0.png"]
    assert_answers(good, Centred(), backbone, benchmark_folder)
    assert set(good.created) < set(run(Centred).created)


def test_logits_of_the_wrong_shape_are_named(run):
    class Wrong(ttlkit.WholeSet):
        def label(self, features, task):
            return features

    with pytest.raises(InputError, match=r"Wrong returned \[12, 24\].*\[12, 3\]"):
        run(Wrong)


def test_predict_labels_the_photos_together_and_resumes(run, backbone, benchmark_folder, encoded, tmp_path):
    records = run(Centred)
    model = ttlkit.Classifier(["bird", "cat", "dog"], Centred, backbone=backbone)
    photos = [benchmark_folder / image for image in records.image]
    np.testing.assert_allclose(model.predict(photos).confidence, records.confidence, atol=1e-4)
    encoded.clear()
    model.predict(photos[:11], out=tmp_path / "a.csv")
    model.predict(photos, out=tmp_path / "a.csv")
    assert sum(encoded) == 12
    np.testing.assert_allclose(pd.read_csv(tmp_path / "a.csv").confidence, records.confidence, atol=2e-4)


def test_the_first_of_several_processes_labels_the_set(run, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    for rank, count in ("1", 0), ("0", 12):
        monkeypatch.setenv("RANK", rank)
        assert len(run(Centred)) == count


@given(st.lists(st.integers(0, 9), min_size=1), st.booleans())
def test_features_come_back_in_the_order_asked(tmp_path_factory, asked, on_disk):
    folder = tmp_path_factory.mktemp("features") if on_disk else None
    features = Features(folder)
    for number in range(10):
        features.add(str(number), np.full((2, 3), number, np.float32), "fp32")
        if number % 4 == 1:
            features.stack(["0"])  # starts a new part
    features.save()
    stacked = (Features(folder) if on_disk else features).stack([str(number) for number in asked])
    assert stacked.shape == (len(asked), 2, 3) and stacked[:, 1, 2].tolist() == asked
