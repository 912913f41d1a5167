"""What the chapters on TTR compute from records, against cases worked by hand."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from bookkit import outlines, thresholds
from ttlkit.segmentation import masks


def rows(method, details):
    return pd.DataFrame(
        {"method": method, "backbone": "b", "image": range(len(details)), "details": map(json.dumps, details)}
    )


def test_overlaps_skip_images_without_a_reference_and_records_without_a_mask():
    left, top_left, middle = np.zeros((3, 4, 4), bool)
    left[:, :2] = top_left[:2, :2] = middle[1:3, 1:3] = True
    ours = rows("ttr", [masks.describe(mask) for mask in (top_left, top_left, left, left)])
    truths = [masks.describe(left), masks.describe(middle), masks.describe(left) | {"found": False}]
    records = pd.concat([ours, rows("sam", truths), rows("clip", [{}] * 4)])

    found = outlines.overlaps(records, "sam")
    assert found.method.tolist() == ["ttr", "ttr", "sam", "sam"]
    assert found.dice.tolist() == pytest.approx([2 * 4 / 12, 2 * 1 / 8, 1, 1])
    assert found.disc.tolist()[:2] == pytest.approx([2 * 2 / 12, 1])  # a disc of four cells is `middle`
    assert found.area.tolist() == [0.25, 0.25, 0.5, 0.25]


def test_the_stored_outline_of_the_duck_fits_the_drawing():
    panel = Figure().subplots()
    outlines.draw(panel, "bird", "", outlines.stored_mask("bird", "detr-sam"), "black")
    pixels = np.asarray(panel.images[0].get_array(), int)
    kept = pixels[pixels.any(-1)]
    assert 0.05 < len(kept) / 224**2 < 0.2
    assert (kept[:, 1] > kept[:, 0] + 20).mean() < 0.05  # the forest is green, and the duck is not


def test_leaning_recovers_the_difference_of_the_logits():
    records = pd.DataFrame({"prediction": [1, 0, 1], "confidence": [1 / (1 + math.exp(-2)), 0.75, 1.0]})
    leanings = thresholds.leaning(records).tolist()
    assert leanings[:2] == pytest.approx([2, -math.log(3)]) and 10 < leanings[2] < math.inf


def test_the_best_threshold_serves_the_worst_group_and_not_the_average():
    leanings = np.array([-5, -4, -3.5, -3, -1.5, -2, -1])  # every image is called class 0
    records = pd.DataFrame({"prediction": 0, "confidence": 1 / (1 + np.exp(leanings))})
    records = records.assign(label=[0] * 5 + [1] * 2, group=["a"] * 5 + ["b"] * 2)
    best = thresholds.best_threshold(records)
    assert -3.001 < best.threshold < -2 and best.worst == 80
