import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
import skimage.data
from conftest import make_photo, tiny_clip

import ttlkit
from bookkit import costs
from bookkit.cores import Core, filled, plot_cores
from bookkit.general import with_general_prompts
from bookkit.masks import core_dice, dice_gain
from bookkit.verdicts import Evidence
from ttlkit.backbone import Backbone
from ttlkit.reporting.pictures import photos
from ttlkit.sample import Sample
from ttlkit.segmentation.fills import masked
from ttlkit.segmentation.masks import describe

LEFT = np.array([[True, False], [True, False]])


@pytest.mark.parametrize("fill", ["zero", "black", "white", "blur"])
def test_a_pictured_fill_is_what_the_model_sees(fill):
    backbone = Backbone(tiny_clip(image_size=64), "cpu", "fp32")
    sample = Sample(make_photo(0), backbone)
    seen = 255 * (masked(sample, LEFT, fill)[0] * backbone.std + backbone.mean).permute(1, 2, 0)
    np.testing.assert_allclose(filled(sample.crops(1)[0].numpy(), LEFT, fill), seen, atol=0.51)


def test_only_a_rerun_shows_benchmark_images(benchmark_folder, backbone, monkeypatch):
    records = ttlkit.evaluate("ttr:general=a pet", benchmark_folder, backbone=backbone, scale="quick")
    records = records.assign(dataset=str(benchmark_folder), method="ttr", backbone="tiny")
    assert list(photos("quick", records)) == list(records.image[-3:])
    whole, core, lacking = plot_cores("quick", records, {"a": Core("ttr", "tiny", "black"), "b": Core()}).axes
    kept = core.images[0].get_array().any(-1).mean()
    assert kept == pytest.approx(json.loads(records.details.iloc[-3])["area"], abs=0.01)
    assert lacking.texts[0].get_text() == "not run"

    monkeypatch.setattr("ttlkit.data.load", None)
    np.testing.assert_array_equal(photos("published", records)["coffee"], skimage.data.coffee())


def test_every_free_photo_has_a_stored_mask_for_each_backbone():
    cores = {name: Core(backbone=f"ViT-{name}/openai") for name in ("B-32", "B-16", "L-14")}
    figure = plot_cores("published", pd.DataFrame({"dataset": ["waterbirds"]}), cores, which=[0, 1, 2])
    assert [len(axes.images) for axes in figure.axes] == [1] * 12


def test_dice_is_paired_by_image_and_skips_what_the_detector_missed():
    def row(method, backbone, image, mask, **more):
        return [method, backbone, image, json.dumps(describe(mask) | more)]

    everything = np.ones((2, 2), bool)
    rows = [row("sam", "a", image, LEFT, found=image != "z") for image in "xyz"]
    rows += [row("ttr", "a", image, LEFT) for image in "zyx"]
    rows += [row("ttr", "b", "x", everything), row("ttr", "b", "y", ~LEFT)]
    records = pd.DataFrame(rows, columns=["method", "backbone", "image", "details"])
    records = records.assign(dataset="waterbirds", prediction=0, stream="")
    a, b = (core_dice(records, "sam", backbone) for backbone in "ab")
    assert a.to_dict() == {"x": 100, "y": 100}
    assert b.to_dict() == pytest.approx({"x": 200 / 3, "y": 0})
    gain = dice_gain(a, b)
    assert (gain.value, gain.n) == (pytest.approx(200 / 3), 2)
    assert gain.high - gain.value == pytest.approx(12.706 * 100 / 3, rel=1e-4)  # Student's t, one degree
    assert not dice_gain(a, b[:1])


def test_datasets_with_different_general_prompts_pool():
    datasets, run = ["flowers102", "eurosat"], partial(ttlkit.evaluate, limit=50, scale="published")
    ttr, clip = with_general_prompts(run, datasets), run("clip", datasets)
    gain = Evidence(pd.concat([ttr, clip])).gain("ttr")
    expected = 100 * ((ttr.prediction == ttr.label).mean() - (clip.prediction == clip.label).mean())
    assert (gain.n, gain.value) == (100, pytest.approx(expected))


def test_only_settings_that_cost_nothing_share_a_timing():
    assert costs.seconds("tie:training=validation") == costs.timings("methods").seconds["tie"]
    assert costs.seconds("detr:target=bird") == costs.timings("segmenters").seconds["detr"]
    assert np.isnan(costs.seconds("ttl:views=7"))
