"""A lesson's summary statistics."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np

from kinelens.analysis.lesson.assessment import Lesson
from kinelens.analysis.lesson.checks import Checks, calibrate_counts
from kinelens.analysis.lesson.estimate import Estimator, has_enough_observations
from kinelens.analysis.lesson.results import (
    CheckCounts,
    ExpressionCounts,
    GroupScores,
    LessonSummary,
    PeriodRanking,
    PeriodScores,
    SeatScores,
    TeacherActionScores,
)
from kinelens.analysis.lesson.seats import group_indices
from kinelens.analysis.lesson.wca import ScoreCounts, encode_behaviours, get_grade
from kinelens.analysis.recording.model import Span

_RANKED_PERIOD_COUNT = 3


def summarise(lesson: Lesson, teacher: Sequence[Span] | None = None) -> LessonSummary:
    """Return the content of summary.json. `teacher` has the teacher's actions, in lesson time."""
    estimator, checks = Estimator(lesson), lesson.checks
    estimate, counts = estimator.estimate(checks), correct_counts(lesson, estimator)
    has_score = estimate.score is not None
    is_scored = has_score or estimate.no_grade_reason == "faces_too_small"
    all_rows = np.arange(len(counts))
    overall_scores = _score_group(lesson, counts, all_rows, is_scored)
    overall_counts = counts
    if checks and checks.is_census:  # It also has the students that the detector missed.
        overall_counts = checks.labels
        overall_scores["behaviour_shares"] = _compute_shares(lesson, overall_counts)
    head_down_scores = overall_counts.compute_head_down_scores()
    periods: list[PeriodScores] = [
        {
            "start": index * lesson.period_seconds,
            "end": min((index + 1) * lesson.period_seconds, lesson.recording.seconds),
            **_score_group(lesson, counts, rows, is_scored),
        }
        for index, rows in group_indices(lesson.period_indices).items()
    ]
    ranking = _rank_periods(periods)
    summary: LessonSummary = {
        **overall_scores,
        "score": estimate.score,
        "score_ci95": estimate.score_ci95,
        "grade": estimate.grade,
        "grade_range": estimate.grade_range,
        "no_grade_reason": estimate.no_grade_reason,
        "head_up_rate": estimate.head_up_rate,
        "head_up_ci95": estimate.head_up_ci95,
        "spot_checked": estimate.spot_checked,
        "incomplete_checks": None if checks is None else _count_incomplete_checks(checks),
        "model_score": lesson.counts.compute_score() if has_score else None,
        "starter": lesson.uses_starter,
        "seats": len(lesson.seats),
        "views": len({seat.view for seat in lesson.seats}),
        "coverage": round(estimator.coverage, 4),
        "passing_observations": lesson.unseated_count,
        "doubtful_share": round(lesson.doubtful_fraction, 4),
        "score_by_head_down": head_down_scores if has_score else dict.fromkeys(head_down_scores),
        "expressions": _count_expressions(lesson) if lesson.expression_names else None,
        "per_seat": _score_seats(lesson, counts, is_scored, estimate.grade is not None),
        "periods": [] if lesson.is_still else periods,
        "best_periods": ranking[: min(len(ranking) // 2, _RANKED_PERIOD_COUNT)],
        "worst_periods": ranking[::-1][: min(len(ranking) // 2, _RANKED_PERIOD_COUNT)],
        "rules": asdict(lesson.rules),
        "models": dict(lesson.model_ids),
        "samples": len(lesson.frames),
        "step_seconds": round(lesson.step_seconds, 3),
        **lesson.recording.summarize(),
    }
    if teacher is not None:
        summary["teacher"] = _score_teacher_actions(lesson, counts, teacher, is_scored)
    return summary


def correct_counts(lesson: Lesson, estimator: Estimator) -> ScoreCounts:
    """Return each observation's counts, such that seats and periods agree with the headline."""
    counts, checks = lesson.counts, lesson.checks
    if not checks or not len(counts):
        return counts
    if not checks.is_census:
        one_hot = encode_behaviours(lesson.behaviour_names, lesson.rules)
        means = estimator.combine(checks)[0]
        return calibrate_counts(counts, lesson.observations.behaviours @ one_hot, means)
    is_matched = checks.observation_indices >= 0
    arrays = {
        name: np.zeros_like(getattr(counts, name))
        for name in ("behaviours", "faces", "positive_faces")
    }
    for name, array in arrays.items():
        array[checks.observation_indices[is_matched]] = getattr(checks.labels, name)[is_matched]
    return replace(counts, **arrays)


def _count_incomplete_checks(checks: Checks) -> CheckCounts:
    return {
        "skipped": checks.skipped_count,
        "unclear": checks.unclear_count,
        "unchanged": checks.unchanged_count,
        "missing_expressions": checks.missing_expression_count,
    }


def _score_group(
    lesson: Lesson, counts: ScoreCounts, rows: np.ndarray, is_scored: bool
) -> GroupScores:
    group_counts = counts.select_rows(rows)
    scored_counts = group_counts if is_scored else counts.select_rows(rows[:0])
    return {
        "observations": len(rows),
        "scored_observations": group_counts.scored_count,
        "score": scored_counts.compute_score(),
        "comparison": scored_counts.compute_comparison(),
        "head_up_rate": group_counts.compute_head_up_rate(),
        "behaviour_shares": _compute_shares(lesson, group_counts),
    }


def _compute_shares(lesson: Lesson, counts: ScoreCounts) -> dict[str, float]:
    totals = counts.totals[:-2]
    shares = dict(
        zip(lesson.rules.behaviours, (totals / (totals.sum() or 1)).tolist(), strict=True)
    )
    return {name: shares[name] for name in lesson.reported_behaviour_names}


def _score_seats(
    lesson: Lesson, counts: ScoreCounts, is_scored: bool, is_graded: bool
) -> list[SeatScores]:
    seat_rows = group_indices(lesson.observations.track_ids)
    results: list[SeatScores] = []
    for seat in lesson.seats:
        rows = seat_rows.get(seat.number, np.zeros(0, int))
        has_score = is_scored and has_enough_observations(
            lesson, counts.select_rows(rows).scored_count
        )
        scores = _score_group(lesson, counts, rows, has_score)
        grade = get_grade(scores["score"]) if is_graded and scores["score"] is not None else None
        results.append({"seat": seat.number, "view": seat.view, **scores, "grade": grade})
    return results


def _score_teacher_actions(
    lesson: Lesson, counts: ScoreCounts, spans: Sequence[Span], is_scored: bool
) -> dict[str, TeacherActionScores]:
    actions: dict[str, TeacherActionScores] = {}
    for label in dict.fromkeys(span.label for span in spans):
        action_spans = [span for span in spans if span.label == label]
        bounds = np.ravel([(span.start, span.end) for span in action_spans])
        rows = np.flatnonzero(np.searchsorted(bounds, lesson.times, side="right") % 2)
        seconds = round(sum(span.seconds for span in action_spans), 3)
        actions[label] = {"seconds": seconds, **_score_group(lesson, counts, rows, is_scored)}
    return dict(sorted(actions.items(), key=lambda item: -item[1]["seconds"]))


def _count_expressions(lesson: Lesson) -> ExpressionCounts:
    map_expression = lesson.rules.map_expression
    counts = Counter(map(map_expression, filter(None, lesson.expressions.tolist())))
    eligible_count = int(lesson.observations.is_face_eligible.sum())
    names = map(map_expression, lesson.expression_names)
    return {
        "read": counts.total(),
        "head_down_or_turned": eligible_count - counts.total(),
        "unreadable": len(lesson.observations) - eligible_count,
        "shares": {name: counts[name] / (eligible_count or 1) for name in names},
    }


def _rank_periods(periods: list[PeriodScores]) -> list[PeriodRanking]:
    """Sort by descending score, omitting periods with few observations. Empty if all tie."""
    min_count = np.median([period["scored_observations"] for period in periods] or [0]) / 3
    ranking = [
        PeriodRanking(
            start=period["start"],
            end=period["end"],
            score=period["score"],
            head_up_rate=period["head_up_rate"],
        )
        for period in periods
        if period["score"] is not None and period["scored_observations"] >= min_count
    ]
    ranking.sort(key=lambda period: -period["score"])
    return ranking if ranking and ranking[0]["score"] > ranking[-1]["score"] else []
