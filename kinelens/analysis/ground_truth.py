"""Scoring an analysis against a ground-truth sheet of segments or rods."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypedDict

from kinelens.analysis.recording.matching import (
    TimeInterval,
    compute_overlap_seconds,
    find_overlapping_pairs,
    match_intervals,
    match_rods,
    resolve_video_path,
    to_recording_span,
    to_recording_time,
)
from kinelens.analysis.recording.model import Recording, Span
from kinelens.analysis.rods.count import RodCount
from kinelens.analysis.rods.cycles import group_cycles
from kinelens.analysis.timeline import Timeline
from kinelens.errors import InputError
from kinelens.formats.clips import UNCERTAIN, Clip, read_clip_sheet
from kinelens.formats.labels import normalize_label
from kinelens.formats.rods import RodRow, read_rod_sheet
from kinelens.formats.table import MissingHeaderError

logger = logging.getLogger(__name__)

F1_OVERLAPS = (0.1, 0.25, 0.5)
_MAX_JOIN_SECONDS = 0.1


class UnknownLabelScores(TypedDict):
    seconds: float
    uncertain: float


class SegmentScores(TypedDict, total=False):
    labelled_seconds: float
    frame_accuracy: float
    segmental_f1: dict[str, float]
    recall: dict[str, float]
    unknown_labels: dict[str, UnknownLabelScores]


class RodLocation(TypedDict):
    path: Path
    start: float


class CountScores(SegmentScores):
    """The keys of `SegmentScores` are present if the sheet lists steps."""

    rods: int
    confirmed: int
    doubtful: int
    missed: int
    false: int
    missed_at: list[RodLocation]
    false_at: list[RodLocation]


def read_segment_truth(
    sheet: Path,
    files: Sequence[Path],
    column_map: Mapping[str, str] | None = None,
    frame_rate: float | None = None,
) -> list[Clip]:
    clips = read_clip_sheet(sheet, column_map=column_map, frame_rate=frame_rate, videos=files)
    return _filter_rows(clips, files, sheet)


def read_rod_truth(
    sheet: Path,
    files: Sequence[Path],
    column_map: Mapping[str, str] | None = None,
    frame_rate: float | None = None,
) -> list[Clip] | list[RodRow]:
    """A sheet with a label column lists steps; one without lists rods."""
    try:
        return read_segment_truth(sheet, files, column_map, frame_rate)
    except MissingHeaderError:
        rows = read_rod_sheet(sheet, False, column_map, frame_rate)
        return _filter_rows(rows, files, sheet)


def score_timeline(timeline: Timeline, truth: Sequence[Clip]) -> SegmentScores:
    targets = convert_clips_to_spans(timeline.recording, truth)
    return _score_spans(timeline.intervals, targets, timeline.recording.class_names)


def score_count(count: RodCount, truth: Sequence[Clip | RodRow]) -> CountScores:
    """Count missed and false rods. A sheet of steps also scores the steps."""
    recording, rod_rows = count.recording, [row for row in truth if isinstance(row, RodRow)]
    segments = convert_clips_to_spans(recording, [row for row in truth if isinstance(row, Clip)])
    true_steps = [span for span in segments if span.label in count.cycle]
    if segments and not true_steps:
        raise InputError(f"The truth sheet has none of the steps {', '.join(count.cycle)}.")
    true_cycles = group_cycles(true_steps, count.cycle)
    true_rods: list[TimeInterval] = [
        *(cycle for cycle in true_cycles if len(cycle.ordered_steps) == len(count.cycle)),
        *filter(None, (to_recording_span(recording, row) for row in rod_rows if row.is_rod)),
    ]
    # A file without rows may be unlabelled. An empty sheet states that there is no rod.
    paths = [file.path for file in recording.files]
    sheet_paths = {row.path for row in truth} | {row.end_path for row in rod_rows}
    scored_paths = {resolve_video_path(path, paths) for path in sheet_paths} or set(paths)
    if unscored_names := [path.name for path in paths if path not in scored_paths]:
        logger.warning(f"The truth sheet has no row for {', '.join(unscored_names)}: not scored.")
    rods = [rod for rod in count.rods if recording.to_file_time(rod.start)[0] in scored_paths]
    steps = [step for step in count.steps if recording.to_file_time(step.start)[0] in scored_paths]
    confirmed_rods = [rod for rod in rods if rod.status == "confirmed"]
    matches = match_rods(confirmed_rods, true_rods)
    matched_indices = set(matches.values())
    unmatched_rods = [rod for index, rod in enumerate(true_rods) if index not in matched_indices]
    doubtful_matches = match_rods(unmatched_rods, [rod for rod in rods if rod.status == "doubtful"])
    missed_rods = [rod for index, rod in enumerate(unmatched_rods) if index not in doubtful_matches]
    false_rods = [rod for index, rod in enumerate(confirmed_rods) if index not in matches]

    def locate_rod(rod: TimeInterval) -> RodLocation:
        path, start = recording.to_file_time(rod.start)
        return {"path": path, "start": start}

    step_scores: SegmentScores = {}
    if true_steps:
        step_scores = _score_spans(steps, true_steps, recording.class_names, is_fully_labelled=True)
    return {
        "rods": len(true_rods),
        "confirmed": len(matches),
        "doubtful": len(doubtful_matches),
        "missed": len(missed_rods),
        "false": len(false_rods),
        "missed_at": [locate_rod(rod) for rod in missed_rods],
        "false_at": [locate_rod(rod) for rod in false_rods],
        **step_scores,
    }


def _filter_rows[Row: (Clip, RodRow)](
    rows: list[Row], files: Sequence[Path], sheet: Path
) -> list[Row]:
    """Return the rows that refer to `files`. One sheet may cover many recordings."""
    paths = {path for path in {row.path for row in rows} if resolve_video_path(path, files)}
    matching_rows = [row for row in rows if row.path in paths]
    if rows and not matching_rows:
        raise InputError(f"{sheet}: no row names one of the videos. Its first is {rows[0].path}.")
    if other_count := len(rows) - len(matching_rows):
        logger.warning(f"{sheet}: {other_count} row(s) refer to other videos and are not scored.")
    return matching_rows


def convert_clips_to_spans(recording: Recording, clips: Sequence[Clip]) -> list[Span]:
    """Convert `clips` to sorted spans in recording time, joining adjacent ones of one label."""
    class_names = {normalize_label(name): name for name in recording.class_names}
    entries = []
    for clip in clips:
        start, end = (
            to_recording_time(recording, clip.path, time, clip.location) for time in clip.span
        )
        label = clip.label
        if label not in recording.class_names:
            label = class_names.get(normalize_label(label), label)
        if end > start:  # Otherwise the row lies in excluded time.
            entries.append((Span(label, start, end), clip.location))
    spans: list[Span] = []
    for span, location in sorted(entries, key=lambda entry: entry[0].start):
        previous_span = spans[-1] if spans else Span("", 0, 0)
        if (
            span.label == previous_span.label
            and span.start <= previous_span.end + _MAX_JOIN_SECONDS
        ):
            spans[-1] = replace(previous_span, end=max(span.end, previous_span.end))
        elif span.start < previous_span.end - 1:
            raise InputError(f"{location}: it overlaps a segment labelled '{previous_span.label}'.")
        elif span.label != UNCERTAIN and span.end > previous_span.end:
            spans.append(replace(span, start=max(span.start, previous_span.end)))
    return spans


def _score_spans(
    predictions: Sequence[Span],
    targets: Sequence[Span],
    class_names: Sequence[str],
    is_fully_labelled: bool = False,
) -> SegmentScores:
    """Score the labelled time. Uncertain intervals and gaps count as errors."""
    label_seconds: dict[str, float] = defaultdict(float)
    for span in targets:
        label_seconds[span.label] += span.seconds
    confusion: dict[tuple[str, str], float] = defaultdict(float)
    labelled_overlaps = [0.0] * len(predictions)
    for i, j in find_overlapping_pairs(targets, predictions):
        overlap = compute_overlap_seconds(targets[i], predictions[j])
        confusion[targets[i].label, predictions[j].label] += overlap
        labelled_overlaps[j] += overlap * (targets[i].label in class_names)
    known_labels = [label for label in label_seconds if label in class_names]
    if not known_labels:
        names = ", ".join(class_names)
        raise InputError(f"The truth sheet has none of the model's classes ({names}).")
    known_targets = [span for span in targets if span.label in known_labels]
    # A prediction that lies mostly in unlabelled time cannot be scored.
    scored_predictions = [
        span
        for span, overlap in zip(predictions, labelled_overlaps, strict=True)
        if span.label != UNCERTAIN and (is_fully_labelled or overlap >= span.seconds / 2)
    ]
    total_seconds = sum(label_seconds[label] for label in known_labels)
    correct_seconds = {label: confusion[label, label] for label in known_labels}
    return {
        "labelled_seconds": round(total_seconds, 3),
        "frame_accuracy": round(sum(correct_seconds.values()) / total_seconds, 4),
        "segmental_f1": {
            f"{min_iou:g}": compute_segmental_f1(scored_predictions, known_targets, min_iou)
            for min_iou in F1_OVERLAPS
        },
        "recall": {
            label: round(correct_seconds[label] / label_seconds[label], 4) for label in known_labels
        },
        "unknown_labels": {
            label: {
                "seconds": round(seconds, 3),
                "uncertain": round(confusion[label, UNCERTAIN] / seconds, 4),
            }
            for label, seconds in label_seconds.items()
            if label not in known_labels
        },
    }


def compute_segmental_f1(
    predictions: Sequence[Span], targets: Sequence[Span], min_iou: float
) -> float:
    def is_match(i: int, j: int) -> bool:
        intersection = compute_overlap_seconds(predictions[i], targets[j])
        union = predictions[i].seconds + targets[j].seconds - intersection
        return predictions[i].label == targets[j].label and intersection >= min_iou * union

    match_count = len(match_intervals(predictions, targets, is_match))
    return round(2 * match_count / (len(predictions) + len(targets)), 4)
