"""Editing the labelled segments of a recording, and selecting the interval to label next."""

import bisect
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

type Interval = tuple[float, float]

SUGGESTION_SECONDS = 120
_MIN_SEGMENT_SECONDS = 0.001
_MIN_SUGGESTION_SECONDS = 5
_UNKNOWN_UNCERTAINTY = 0.5  # Of time that no model has scored.
_REDUNDANCY_SECONDS = 300  # This much labelled time halves the value of more from one recording.


class Segment(NamedTuple):
    """`confidence` is set in a model's proposal. `cells` are other columns of its sheet row."""

    start: float
    end: float
    label: str
    confidence: float | None = None
    cells: tuple[tuple[str, str], ...] = ()


class LabellingState(NamedTuple):
    """One recording's duration, its labels, and the model's proposals for it."""

    seconds: float
    segments: Sequence[Segment]
    drafts: Sequence[Segment]


class Suggestion(NamedTuple):
    recording: str
    start: float
    end: float
    reason: Literal["unlabelled_recording", "low_confidence", "unlabelled_time"]


def merge_intervals(intervals: Iterable[Interval]) -> list[Interval]:
    """Return the union as sorted, disjoint intervals."""
    merged: list[Interval] = []
    for start, end in sorted(intervals):
        if not merged or start > merged[-1][1]:
            merged.append((start, end))
        elif end > merged[-1][1]:
            merged[-1] = merged[-1][0], end
    return merged


def subtract_intervals(segments: Iterable[Segment], intervals: Iterable[Interval]) -> list[Segment]:
    """Return the parts of `segments` that are outside all `intervals`."""
    merged = merge_intervals(intervals)
    ends, parts = [end for _, end in merged], []
    for segment in segments:
        start, index = segment.start, bisect.bisect_right(ends, segment.start)
        while index < len(merged) and merged[index][0] < segment.end:
            if merged[index][0] - start >= _MIN_SEGMENT_SECONDS:
                parts.append(segment._replace(start=start, end=merged[index][0]))
            start, index = ends[index], index + 1
        if start == segment.start:
            parts.append(segment)
        elif segment.end - start >= _MIN_SEGMENT_SECONDS:
            parts.append(segment._replace(start=start))
    return parts


def overlay_segments(segments: Iterable[Segment], new_segments: Sequence[Segment]) -> list[Segment]:
    """Insert `new_segments`, and trim or split the `segments` that they overlap."""
    parts = [*subtract_intervals(segments, list_intervals(new_segments)), *new_segments]
    return sorted(parts, key=lambda segment: segment.start)


def list_intervals(segments: Iterable[Segment]) -> list[Interval]:
    return [(segment.start, segment.end) for segment in segments]


def sum_seconds(segments: Iterable[Segment]) -> float:
    return sum(segment.end - segment.start for segment in segments)


def suggest_interval(recordings: Mapping[str, LabellingState]) -> Suggestion | None:
    """Return the interval whose labels should teach a model the most, or None if all is labelled.

    It has the largest sum of uncertainty (1 - confidence) over its unlabelled seconds, discounted
    by the time that is already labelled in its recording, so that labels spread over recordings.
    """
    candidates = [_find_best_window(name, state) for name, state in recordings.items()]
    return max(filter(None, candidates), key=lambda pair: pair[0], default=(0, None))[1]


def _find_best_window(name: str, state: LabellingState) -> tuple[float, Suggestion] | None:
    uncertainties = np.full(math.ceil(state.seconds), _UNKNOWN_UNCERTAINTY)
    for draft in state.drafts:
        uncertainties[round(draft.start) : round(draft.end)] = 1.01 - (draft.confidence or 0)
    for segment in state.segments:
        uncertainties[math.floor(segment.start) : math.ceil(segment.end)] = 0
    if np.count_nonzero(uncertainties) < min(_MIN_SUGGESTION_SECONDS, max(len(uncertainties), 1)):
        return None
    length = min(SUGGESTION_SECONDS, len(uncertainties))
    totals = np.concatenate([[0], uncertainties.cumsum()])
    window_sums = (totals[length:] - totals[:-length]).round(6)
    index = int(window_sums.argmax())
    seconds = index + np.flatnonzero(uncertainties[index : index + length])
    suggestion = Suggestion(
        name,
        float(seconds[0]),
        min(float(seconds[-1] + 1), state.seconds),
        "low_confidence"
        if state.drafts
        else "unlabelled_time"
        if state.segments
        else "unlabelled_recording",
    )
    return window_sums[index] / (1 + sum_seconds(state.segments) / _REDUNDANCY_SECONDS), suggestion
