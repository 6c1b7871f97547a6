"""The intervals of a term's means and changes."""

from datetime import date, timedelta

import numpy as np
import pytest

from kinelens import LessonRecord
from kinelens.analysis.term.trends import compute_trends


def build_record(week, score, margin=0.15, is_checked=False, **fields):
    return LessonRecord(
        lesson=f"{week} {fields}",
        directory="",
        date=str(date(2026, 3, 2) + timedelta(weeks=week)),
        score=score,
        score_low=score - margin,
        score_high=score + margin,
        grade="B" if is_checked else None,
        **fields,
    )


def test_only_checked_lessons_narrow_the_mean():
    (unchecked,) = compute_trends([build_record(week, 0.6) for week in range(9)])
    (checked,) = compute_trends([build_record(week, 0.6, is_checked=True) for week in range(9)])
    assert unchecked.mean == pytest.approx((0.6, 0.45, 0.75))
    assert checked.mean == pytest.approx((0.6, 0.55, 0.65))


@pytest.mark.parametrize(
    ("later_fields", "expected"),
    [
        ({}, "rising"),
        ({"room_key": "other"}, "unclear"),
        ({"model_digest": "adapted"}, "unclear"),
        ({"is_checked": True}, "unclear"),
    ],
)
def test_model_error_cancels_only_within_a_room_and_model(later_fields, expected):
    records = [
        build_record(week, 0.5 + 0.02 * week, **later_fields if week > 3 else {})
        for week in range(8)
    ]
    (trend,) = compute_trends(records)
    assert (trend.change.value, trend.direction) == (pytest.approx(0.14), expected)


def test_subject_does_not_mistake_another_class_for_a_change():
    records = [
        build_record(week, 0.8 if week < 4 else 0.4, class_name="BA"[week // 4], subject="Maths")
        for week in range(8)
    ]
    trends = compute_trends(records)
    assert [trend.name for trend in trends] == ["A", "B", "Maths"]
    assert (trends[2].change.value, trends[2].direction) == (0, "unclear")


def test_two_lessons_or_one_date_have_no_change():
    assert compute_trends([build_record(0, 0.2), build_record(1, 0.8)])[0].change is None
    assert compute_trends([build_record(0, score) for score in (0.2, 0.5, 0.8)])[0].change is None


def test_change_interval_covers_a_simulated_change():
    rng, covered_count = np.random.default_rng(0), 0
    for _ in range(200):
        biases, records = rng.normal(0, 0.075, 2), []
        for week in range(10):
            room, is_checked = int(week >= 6), rng.random() < 0.3
            error = rng.normal(0, 0.04) if is_checked else biases[room]
            score = 0.5 + 0.01 * week + rng.normal(0, 0.03) + error
            margin = 0.08 if is_checked else 0.15
            records.append(build_record(week, score, margin, is_checked, room_key=str(room)))
        change = compute_trends(records)[0].change
        covered_count += change.low <= 0.09 <= change.high
    assert covered_count >= 186
