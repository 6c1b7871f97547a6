from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from kinelens.analysis.rods.count import decode_rods
from kinelens.analysis.rods.step_limits import adapt_to_temporal_model, fit_step_limits
from kinelens.analysis.segment_metrics import compute_segment_metrics
from tests.fakes import build_scored_recording


def test_edit_score_and_f1_of_an_oversegmented_sequence():
    labels, predicted = np.array([0] * 10 + [1] * 10), np.array([0] * 4 + [2] + [0] * 3 + [1] * 12)
    expected = {"edit_score": 2 / 4, "f1_10": 4 / 6, "f1_25": 4 / 6, "f1_50": 2 / 6}
    assert compute_segment_metrics(predicted, labels, [0]) == pytest.approx(expected, abs=1e-4)
    assert compute_segment_metrics(predicted, labels, [0, 10])["edit_score"] == (1 / 4 + 1) / 2


@pytest.mark.parametrize(
    ("step", "expected_missing"),
    [("b:6:0.7", ()), ("b:6:0.55", ("b",)), ("b:1.5", ("b",)), ("b:30", ("b",))],
)
def test_steps_outside_the_fitted_limits_make_a_rod_doubtful(step, expected_missing):
    recording = build_scored_recording(f"a:3 {step} c:3", Path("shift.mp4"))
    limits = {"b": fit_step_limits([0.9, 0.95], [6, 8])}
    (rod,) = decode_rods(replace(recording, step_limits=limits), ["a", "b", "c"]).rods
    assert rod.missing == expected_missing


@pytest.mark.parametrize(
    ("script", "held_out_peak", "expected_status"),
    [
        ("a:0.25:0.3 b:3 c:3", 0.2, "confirmed"),
        ("a:0.25:0.3 b:3 c:3", 0.9, "doubtful"),
        ("a:0.25:0.3 b:3:0.55 c:3", 0.2, "doubtful"),
        ("b:3 c:3", 0.2, "doubtful"),
        ("a:3 b:3 c:0.25:0.3", 0.2, "doubtful"),
        ("a:3 b:3 c:3:0.48", 0.2, "doubtful"),
    ],
)
def test_one_weak_step_counts_only_among_clear_ones(script, held_out_peak, expected_status):
    recording = build_scored_recording(script, Path("shift.mp4"))
    limits = dict.fromkeys("abc", adapt_to_temporal_model(fit_step_limits([held_out_peak], [3])))
    (rod,) = decode_rods(replace(recording, step_limits=limits), ["a", "b", "c"]).rods
    assert rod.status == expected_status
