import csv
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import open_clip
import pandas as pd
import pytest
import torch
from conftest import make_photo, tiny_clip
from stream_methods import Window

import ttlkit
from ttlkit.backbone import Backbone
from ttlkit.classifier.models import UnreadablePhoto
from ttlkit.cli import main
from ttlkit.methods.base import Scores
from ttlkit.methods.clip import CLIP
from ttlkit.methods.ttl import TTL
from ttlkit.support.errors import InputError

CLASSES = ["cat", "=dog()", "sea lion", "żuraw"]


@pytest.fixture
def model(backbone):
    return ttlkit.TTL(CLASSES, backbone=backbone, views=8)


@pytest.fixture
def photos(tmp_path):
    folder = tmp_path / "photos"
    folder.mkdir()
    for i in range(6):
        make_photo(i).save(folder / f"{i} é,.PNG")
    (folder / "._0.jpg").write_bytes(b"\0\5\26\7")
    return folder


@pytest.fixture(autouse=True)
def save_at_once(monkeypatch):
    monkeypatch.setattr("ttlkit.classifier.answer_file.SAVE_EVERY", 0)
    monkeypatch.setattr("ttlkit.classifier.answer_file._WORK_PER_SAVE", 0)


def scored_images(monkeypatch, stop_after=None):
    """Counts the images that reach TTL, and can interrupt the run."""
    seen, scores = [], TTL.scores

    def watched(self, batch, task):
        if len(seen) == stop_after:
            raise KeyboardInterrupt
        seen.extend(batch)
        return scores(self, batch, task)

    monkeypatch.setattr(TTL, "scores", watched)
    monkeypatch.setattr("ttlkit.evaluation.decoding.Decoder._batch_size", lambda self: 1)
    return seen


@pytest.mark.parametrize("method", ["clip", "ensemble"])
def test_zero_shot_equals_open_clip(backbone, method):
    table = ttlkit.Classifier(CLASSES, method, backbone=backbone).predict(map(make_photo, range(10)), top_k=9)
    templates = ["a photo of a {}."] if method == "clip" else open_clip.OPENAI_IMAGENET_TEMPLATES
    text = open_clip.build_zero_shot_classifier(backbone.model, open_clip.tokenize, CLASSES, templates)
    pixels = torch.stack([open_clip.image_transform(32, False)(make_photo(i)) for i in range(10)])
    p, ranks = (20 * backbone.model.encode_image(pixels, True) @ text).softmax(-1).sort(descending=True)
    assert table.filter(regex="^label").to_numpy().tolist() == np.array(CLASSES)[ranks].tolist()
    np.testing.assert_allclose(table.filter(regex="^confidence"), p, atol=2e-3)


def test_an_answer_depends_on_the_pixels_alone(model, photos):
    path = photos / "3 é,.PNG"
    table = model.predict([photos, make_photo(3), np.asarray(make_photo(3)), path, str(path)])
    assert len(table) == 10 and table.confidence[:6].nunique() == 6
    alone = model.predict(np.asarray(make_photo(3))).confidence.item()
    np.testing.assert_allclose(table.confidence[[3, 6, 7, 8, 9]], alone, atol=1e-5)
    clip = ttlkit.ZeroShot(CLASSES, backbone=model.backbone).predict(photos)
    np.testing.assert_allclose(table.clip_confidence[:6], clip.confidence, atol=1e-5)


def test_a_broken_photo_is_named_and_the_others_are_kept(model, photos):
    (photos / "2.jpg").write_bytes(b"not a photo")
    with pytest.warns(UnreadablePhoto, match="2.jpg: not an image"):
        table = model.predict(photos, top_k=2)
    assert table.label.isna().tolist() == (table.error != "").tolist() == [i == 3 for i in range(7)]


def test_an_overflow_is_redone_in_fp32():
    clip = tiny_clip()
    clip.visual.transformer.resblocks[0].mlp.c_proj.bias.data[0] = 1e5  # fp16 ends at 65,504
    half, full = (ttlkit.TTL(CLASSES, backbone=Backbone(clip, "cpu", p), views=4) for p in ("fp16", "fp32"))
    with pytest.raises(FloatingPointError):
        half.sample(make_photo(0)).embeddings(1)
    pd.testing.assert_frame_equal(*(model.predict([make_photo(0), make_photo(1)]) for model in (half, full)))


