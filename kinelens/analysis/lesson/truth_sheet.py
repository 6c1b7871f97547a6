"""Reading a --truth sheet, and matching its rows to a lesson's observations."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kinelens.analysis.lesson.assessment import Lesson
from kinelens.analysis.lesson.rules import Rules
from kinelens.analysis.recording.matching import resolve_video_path
from kinelens.detection.boxes import as_boxes, match_boxes
from kinelens.detection.crops import EMPTY
from kinelens.errors import InputError, raise_problems
from kinelens.formats.class_names import UNCLEAR, resolve_class_name
from kinelens.formats.observations import ObservationRow, read_observation_sheet

_TIME_TOLERANCE_SECONDS = 0.5  # A spreadsheet may round a time to the second.


def read_truth(sheet: Path, files: Sequence[Path], rules: Rules) -> list[ObservationRow]:
    """Return the labelled rows, with paths resolved to `files` and labels to `rules`' classes."""
    if not (rows := read_labelled_rows(sheet, files, rules)):
        raise InputError(
            f"{sheet}: no row has a behaviour. Label the rows, save the file, and pass that file."
        )
    if len({row.draw for row in rows if row.draw}) > 1:
        raise InputError(f"{sheet} has rows of different spot checks. Keep those of one.")
    return rows


def read_labelled_rows(sheet: Path, files: Sequence[Path], rules: Rules) -> list[ObservationRow]:
    sheet_rows = read_observation_sheet(sheet)
    behaviour_names = [*rules.behaviours, EMPTY, UNCLEAR]
    expression_names = ["", *rules.expressions, *rules.classroom_expressions, UNCLEAR]
    paths = {path: resolve_video_path(path, files) for path in {row.path for row in sheet_rows}}
    behaviours = {
        text: resolve_class_name(text, behaviour_names)
        for text in {text for row in sheet_rows for text in (row.behaviour, row.prediction)}
    }
    expressions = {
        text: resolve_class_name(text, expression_names)
        for text in {row.expression for row in sheet_rows}
    }
    rows: dict[object, ObservationRow] = {}
    problems = []
    for row in (row for row in sheet_rows if row.behaviour):
        path, behaviour = paths[row.path], behaviours[row.behaviour]
        expression = expressions[row.expression]
        if path is None:
            problems.append(f"{row.location}: {row.path} is not one of the input files")
        elif behaviour is None:
            choices = ", ".join(behaviour_names)
            problems.append(f"{row.location}: the behaviour '{row.behaviour}' is not in: {choices}")
        elif expression is None:
            choices = ", ".join([*rules.expressions, UNCLEAR])
            problems.append(
                f"{row.location}: the expression '{row.expression}' is not in: {choices}"
            )
        else:
            labels = behaviour, rules.map_expression(expression)
            prediction = behaviours[row.prediction] or row.prediction
            resolved_row = replace(
                row, path=path, behaviour=labels[0], expression=labels[1], prediction=prediction
            )
            key = row.check or (path, row.time, row.edges, row.seat)
            first_row = rows.setdefault(key, resolved_row)
            if (first_row.behaviour, first_row.expression) != labels:
                problems.append(
                    f"{row.location}: it repeats {first_row.location} with another label"
                )
    raise_problems(f"{sheet} has rows that cannot be scored:", problems)
    return list(rows.values())


def find_frames(lesson: Lesson, rows: Sequence[ObservationRow]) -> np.ndarray:
    """Return each row's frame index. It is -1 for a spot check's row if the step has changed."""
    paths = np.array([str(frame.path) for frame in lesson.frames])
    times = np.array([frame.file_time for frame in lesson.frames])
    frame_indices: dict[tuple[Path, float], int] = {}
    problems = []
    for row in rows:
        if (row.path, row.time) in frame_indices:
            continue
        distances = np.where(paths == str(row.path), np.abs(times - row.time), np.inf)
        is_sampled = distances.min(initial=np.inf) <= _TIME_TOLERANCE_SECONDS
        frame_indices[row.path, row.time] = int(distances.argmin()) if is_sampled else -1
        if not is_sampled and not row.check:
            problems.append(f"{row.location}: no frame was sampled at {row.time:g} s")
    advice = "Use the --step, --start and --end of the run that wrote it."
    raise_problems("The sheet does not match the sampled frames:", problems, advice)
    return np.array([frame_indices[row.path, row.time] for row in rows], int)


def match_rows(
    lesson: Lesson, rows: Sequence[ObservationRow], frame_indices: np.ndarray
) -> np.ndarray:
    """Return each row's observation index, or -1. Rows match by IoU, or else by seat number."""
    observations, matches = lesson.observations, np.full(len(rows), -1)
    rows_by_frame = defaultdict(list)
    for row_index, frame_index in enumerate(frame_indices.tolist()):
        rows_by_frame[frame_index].append(row_index)
    for frame_index, row_indices in rows_by_frame.items():
        indices = observations.get_frame_rows(frame_index)
        box_indices = [index for index in row_indices if rows[index].edges]
        boxes = as_boxes([rows[index].edges for index in box_indices])
        pairs = match_boxes(boxes, observations.boxes[indices])
        for box_index, index in pairs.items():
            matches[box_indices[box_index]] = indices[index]
        unmatched_indices = np.delete(indices, list(pairs.values()))
        by_seat = {observations.track_ids[index]: index for index in unmatched_indices}
        for index in (index for index in row_indices if not rows[index].edges):
            matches[index] = by_seat.pop(rows[index].seat, -1)
    return matches
