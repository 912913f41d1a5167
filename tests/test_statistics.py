from math import isnan

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar

from ttlkit.records import statistics


def scores(right, images):
    return (np.arange(images) < right).astype(float)


def gains(won, lost, tied):
    return np.repeat([1.0, -1.0, 0.0], [won, lost, tied])


def coverage(estimates, truth):
    return np.mean([found.low <= truth <= found.high for found in estimates])


@pytest.mark.parametrize(("right", "images"), [(0, 1), (1, 1), (7, 20), (300, 300)])
def test_accuracy_has_scipys_wilson_interval(right, images):
    found = statistics.accuracy(scores(right, images))
    expected = stats.binomtest(right, images).proportion_ci(method="wilson")
    assert (found.low, found.high) == approx((100 * expected.low, 100 * expected.high))


@pytest.mark.parametrize(("won", "lost"), [(0, 0), (1, 0), (5, 5), (12, 3), (2, 30)])
def test_p_is_statsmodels_exact_mcnemar(won, lost):
    found = statistics.difference([gains(won, lost, 50)], [1])
    assert (found.p, found.test) == (approx(mcnemar([[50, won], [lost, 0]]).pvalue), "McNemar")


def test_the_paired_interval_is_scipys_t_interval_with_one_more_win_and_loss():
    found = statistics.difference([gains(12, 3, 85)], [1])
    expected = stats.ttest_1samp(100 * gains(13, 4, 85), 0).confidence_interval()
    assert (found.value, found.low, found.high) == approx((9, *expected))


def test_weighted_or_fractional_gains_get_no_mcnemar_test():
    assert statistics.difference([gains(5, 1, 10)] * 2, [1, 1]).test == "McNemar"
    assert statistics.difference([gains(5, 1, 10)] * 2, [9, 1]).test == "t"
    assert statistics.difference([gains(5, 1, 10) / 2], [1]).test == "t"


def test_large_samples_give_the_textbook_stratified_interval():
    found = statistics.weighted_accuracy([scores(9000, 10000), scores(5000, 10000)], [3, 1])
    margin = 1.96 * (0.75**2 * 0.09 / 10000 + 0.25**2 * 0.25 / 10000) ** 0.5 * 100
    assert (found.value, found.low, found.high) == approx((80, 80 - margin, 80 + margin), abs=0.02)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1), min_size=1, max_size=4))
def test_intervals_are_open_in_range_hold_their_value_and_mirror(groups):
    ours, theirs = ([np.array(group, float)[:, side] for group in groups] for side in (0, 1))
    weights = range(1, len(groups) + 1)
    for found in statistics.weighted_accuracy(ours, weights), statistics.worst_group(ours):
        assert 0 <= found.low <= found.value <= found.high <= 100 + 1e-9 and found.high - found.low > 1
    for compare in (
        lambda a, b: statistics.difference([x - y for x, y in zip(a, b, strict=True)], weights),
        statistics.worst_group_difference,
    ):
        found, back = compare(ours, theirs), compare(theirs, ours)
        assert -100 <= found.low <= found.value <= found.high <= 100 and found.high - found.low > 1
        assert (found.low, found.high, found.p) == approx((-back.high, -back.low, back.p))


def test_methods_that_always_agree_still_have_an_interval():
    found = statistics.difference([gains(0, 0, 100)], [1])
    assert (found.value, found.p) == (0, 1) and -4 < found.low < -2 and 2 < found.high < 4


@pytest.mark.parametrize("images", [10, 100])
def test_weighted_intervals_cover_the_truth(images):
    random = np.random.default_rng(0)
    weights, right = np.array([0.73, 0.04, 0.01, 0.22]), np.array([0.97, 0.7, 0.4, 0.9])
    drawn = [list(1.0 * (random.random((4, images)) < right[:, None])) for _ in range(400)]
    assert coverage((statistics.weighted_accuracy(d, weights) for d in drawn), 100 * weights @ right) > 0.93
    drawn = random.choice([1.0, -1.0, 0.0], (400, 4, images), p=[0.08, 0.02, 0.9])
    assert coverage((statistics.difference(list(d), weights) for d in drawn), 6) > 0.93


@pytest.mark.parametrize(
    ("ours", "theirs"), [([0.7] * 4, [0.7] * 4), ([0.7] * 4, [0.9, 0.9, 0.6, 0.9]), ([0.9, 0.5], [0.4, 0.9])]
)
def test_worst_group_intervals_cover_the_truth_also_when_groups_tie(ours, theirs):
    random = np.random.default_rng(0)
    hardness = random.random((300, len(ours), 50))
    other = np.where(random.random(hardness.shape) < 0.5, hardness, random.random(hardness.shape))
    a, b = 1.0 * (hardness < np.c_[ours]), 1.0 * (other < np.c_[theirs])
    assert coverage((statistics.worst_group(list(x)) for x in a), 100 * min(ours)) > 0.93
    found = [statistics.worst_group_difference(list(x), list(y)) for x, y in zip(a, b, strict=True)]
    assert coverage(found, 100 * (min(ours) - min(theirs))) > 0.93
    assert all((f.p < 0.05) == (f.low > 0 or f.high < 0) for f in found)


def test_no_images_give_no_estimate():
    none = np.empty(0)
    assert isnan(statistics.accuracy(none).value) and isnan(statistics.worst_group([none]).value)
    assert isnan(statistics.difference([none, gains(1, 1, 1)], [1, 1]).value)


def test_calibration_error_of_a_hand_worked_case():
    # Sure and half right: 0.5 off. At 0.3 and always right: 0.7 off. The errors must not cancel.
    correct, confidence = np.array([1.0, 0, 1, 1, 0]), np.array([1, 1.0000001, 0.3, 0.3, np.nan])
    assert statistics.calibration_error(correct, confidence) == approx(60)


@pytest.mark.parametrize(
    ("right", "images", "classes", "alarm"),
    [
        (0, 50, 1000, True),
        (30, 300, 10, True),
        (100, 400, 2, True),  # swapped
        (0, 3, 1000, False),
        (1, 8, 10, False),
        (517, 1000, 2, False),  # CLIP on UrbanCars, in TTR's Table 7
        (1, 4, 2, False),
        (232, 3333, 100, False),  # PromptAlign on Aircraft, in TTL's Table 2
        (126, 300, 10, False),
        (5, 5, 1, False),
    ],
)
def test_the_alarm_sounds_only_on_evidence(right, images, classes, alarm):
    assert statistics.near_chance(statistics.accuracy(scores(right, images)), classes) == alarm
