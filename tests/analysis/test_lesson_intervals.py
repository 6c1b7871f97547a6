"""The unchecked margin and the spot check's interval, on simulated rooms."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.lesson_intervals import count_classes, simulate_spot_checks
from kinelens.analysis.lesson.checks import calibrate_counts
from kinelens.analysis.lesson.intervals import (
    MIN_MARGIN,
    UNMEASURED_MARGIN,
    compute_margin_interval,
    compute_model_margins,
    compute_wilson_interval,
)
from tests.classroom import RULES, WCA

CLASSES = ["looking_up", "reading", "turning", "empty"]


def compute_margins(room_count, predictions=("looking_up",), rules=RULES):
    """In each room, the model reads 8 of 100 heads that are up as turning."""
    confusion = {"looking_up": {"looking_up": 92, "turning": 8}}
    rooms = {str(index): confusion for index in range(room_count)}
    return compute_model_margins(rooms, count_classes(predictions, rules))


def simulate_room(fractions, accuracy, wrong_class="looking_up"):
    rng = np.random.default_rng(0)
    labels = rng.choice(CLASSES, 3000, p=fractions)
    is_correct = (rng.random(3000) < accuracy) & (labels != "empty")
    predictions = np.where(is_correct, labels, wrong_class)
    return count_classes(labels, RULES), count_classes(predictions, RULES)


def test_wilsons_interval_equals_scipys():
    expected = stats.binomtest(3, 20).proportion_ci(method="wilson")
    assert compute_wilson_interval(3 / 20, 20) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("room_count", [3, 4, 6, 30])
def test_the_margin_is_the_error_between_rooms_over_the_scored_fraction(room_count):
    margin = 0.08 * stats.t.ppf(0.975, room_count)
    assert compute_margins(room_count) == pytest.approx((margin, margin), rel=0.01)
    margins = compute_margins(room_count, ["looking_up"] * 4 + ["reading"])
    assert margins == pytest.approx((margin / 0.8, margin), rel=0.01)


def test_a_model_without_measured_errors_keeps_the_minimum_margin():
    rooms = {name: {"turning": {"turning": 9}} for name in "abc"}
    assert compute_model_margins(rooms, count_classes(["turning"], RULES)) == (MIN_MARGIN,) * 2


def test_an_unmeasured_model_gets_the_widest_interval_whatever_it_predicts():
    assert compute_margins(0) == (UNMEASURED_MARGIN, UNMEASURED_MARGIN)
    assert compute_margins(3, ["looking_up"] + ["reading"] * 9)[0] == UNMEASURED_MARGIN
    assert compute_margins(9, rules=WCA)[0] > compute_margins(9)[0]
    for value in (0, 0.5, 0.97):
        interval = compute_margin_interval(value, UNMEASURED_MARGIN)
        assert interval.contains(value)
        assert interval.half_width == pytest.approx(UNMEASURED_MARGIN)


@pytest.mark.parametrize(
    ("fractions", "accuracy"),
    [([0.4, 0.4, 0.15, 0.05], 0), ([0.4, 0.4, 0.15, 0.05], 0.8), ([0.9, 0.08, 0.02, 0], 0.99)],
)
def test_a_spot_check_covers_the_labels_however_wrong_the_model_is(fractions, accuracy):
    coverages = simulate_spot_checks(*simulate_room(fractions, accuracy), 150, 400)[:, 0]
    assert coverages.min() >= 0.925


def test_a_better_model_gives_a_narrower_checked_interval():
    poor_widths, good_widths = (
        simulate_spot_checks(*simulate_room([0.4, 0.4, 0.2, 0], accuracy), 150, 20)[:, 1]
        for accuracy in (0, 0.9)
    )
    assert (good_widths < 0.7 * poor_widths).all()


def test_calibration_reaches_the_corrected_fractions_and_keeps_the_order_of_seats():
    counts = count_classes(["looking_up"] * 9 + ["turning"] + ["looking_up", "turning"] * 5, RULES)
    target = count_classes(["looking_up"] * 2 + ["turning"] * 3, RULES).totals / 5
    calibrated = calibrate_counts(counts, counts.behaviours, target)
    assert calibrated.compute_score() == pytest.approx(0.4, abs=1e-4)
    first, second = (
        calibrated.select_rows(rows).compute_score() for rows in np.arange(20).reshape(2, 10)
    )
    assert first > second + 0.15
