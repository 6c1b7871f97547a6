"""Deciding whether a sheet's labels may correct a lesson's score, and converting them to checks."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Literal

import numpy as np

from kinelens.analysis.lesson.assessment import Lesson
from kinelens.analysis.lesson.checks import Checks
from kinelens.analysis.lesson.truth_sheet import find_frames, match_rows
from kinelens.analysis.lesson.wca import ScoreCounts, encode_behaviours
from kinelens.detection.boxes import as_boxes, compute_sizes
from kinelens.formats.class_names import UNCLEAR
from kinelens.formats.observations import ObservationRow

SheetKind = Literal["spot_check", "all_observations", "unchanged", "other_selection", "partial"]
"""The first two correct the score. docs/lesson.md defines them."""

_MIN_CENSUS_FRACTION = 0.95
# No model agrees with a person this often, or for this many rows in succession.
_MIN_CHANGED_FRACTION, _MIN_UNCHANGED_RUN = 0.01, 200
_MAX_UNCHANGED_FRACTION, _MIN_CORRECTION_COUNT = 0.9, 10


@dataclass(frozen=True)
class Truth:
    """A sheet's labelled rows, with each one's frame and observation index in a lesson, or -1."""

    rows: Sequence[ObservationRow]
    frame_indices: np.ndarray
    observation_indices: np.ndarray
    kind: SheetKind
    checks: Checks | None = None
    is_from_other_run: bool = False


def compute_draw_id(lesson: Lesson) -> str:
    """Identify what a spot check is drawn from: the footage, and the predictions on it."""
    predictions = sorted(zip(lesson.times.tolist(), lesson.behaviours.tolist(), strict=True))
    digest = hashlib.sha256(repr((lesson.model_ids, predictions)).encode())
    # The letter keeps a spreadsheet from reading it as a number.
    return f"d{lesson.selection_id}-{digest.hexdigest()[:8]}"


def match_truth(
    lesson: Lesson, rows: Sequence[ObservationRow], original: Lesson | None = None
) -> Truth:
    """`original` is the lesson that a spot check was drawn from, if it is still stored."""
    frame_indices = find_frames(lesson, rows)
    indices = match_rows(lesson, rows, frame_indices)
    is_drawn = np.array([bool(row.check) for row in rows], bool)
    if not is_drawn.any():
        return _match_census(lesson, Truth(rows, frame_indices, indices, "partial"))
    drawn_rows = list(compress(rows, is_drawn.tolist()))
    draw_id = drawn_rows[0].draw
    if not draw_id.startswith(f"d{lesson.selection_id}-"):
        return Truth(rows, frame_indices, indices, "other_selection")
    # A later model may have been trained on these labels, so its predictions cannot be used.
    reference: Lesson | None = lesson
    reference_indices = indices[is_drawn]
    if is_from_other_run := draw_id != compute_draw_id(lesson):
        reference = None
        if original and draw_id == compute_draw_id(original) and original.rules == lesson.rules:
            reference = original
            reference_indices = match_rows(original, drawn_rows, find_frames(original, drawn_rows))
    checks = create_spot_checks(lesson, drawn_rows, indices[is_drawn], reference, reference_indices)
    return Truth(rows, frame_indices, indices, "spot_check", checks, is_from_other_run)


def create_spot_checks(
    lesson: Lesson,
    rows: Sequence[ObservationRow],
    indices: np.ndarray,
    reference: Lesson | None,
    reference_indices: np.ndarray,
) -> Checks:
    """`indices` match `rows` to `lesson`, and `reference_indices` to the run that drew them."""
    is_clear = np.array([row.behaviour != UNCLEAR for row in rows], bool)
    clear_rows, reference_indices = (
        list(compress(rows, is_clear.tolist())),
        reference_indices[is_clear],
    )
    labels, missing_count = count_labels(reference or lesson, clear_rows, reference_indices)
    predictions, prediction_means = np.zeros_like(labels.columns), np.zeros_like(labels.totals)
    if reference and (reference_indices >= 0).all():
        predictions = reference.counts.columns[reference_indices]
        prediction_means = reference.counts.totals / len(reference.counts)
    return Checks(
        labels=labels,
        observation_indices=indices[is_clear],
        is_census=False,
        predictions=predictions,
        prediction_means=prediction_means,
        population_count=max(len((reference or lesson).observations), 1),
        skipped_count=max((row.check or 0 for row in rows), default=0) - len(rows),
        unclear_count=len(rows) - len(clear_rows),
        missing_expression_count=missing_count,
    )


def count_labels(
    lesson: Lesson, rows: Sequence[ObservationRow], indices: np.ndarray
) -> tuple[ScoreCounts, int]:
    """Return the labels' counts, and how many rows lack an expression and use the model's."""
    rules, counts = lesson.rules, lesson.counts
    behaviours = encode_behaviours([row.behaviour for row in rows], rules)
    zeros, masses = np.zeros(len(rows)), np.zeros((len(rows), 2))
    if not lesson.expression_names:
        return ScoreCounts(behaviours, zeros, zeros, masses, rules), 0

    def select_values(values: np.ndarray, default: float) -> np.ndarray:
        return np.append(values, default)[indices]

    is_read = lesson.expressions != ""
    mean_positive = float(counts.positive_faces[is_read].mean()) if is_read.any() else 0.5
    predictions = select_values(
        np.where(is_read, counts.positive_faces, mean_positive), mean_positive
    )
    heads = as_boxes([row.head_edges or (0, 0, np.inf, np.inf) for row in rows])
    sizes = np.where(
        indices < 0,
        compute_sizes(heads),
        select_values(compute_sizes(lesson.observations.heads), 0),
    )
    expressions = np.array([row.expression for row in rows], str)
    is_blank, is_hidden = expressions == "", expressions == UNCLEAR
    is_averted = np.array([row.behaviour in rules.averted_names for row in rows], bool)
    is_visible = np.where(is_blank, select_values(counts.faces, 1) > 0, ~is_hidden)
    faces = (sizes >= rules.least_face_pixels) & (is_averted | is_visible)
    is_positive = [rules.is_positive_expression(row.expression) for row in rows]
    positive_faces = np.where(is_blank, predictions, is_positive)
    labels = ScoreCounts(behaviours, faces.astype(float), positive_faces, masses, rules)
    return labels, round(labels.frontal_faces @ is_blank) if rules.alpha else 0


def _match_census(lesson: Lesson, truth: Truth) -> Truth:
    """Add checks to `truth` if it labels all observations."""
    rows, frame_indices, indices = truth.rows, truth.frame_indices, truth.observation_indices
    observation_count, matched_count = len(lesson.observations), int((indices >= 0).sum())
    has_all_frames = np.isin(lesson.observations.frame_indices, frame_indices).all()
    if not has_all_frames or matched_count < max(_MIN_CENSUS_FRACTION * observation_count, 1):
        return truth
    is_changed = np.array(
        [_is_changed(lesson, *pair) for pair in zip(rows, indices.tolist(), strict=True)]
    )
    # A person works through the rows in order of time or of seat.
    seats = lesson.observations.track_ids[indices]
    unchanged_count = max(
        _count_unchanged_runs(is_changed[np.lexsort(keys)])
        for keys in ((seats, frame_indices), (frame_indices, seats))
    )
    is_mostly_unchanged = unchanged_count > _MAX_UNCHANGED_FRACTION * len(rows)
    if is_mostly_unchanged and is_changed.sum() >= _MIN_CORRECTION_COUNT:
        # The unchecked rows would dilute what the corrected frames say about the model.
        mask = np.isin(frame_indices, frame_indices[is_changed])
        return Truth(list(compress(rows, mask)), frame_indices[mask], indices[mask], "unchanged")
    if is_mostly_unchanged or is_changed.mean() < _MIN_CHANGED_FRACTION:
        return replace(truth, kind="unchanged")
    is_clear = np.array([row.behaviour != UNCLEAR for row in rows])
    labels, missing_count = count_labels(lesson, list(compress(rows, is_clear)), indices[is_clear])
    checks = Checks(
        labels=labels,
        observation_indices=indices[is_clear],
        is_census=True,
        predictions=np.zeros_like(labels.columns),
        prediction_means=np.zeros_like(labels.totals),
        population_count=observation_count,
        skipped_count=observation_count - matched_count,
        unclear_count=len(rows) - len(labels),
        unchanged_count=unchanged_count,
        missing_expression_count=missing_count,
    )
    return replace(truth, kind="all_observations", checks=checks)


def _is_changed(lesson: Lesson, row: ObservationRow, index: int) -> bool:
    if index < 0:
        return row.behaviour != row.prediction
    expression = lesson.rules.map_expression(lesson.expressions[index])
    has_new_expression = bool(expression) and row.expression not in {"", expression}
    return has_new_expression or row.behaviour != (row.prediction or lesson.behaviours[index])


def _count_unchanged_runs(is_changed: np.ndarray) -> int:
    lengths = np.diff(np.flatnonzero(np.r_[True, is_changed, True])) - 1
    return int(lengths[lengths >= _MIN_UNCHANGED_RUN].sum())
