import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from conftest import make_photo, tiny_clip
from hypothesis import given
from hypothesis import strategies as st
from skimage.filters import threshold_otsu
from torch.testing import assert_close

import ttlkit
from bookkit import replay
from ttlkit.methods.ttr_plus import TTRPlus
from ttlkit.records.packing import pack
from ttlkit.segmentation.background_bias import Calibration, Looks, calibrate
from ttlkit.segmentation.dense import core_of, dense_features, otsu
from ttlkit.segmentation.fills import close_up

ROOT = Path(__file__).parents[1]
GENERAL = "a photo of an animal."


def two_classes(core, background, close_up=None, whole=0):
    """Looks with these margins for the second class."""
    margins = core, background, core if close_up is None else close_up, whole
    return Looks(*(np.array([-margin / 2, margin / 2]) for margin in margins))


def test_dense_features_are_query_query_attention_on_open_clips_own_weights(backbone):
    visual, hidden = backbone.model.visual, torch.linspace(-2, 2, 2 * 17 * 32).sin().view(2, 17, 32) * 3
    block = visual.transformer.resblocks[-1]
    projected = block.ln_1(hidden) @ block.attn.in_proj_weight.T + block.attn.in_proj_bias
    q, _, v = projected.chunk(3, -1)
    heads = [(a @ a.mT / 4).softmax(-1) @ b for a, b in zip(q.chunk(2, -1), v.chunk(2, -1))]
    expected = visual.ln_post(block.attn.out_proj(torch.cat(heads, -1)))[:, 1:] @ visual.proj
    assert_close(dense_features(backbone.vision, hidden), expected / expected.norm(dim=-1, keepdim=True))


@given(st.integers(0, 1000))
def test_otsu_is_scikit_images(seed):
    values = np.random.default_rng(seed).integers(0, 10_000, 49)
    assert otsu(torch.tensor(values)[None].double())[0].tolist() == (values > threshold_otsu(values)).tolist()


def test_the_core_loses_lone_patches_and_holes_and_is_never_empty():
    likeness = torch.zeros(2, 12, 12)
    likeness[0, 2:7, 2:7] = likeness[0, 10, 10] = 1
    likeness[0, 4, 4] = 0
    core, flat = core_of(likeness)
    assert core[2:7, 2:7].all() and core.sum() == 25
    assert flat.all()


def test_a_close_up_fills_the_frame_and_keeps_the_shape(make_batch):
    (sample,) = make_batch(0)
    mask = np.zeros((4, 4), bool)
    mask[1:3, 3] = True  # 16 pixels high and 8 wide, so twice enlarged
    pixels, part = close_up(sample, mask), sample.views(1)[..., 8:24, 24:]
    assert not pixels[..., :4].any() and not pixels[..., 28:].any()
    shrunk = torch.nn.functional.avg_pool2d(pixels[..., 8:24], 2)
    assert_close(shrunk[..., 2:-2], part[..., 2:-2], atol=0.05, rtol=0)


def test_calibration_by_hand():
    # Centred, the second class has backgrounds of 5 and -3: a mean of 1 and a deviation of 4. So the slack is
    # 5.62 - 5.12 and the bias 0.5. Its evidence is 1 and its core 2, so the offset is 1.
    state = {}
    settings = Calibration(leak=0.5, reach=5.62, largest_bias=9, one_sided=0.42, matched=0.3, narrowest=1)
    for background in [-6, 10] * 50:
        logits, trust = calibrate(np.array([7.0, 9.0]), two_classes(4, background), state, settings)
    np.testing.assert_allclose(logits, np.array([-1, 1]) * (1 + 1 - 0.5 * 4 - 0.5))
    assert trust == pytest.approx([0.5])  # 1/4 and an error of 1/10 are five sixths of the limit


