"""A lesson's headline: its score and head-up rate, their intervals, and whether it has a grade."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from kinelens.analysis.lesson.assessment import Lesson
from kinelens.analysis.lesson.checks import MIN_CHECK_COUNT, Checks
from kinelens.analysis.lesson.footage import DEFAULT_STEP_SECONDS
from kinelens.analysis.lesson.intervals import (
    Interval,
    compute_margin_interval,
    compute_model_margins,
    compute_spread_interval,
)
from kinelens.analysis.lesson.wca import EPSILON, get_grade

NOT_SPOT_CHECKED = "not_spot_checked"
MIN_SEAT_COUNT = 3
MIN_OBSERVATION_COUNT = 20
"""Scored observations needed for a score, counting at most one per seat and default step."""
_MIN_COVERAGE = 1 / 3
_MIN_SCORED_FRACTION = 0.2
_MAX_DOUBTFUL_FRACTION = 0.6
_MIN_OVERRIDING_CHECK_COUNT = 10


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """These keys of summary.json. docs/lesson.md defines them."""

    grade: str | None
    grade_range: list[str] | None
    score: float | None
    score_ci95: list[float] | None
    head_up_rate: float | None
    head_up_ci95: list[float] | None
    spot_checked: int
    no_grade_reason: str | None


class Estimator:
    """Holds what does not depend on the checks, so that each estimate takes milliseconds."""

    def __init__(self, lesson: Lesson) -> None:
        self._lesson, counts = lesson, lesson.counts
        self._statistics = counts.statistics.score, counts.statistics.head_up_rate
        self._model_means = counts.totals / max(len(counts), 1)
        self._max_seat_count = max(Counter(seat.view for seat in lesson.seats).values(), default=0)
        self.coverage = self._compute_coverage()
        margins = compute_model_margins(lesson.room_confusions, counts)
        clusters = lesson.observations.track_ids, lesson.period_indices
        self._unchecked_intervals = [
            compute_margin_interval(float(statistic.evaluate(counts.totals)), margin).extend_to(
                *compute_spread_interval(statistic, counts.columns, *clusters)
            )
            for statistic, margin in zip(self._statistics, margins, strict=True)
        ]

    def estimate(self, checks: Checks | None) -> Estimate:
        means, intervals = self.combine(checks)
        score, head_up_rate = (round(float(item.evaluate(means)), 9) for item in self._statistics)
        score_ci95, head_up_ci95 = (
            _round_outwards(interval.extend_to(value))
            for interval, value in zip(intervals, (score, head_up_rate), strict=True)
        )
        reason = self._find_no_score_reason(means * len(self._lesson.observations))
        has_score, has_students = reason is None, means[:-2].sum() > EPSILON
        if has_score and not (checks and checks.is_sufficient):
            reason = NOT_SPOT_CHECKED
        return Estimate(
            grade=None if reason else get_grade(score),
            grade_range=list(map(get_grade, score_ci95)) if has_score else None,
            score=score if has_score else None,
            score_ci95=score_ci95 if has_score else None,
            head_up_rate=head_up_rate if has_students else None,
            head_up_ci95=head_up_ci95 if has_students else None,
            spot_checked=len(checks) if checks else 0,
            no_grade_reason=reason,
        )

    def combine(self, checks: Checks | None) -> tuple[np.ndarray, list[Interval]]:
        """Return the means of `ScoreCounts.columns`, and the score's and head-up rate's intervals.

        A few checks say less than the model does, so the two are averaged by precision. The
        model's precision falls to zero at `MIN_CHECK_COUNT`, or once the checks reject the average.
        """
        if not checks:
            return self._model_means, self._unchecked_intervals
        intervals = [checks.compute_interval(statistic) for statistic in self._statistics]
        if checks.is_census or len(checks) >= MIN_CHECK_COUNT:
            return checks.means, intervals
        bounds = np.array([intervals, self._unchecked_intervals])  # (source, statistic, 2)
        precisions = (np.ptp(bounds, axis=2) / 2) ** -2
        # With no check, Wilson's interval is 0 to 1, and must have no weight.
        precisions[0] = (precisions[0] - 0.5**-2).clip(min=0)
        precisions[1] *= 1 - len(checks) / MIN_CHECK_COUNT
        weights = precisions / precisions.sum(axis=0)
        means = weights[:, 0] @ np.array([checks.means, self._model_means])
        is_consistent = all(
            interval.contains(float(statistic.evaluate(means)))
            for statistic, interval in zip(self._statistics, intervals, strict=True)
        )
        if not is_consistent and len(checks) >= _MIN_OVERRIDING_CHECK_COUNT:
            return checks.means, intervals
        centers = (weights * bounds.mean(axis=2)).sum(axis=0)
        half_widths = precisions.sum(axis=0) ** -0.5
        return means, list(map(Interval, centers - half_widths, centers + half_widths, strict=True))

    def _compute_coverage(self) -> float:
        """Return the fraction of seat time that has an observation. Gaps reduce it."""
        lesson, recording = self._lesson, self._lesson.recording
        seat_counts = Counter(seat.view for seat in lesson.seats)
        expected_count = sum(
            seat_counts.get(frame.view, self._max_seat_count) for frame in lesson.frames
        )
        analyzed_fraction = (
            1.0 if lesson.is_still else recording.analysed_seconds / recording.seconds
        )
        return (
            analyzed_fraction * len(lesson.observations) / expected_count if expected_count else 0.0
        )

    def _find_no_score_reason(self, totals: np.ndarray) -> str | None:
        lesson, statistics = self._lesson, self._lesson.counts.statistics
        rules, has_user_seats = lesson.rules, lesson.has_user_seats
        student_count = round(float(totals[:-2].sum()))
        scored_count = round(float(statistics.score.count_support(totals)))
        standing_count = round(totals[:-2] @ np.isin(list(rules.behaviours), rules.standing))
        # A user's seats may deliberately cover only some of the people in the frame.
        unseated_count = 0 if has_user_seats else lesson.unseated_count
        conditions = {
            "no_footage": not lesson.frames,
            "seats_unoccupied": has_user_seats and not student_count,
            "no_students": not student_count and not unseated_count,
            "no_classroom": lesson.doubtful_fraction > _MAX_DOUBTFUL_FRACTION
            and not has_user_seats,
            "not_seated": unseated_count + standing_count > student_count - standing_count,
            "few_seats": self._max_seat_count < MIN_SEAT_COUNT,
            "low_coverage": self.coverage < _MIN_COVERAGE,
            "mostly_head_down": scored_count < _MIN_SCORED_FRACTION * student_count,
            "little_evidence": not has_enough_observations(lesson, scored_count),
            "faces_too_small": rules.alpha and not statistics.has_enough_faces(totals),
        }
        return next((reason for reason, applies in conditions.items() if applies), None)


def has_enough_observations(lesson: Lesson, scored_count: int) -> bool:
    weight = min(lesson.step_seconds / DEFAULT_STEP_SECONDS, 1)
    return scored_count * weight >= MIN_OBSERVATION_COUNT


def _round_outwards(interval: Interval) -> list[float]:
    low, high = np.round(np.multiply(interval, 1e4), 6)
    return [float(np.floor(low) / 1e4), float(np.ceil(high) / 1e4)]
