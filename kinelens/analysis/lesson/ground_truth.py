"""Evaluation of the models against a person's labels."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

import numpy as np

from kinelens.analysis.lesson.assessment import Lesson
from kinelens.analysis.lesson.corrections import SheetKind, Truth, count_labels
from kinelens.analysis.lesson.intervals import compute_wilson_interval
from kinelens.analysis.lesson.results import LessonSummary
from kinelens.analysis.lesson.wca import ScoreCounts, Statistic
from kinelens.detection.crops import EMPTY
from kinelens.formats.class_names import UNCLEAR
from kinelens.metrics import compute_confusion_matrix, compute_macro_f1, compute_per_class_metrics

_MIN_CONTRADICTION = 0.05


class Agreement(TypedDict):
    accuracy: float | None
    macro_f1: float | None
    per_class: Mapping[str, Mapping[str, object]]


class TruthScores(Agreement):
    """`truth` in summary.json. docs/lesson.md defines the keys."""

    kind: SheetKind
    from_other_run: bool
    contradicts: str | None
    students: int
    found: int
    not_in_sheet: int | None
    true_score: float | None
    score: float | None
    true_head_up_rate: float | None
    head_up_rate: float | None
    expression_accuracy: float | None


def score_truth(lesson: Lesson, truth: Truth, summary: LessonSummary) -> TruthScores:
    """Compare the sheet's rows with the model's observations, and with the summary's headline."""
    rules = lesson.rules
    is_student = np.array([row.behaviour not in {EMPTY, UNCLEAR} for row in truth.rows], bool)
    rows = [truth.rows[index] for index in np.flatnonzero(is_student).tolist()]
    indices = truth.observation_indices[is_student]
    matches = [pair for pair in zip(rows, indices.tolist(), strict=True) if pair[1] >= 0]
    matched_indices = indices[indices >= 0]
    labels = count_labels(lesson, rows, indices)[0]
    predictions = lesson.counts.select_rows(matched_indices)
    is_expression_correct = [
        row.expression == rules.map_expression(lesson.expressions[index])
        for row, index in matches
        if row.expression not in {"", UNCLEAR} and lesson.expressions[index]
    ]
    contradicted_rates = (
        name
        for name, headline in (
            ("score", summary["score"]),
            ("head_up_rate", summary["head_up_rate"]),
        )
        if _contradicts(labels, predictions, getattr(labels.statistics, name), headline)
    )
    frame_row_count = int(np.isin(lesson.observations.frame_indices, truth.frame_indices).sum())
    true_labels = [row.behaviour for row, _ in matches]
    return {
        "kind": truth.kind,
        "from_other_run": truth.is_from_other_run,
        "contradicts": None if truth.checks else next(contradicted_rates, None),
        "students": len(rows),
        "found": len(matches),
        "not_in_sheet": None
        if any(row.check for row in truth.rows)
        else frame_row_count - len(matches),
        **compute_agreement(true_labels, lesson.behaviours[matched_indices].tolist()),
        "true_score": labels.compute_score(),
        "score": predictions.compute_score(),
        "true_head_up_rate": labels.compute_head_up_rate(),
        "head_up_rate": predictions.compute_head_up_rate(),
        "expression_accuracy": round(float(np.mean(is_expression_correct)), 6)
        if is_expression_correct
        else None,
    }


def compute_agreement(labels: Sequence[str], predictions: Sequence[str]) -> Agreement:
    class_names = sorted({*labels, *predictions})
    true_indices, predicted_indices = (
        list(map(class_names.index, names)) for names in (labels, predictions)
    )
    confusion = compute_confusion_matrix(true_indices, predicted_indices, len(class_names))
    return {
        "accuracy": round(int(confusion.trace()) / len(labels), 6) if labels else None,
        "macro_f1": round(compute_macro_f1(confusion), 6) if labels else None,
        "per_class": compute_per_class_metrics(confusion, class_names),
    }


def _contradicts(
    labels: ScoreCounts, predictions: ScoreCounts, statistic: Statistic, headline: float | None
) -> bool:
    """Labels of an unusual minute differ from the headline, but then the model agrees with them."""
    if headline is None:
        return False
    value = float(statistic.evaluate(labels.totals))
    interval = compute_wilson_interval(value, float(statistic.count_support(labels.totals)))
    differences = np.abs(value - np.array([headline, statistic.evaluate(predictions.totals)]))
    is_different = differences[0] > _MIN_CONTRADICTION and (
        differences[1] > _MIN_CONTRADICTION or not len(predictions)
    )
    return bool(is_different and not interval.contains(headline))