@pytest.mark.parametrize("share", [0, 0.2, 0.5, 1])
@pytest.mark.parametrize("bias", [-1.2, 0, 1.2])
def test_a_biased_threshold_is_found_whatever_the_share_of_the_classes(bias, share):
    rng = np.random.default_rng(0)
    labels, pulls = rng.random(800) < share, rng.choice([-4, 4], 800)
    cores = bias + 2 * labels - 1 + 0.3 * pulls + rng.normal(0, 0.1, 800)
    looks = [two_classes(core, bias + pull, whole=core) for core, pull in zip(cores, pulls)]
    assert (replay.predictions(looks) == labels)[400:].all()


@pytest.mark.parametrize(
    "stream",
    ["one kind of background", "backgrounds that hardly differ", "matching backgrounds", "a few images"],
)
def test_a_stream_that_cannot_show_the_bias_gets_clips_logits(stream):
    rng, state = np.random.default_rng(0), {}
    sides = rng.choice([-1, 1], 300)
    cores, backgrounds = {
        "one kind of background": (rng.normal(4, 2, 300), rng.normal(5, 2, 300)),
        # The prompts' bias happens to cancel what this one kind of background favours.
        "backgrounds that hardly differ": (rng.normal(-1, 2, 300), 1.9 * sides),
        "matching backgrounds": (rng.normal(3 * sides), rng.normal(4 * sides)),
        "a few images": (-sides[:25], 4 * sides[:25]),
    }[stream]
    for core, background in zip(cores, backgrounds):
        looks = two_classes(core, background, whole=rng.normal())
        np.testing.assert_array_equal(TTRPlus().decide(looks, state), looks.whole)


@pytest.mark.parametrize("backbone_name", ["ViT-B-32/openai", "ViT-B-16/openai", "ViT-L-14/openai"])
def test_no_single_group_of_real_validation_birds_falls_five_points_below_clip(backbone_name):
    table = pd.read_csv(ROOT / "results/ttr-plus-development.csv")
    for group, rows in table[table.backbone == backbone_name].groupby("group"):
        looks = [two_classes(*margins) for margins in rows[list(Looks._fields)].to_numpy()]
        label = group.startswith("waterbird")
        assert (replay.predictions(looks) == label).mean() >= ((rows.whole > 0) == label).mean() - 0.05


@given(st.integers(0, 1000), st.integers(1, 6))
def test_classes_are_treated_alike_and_a_shift_of_all_logits_changes_no_probability(seed, classes):
    rng = np.random.default_rng(seed)
    order, states = rng.permutation(classes), ({}, {})
    for logits in rng.normal(0, 4, (60, 4, classes)):
        plain = TTRPlus().decide(Looks(*logits), states[0])
        moved = TTRPlus().decide(Looks(*logits[:, order] + rng.normal(size=(4, 1))), states[1])
        np.testing.assert_allclose(moved - moved.mean(), (plain - plain.mean())[order], atol=1e-9)


def test_with_many_classes_it_leans_on_the_whole_image():
    looks = Looks(*np.eye(20)[[0, 5, 0, 1]])
    assert TTRPlus(calibrated=False).decide(looks, {}).argmax() == 1


def test_a_replay_gives_the_runs_own_answers(backbone, benchmark_folder, tmp_path):
    variants = ["", ":evidence=core", ":evidence=whole", ":evidence=close-up", ":calibrated=false", ":leak=1"]
    methods = [f"ttr-plus:general={GENERAL}{variant}" for variant in variants]
    options = {"backbone": backbone, "out": tmp_path / "out", "progress": False}
    runs = [ttlkit.evaluate([method], benchmark_folder, **options) for method in methods]
    looks = replay.looks_of(runs[0])
    assert len(looks) == 9  # the development quarter is left out
    for method, run in zip(methods, runs):
        assert replay.predictions(looks, method).tolist() == run.prediction.tolist()
    clip = ttlkit.evaluate("clip", benchmark_folder, limit=9, **options)
    confidence = [torch.tensor(Looks(*each).whole).softmax(0).max() for each in looks]
    np.testing.assert_allclose(confidence, clip.confidence, atol=2e-3)