def test_scores_that_are_never_finite_give_no_label(backbone):
    @dataclass(frozen=True)
    class Broken(ttlkit.Method):
        def scores(self, batch, task):
            logits = CLIP().scores(batch, task)
            logits[[sample.image.width == 13 for sample in batch]] = torch.nan
            return logits

    with pytest.warns(UnreadablePhoto, match="not finite"):
        table = ttlkit.Classifier(CLASSES, Broken, backbone=backbone).predict(
            [make_photo(0, (13, 9)), make_photo(1)]
        )
    assert table.label.isna().tolist() == [True, False]


def test_the_csv_is_safe_in_excel(model, photos, tmp_path):
    table = model.predict(photos, top_k=4, out=tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbfimage,label,confidence,")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == list(table) and [row[0] for row in rows] == table.image.tolist()
    assert set(rows[0][1:9:2]) == {"cat", "'=dog()", "sea lion", "żuraw"}


def test_an_interrupted_csv_is_resumed(model, photos, tmp_path, monkeypatch):
    whole, out = tmp_path / "whole.csv", tmp_path / "out.csv"
    model.predict(photos, out=whole)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        scored_images(patch, stop_after=4)
        model.predict(photos, out=out)
    written = out.read_bytes()
    assert written.count(b"\n") == 5
    seen = scored_images(monkeypatch)
    model.predict(photos, out=out)
    assert len(seen) == 2 and out.read_bytes() == whole.read_bytes()


def test_new_changed_and_mended_photos_are_brought_into_the_csv(model, photos, tmp_path, monkeypatch):
    out = tmp_path / "out.csv"
    (photos / "bad.jpg").touch()
    with pytest.warns(UnreadablePhoto):
        model.predict(photos, out=out)
    (photos / "bad.jpg").unlink()
    make_photo(20).save(photos / "0 é,.PNG")
    make_photo(21).save(photos / "00.png")
    seen = scored_images(monkeypatch)
    model.predict(photos, out=out)
    assert len(seen) == 2
    model.predict(photos, out=tmp_path / "fresh.csv")
    assert out.read_bytes() == (tmp_path / "fresh.csv").read_bytes()


@pytest.mark.parametrize("change", ["foreign", "classes", "seed", "top_k"])
def test_other_results_are_never_overwritten(model, photos, tmp_path, change):
    out, top_k = tmp_path / "out.csv", 2 if change == "top_k" else 1
    if change != "foreign":
        model.predict(photos, out=out)
    if change == "foreign":
        with out.open("a") as file:
            file.write("my note")
    if change in ("classes", "seed"):
        classes = CLASSES[:3] if change == "classes" else CLASSES
        model = ttlkit.TTL(classes, backbone=model.backbone, views=8, seed=int(change == "seed"))
    before = out.read_bytes()
    with pytest.raises(InputError, match="already holds other results"):
        model.predict(photos, out=out, top_k=top_k)
    assert out.read_bytes() == before


def test_the_plot_shows_every_view_and_keeps_names_as_text(backbone):
    figure = ttlkit.TTL(["$\\bad$", "dog"], backbone=backbone, views=12).plot(make_photo(0))
    figure.draw_without_rendering()
    views, _, weights, answer = figure.axes
    assert len(views.images) == 12 and sum(bar.get_height() for bar in weights.patches) == pytest.approx(100)
    assert {label.get_text() for label in answer.get_yticklabels()} == {"$\\bad$", "dog"}


def test_the_command(tiny_weights, photos, tmp_path, capsys):
    (tmp_path / "classes.txt").write_bytes("\ufeffcat: a small feline\r\n\r\n dog \r\n".encode())
    command = [
        "predict",
        str(photos),
        "--classes-file",
        str(tmp_path / "classes.txt"),
        "--backbone",
        tiny_weights,
    ]
    assert main(command) == 0
    printed = capsys.readouterr()
    expected = ttlkit.Classifier({"cat": "a small feline", "dog": ""}, backbone=tiny_weights).predict(photos)
    assert [line.split()[2:4] for line in printed.out.splitlines()[1:]] == [
        [label, f"{confidence:.3f}"] for label, confidence in zip(expected.label, expected.confidence)
    ]
    (photos / "cut.png").write_bytes((photos / "0 é,.PNG").read_bytes()[:200])
    assert main([*command, "--out", str(tmp_path / "a.csv")]) == 1
    printed = capsys.readouterr()
    assert "cut.png" in printed.err and "answers for 6 of 7 photos" in printed.out
    assert pd.read_csv(tmp_path / "a.csv").label.count() == 6


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--classes", "cat"], "two classes"),
        (["--classes", "cat,Cat"], "repeated"),
        (["--classes", "cat," + "very " * 80], "77 tokens"),
        (["--method", "tll"], "Unknown method"),
        (["--top-k", "0"], "top_k"),
        (["--seed", "-1"], "seed"),
        (["--out", "nowhere/a.csv", "--backbone", "never/loaded"], "Cannot write"),
        (["--out", "a.xlsx"], ".csv"),
    ],
)
def test_the_command_gives_one_line_for_bad_input(tiny_weights, photos, capsys, arguments, cause):
    assert main(["predict", str(photos), "--classes", "a,b", "--backbone", tiny_weights, *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_help_and_import_load_no_heavy_library():
    code = "import sys, json, ttlkit.cli; ttlkit.cli.make_parser(); print(json.dumps(list(sys.modules)))"
    modules = json.loads(subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout)
    assert not {"torch", "pandas", "numpy", "matplotlib"} & set(modules)


def test_a_csv_that_excel_has_locked_for_a_while_stops_nothing(model, photos, tmp_path, monkeypatch):
    model.predict(photos, out=tmp_path / "whole.csv")
    seen, opened = scored_images(monkeypatch, stop_after=5), Path.read_bytes

    def locked(path, *arguments, **options):
        if path.name == "out.csv" and len(seen) in (2, 3):
            raise PermissionError(13, "Permission denied")
        return opened(path, *arguments, **options)

    monkeypatch.setattr(Path, "read_bytes", locked)
    with pytest.raises(KeyboardInterrupt):
        model.predict(photos, out=tmp_path / "out.csv")
    out, whole = ((tmp_path / name).read_bytes().splitlines() for name in ("out.csv", "whole.csv"))
    assert out == whole[:6]


def test_other_images_in_memory_do_not_replace_earlier_results(model, tmp_path, monkeypatch):
    model.predict(make_photo(0), out=tmp_path / "a.csv")
    seen = scored_images(monkeypatch)
    assert len(model.predict([make_photo(0), make_photo(1)], out=tmp_path / "a.csv")) == 2 and len(seen) == 1
    before = (tmp_path / "a.csv").read_bytes()
    model.predict([make_photo(2), make_photo(3)], out=tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes().startswith(before) and len(pd.read_csv(tmp_path / "a.csv")) == 4


def test_tent_refuses_too_few_photos_for_a_step(backbone, photos, benchmark_folder):
    with pytest.raises(InputError, match="on 6 it would be plain CLIP"):
        ttlkit.Classifier(CLASSES, "tent:batch=6", backbone=backbone).predict(photos)
    with pytest.raises(InputError, match="on 12 it would be plain CLIP"):
        ttlkit.evaluate("tent", benchmark_folder, backbone=backbone)
    table = ttlkit.Classifier(CLASSES, "tent:batch=5:lr=0.1", backbone=backbone).predict(photos)
    assert (abs(table.confidence - table.clip_confidence) > 1e-3).tolist() == [False] * 5 + [True]


def test_photos_in_which_nothing_was_detected_are_counted(backbone, photos):
    class Blind(ttlkit.Method):
        def scores(self, batch, task):
            return Scores(CLIP().scores(batch, task), [{"found": s.image.width == 13} for s in batch])

    with pytest.warns(UserWarning, match="Nothing was detected in 6 of"):
        ttlkit.Classifier(CLASSES, Blind, backbone=backbone).predict([photos, make_photo(0, (13, 9))])


def test_ttls_confidence_is_clips_probability_of_its_label(backbone, tmp_path):
    model, photos = ttlkit.TTL(CLASSES, backbone=backbone, views=8, lr=0.5), list(map(make_photo, range(8)))
    table = model.predict(photos, top_k=2, out=tmp_path / "a.csv")
    assert (table.label != table.clip_label).any()
    steps = [model.adapt(photo) for photo in photos]
    before = torch.stack([step.view_logits[0] for step in steps]).softmax(-1)
    raw, ranks = torch.stack([step.logits for step in steps]).softmax(-1).topk(2)
    np.testing.assert_allclose(table[["confidence", "confidence_2"]], before.gather(1, ranks), atol=1e-4)
    records = ttlkit.read_records(tmp_path / "a.csv.records").query("method != 'clip'")
    np.testing.assert_allclose(records.sort_values("position").confidence, raw[:, 0], atol=1e-4)


def test_by_default_one_more_photo_revises_the_saved_answers(backbone, photos, tmp_path):
    model, out = ttlkit.Classifier(CLASSES, backbone=backbone), tmp_path / "a.csv"
    assert model.method.name == "consensus"
    before = model.predict(photos, out=out).set_index("image").confidence
    make_photo(99).save(photos / "new.png")
    model.predict(photos, out=out)
    saved, afresh = (t.set_index("image").confidence for t in (pd.read_csv(out), model.predict(photos)))
    np.testing.assert_allclose(saved[afresh.index], afresh, atol=1e-3)
    assert len(saved) == len(before) + 1 and (afresh[before.index] != before).any()


def test_a_files_bytes_are_a_photo(model, photos):
    path = photos / "0 é,.PNG"
    table = model.predict([path, path.read_bytes()])
    assert table.label[0] == table.label[1] and table.confidence[0] == pytest.approx(table.confidence[1])


@pytest.mark.parametrize("method", [Window(), Window(None), "tent:batch=2:lr=0.1"])
def test_calls_that_keep_their_state_are_one_stream(backbone, method):
    photos = list(map(make_photo, range(6)))
    whole = ttlkit.Classifier(CLASSES, method, backbone=backbone).predict(photos).confidence
    model = ttlkit.Classifier(CLASSES, method, backbone=backbone, keep_state=True)
    for _ in range(2):
        parts = model.predict(photos[0]), model.predict(photos[1:4], top_k=2), model.predict(photos[4:])
        np.testing.assert_allclose(pd.concat(parts).confidence, whole, atol=1e-4)
        model.reset()


@pytest.mark.parametrize("method", ["consensus", "ensemble", "calip", "stata:prompts=seven"])
def test_a_class_too_long_for_a_methods_own_templates_is_refused_before_any_photo(backbone, method):
    classes = {"cat": "big " * 70, "dog": ""}
    ttlkit.ZeroShot(classes, backbone=backbone)
    with pytest.raises(InputError, match="77 tokens"):
        ttlkit.Classifier(classes, method, backbone=backbone)


@pytest.mark.parametrize(("setting", "advice"), [("views", "has it: .*ttl,"), ("veiws", r"doubt\.$")])
def test_a_setting_of_another_method_names_that_method(backbone, setting, advice):
    with pytest.raises(InputError, match=f"consensus has no setting '{setting}'.*{advice}"):
        ttlkit.Classifier(CLASSES, backbone=backbone, **{setting: 16})


@pytest.mark.parametrize("method", ["consensus", "ensemble", "calip", "stata:prompts=seven"])
def test_templates_that_overflow_are_encoded_in_fp32(method):
    model = tiny_clip()
    model.transformer.resblocks[0].mlp.c_fc.weight.data *= 1e6
    half, full = (
        ttlkit.Classifier(CLASSES, method, backbone=Backbone(model, "cpu", precision)).predict(make_photo(0))
        for precision in ("fp16", "fp32")
    )
    assert half.label[0] == full.label[0]
    assert half.confidence[0] == pytest.approx(full.confidence[0], abs=0.02)