def test_draws_have_the_proportions_and_cover_every_image():
    groups = np.repeat(["a", "b", "c"], 40)
    labels, stream = (groups == "b").astype(int), replay.Stream({"a": 4, "b": 1}, "by class, reversed")
    draws = [replay.draw(groups, labels, stream, number) for number in range(4)]
    assert all("".join(groups[rows]) == "b" * 10 + "a" * 40 for rows in draws)
    assert pd.Series(np.concatenate(draws)).value_counts().sort_index().tolist() == [4] * 40 + [1] * 40


def test_a_replay_scores_streams_of_unequal_length_as_each_alone():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], 150)
    cores, backgrounds = rng.normal(2 * labels - 1), rng.choice([-4, 4], 300)
    looks = np.array([two_classes(c, b, whole=c + b) for c, b in zip(cores, backgrounds)], dtype=np.float16)
    details = [json.dumps({"looks": pack(each)}) for each in looks]
    rows = pd.DataFrame({"details": details, "label": labels, "group": "", "prediction": 0})
    streams = {"both": replay.Stream({0: 1, 1: 1}), "short": replay.Stream({0: 0, 1: 1}, length=100)}
    table = replay.replay(rows, streams, draws=2)
    assert table.n.tolist() == [300, 300, 100, 100]
    for (name, number), row in table.iterrows():
        order = replay.draw(labels, labels, streams[name], number)
        right = pd.Series(replay.predictions(looks[order]) == labels[order])
        assert row.average == pytest.approx(100 * right.mean())
        assert row.worst == pytest.approx(100 * right.groupby(labels[order]).mean().min())
        assert row.clip_average == pytest.approx(100 * (looks[order, 3].argmax(-1) == labels[order]).mean())


def test_the_defaults_are_the_winner_of_the_recorded_search():
    script = runpy.run_path(str(ROOT / "scripts/tuning/ttr_plus_settings.py"))
    winner = script["best"](pd.read_csv(ROOT / "results/ttr-plus-search.csv"))
    assert winner.spare > 0
    assert all(getattr(TTRPlus(), name) == winner[name] for name in Calibration._fields)


def test_predict_takes_one_photo_and_names_what_is_missing(backbone):
    model = ttlkit.Classifier(["cat", "dog"], "ttr-plus", general=GENERAL, backbone=backbone)
    table = model.predict([make_photo(0), make_photo(0, (1, 1))])
    assert set(table.label) <= {"cat", "dog"} and table.confidence.between(0.5, 1).all()
    with pytest.raises(ttlkit.InputError, match="ttr-plus:general=TEXT"):
        ttlkit.Classifier(["cat", "dog"], "ttr-plus", backbone=backbone)
    for setting in (
        "leak=2",
        "leak=nan",
        "reach=-1",
        "reach=inf",
        "evidence=none",
        "matched=0",
        "narrowest=-1",
        "one_sided=nan",
    ):
        with pytest.raises(ttlkit.InputError, match=setting.partition("=")[0]):
            ttlkit.Classifier(["cat", "dog"], f"ttr-plus:{setting}", general=GENERAL, backbone=backbone)


def test_a_backbone_whose_patches_are_not_in_the_joint_space_is_refused():
    pooled = ttlkit.Backbone(tiny_clip(attentional_pool=True, attn_pooler_heads=2), "cpu", "fp32")
    with pytest.raises(ttlkit.InputError, match="pools by attention"):
        ttlkit.Classifier(["cat", "dog"], "ttr-plus", general=GENERAL, backbone=pooled)


def test_streams_side_by_side_are_answered_as_each_alone():
    looks = np.random.default_rng(0).normal(0, 3, (30, 4, 5, 2))
    alone = [replay.predictions(looks[:, :, stream]) for stream in range(5)]
    assert replay.predictions(looks).T.tolist() == np.array(alone).tolist()
