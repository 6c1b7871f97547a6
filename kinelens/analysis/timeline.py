"""Segmenting a recording into intervals of actions."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

import numpy as np

from kinelens.analysis.recording.files import VideoPaths, list_recording_files
from kinelens.analysis.recording.model import (
    ENTIRE_RECORDING,
    Recording,
    RecordingSummary,
    ScoredSegment,
    Span,
    TimeRange,
)
from kinelens.analysis.recording.predictor import AnyPredictor
from kinelens.analysis.recording.scan import score_recording
from kinelens.analysis.recording.thumbnails import Thumbnails
from kinelens.analysis.recording.viterbi import (
    compute_emission_scores,
    decode_viterbi,
    run_length_encode,
)
from kinelens.errors import require_fraction
from kinelens.formats.clips import UNCERTAIN
from kinelens.formats.labels import normalize_label

Groups = Mapping[str, Sequence[str]]
"""Maps a group's name to its actions."""

_TRANSITION_COST = 0.35


class ActionSummary(TypedDict):
    seconds: float
    share: float
    number: int
    mean_seconds: float | None


TransitionSummary = TypedDict("TransitionSummary", {"from": str, "to": str, "number": int})


class TimelineSummary(RecordingSummary):
    """`shares` and `groups` are fractions of the analysed time, and each sums to 1.

    `unchecked` is whether the classes come from descriptions instead of labelled data.
    """

    unchecked: bool
    shares: dict[str, float]
    actions: dict[str, ActionSummary]
    groups: dict[str, float]
    changes: int
    transitions: list[TransitionSummary]


@dataclass(frozen=True)
class Timeline:
    """`intervals` are sorted, in recording time, and cover all analysed time."""

    recording: Recording
    intervals: list[Span]

    def rows(self) -> list[tuple[Path, float, float, str, float]]:
        """Return (path, start, end, label, confidence) in file time, split at file boundaries."""
        rows = []
        for file, span in itertools.product(self.recording.files, self.intervals):
            start, end = max(span.start, file.offset), min(span.end, file.offset + file.seconds)
            if end - start > 1e-3:
                times = file.to_file_time(start), file.to_file_time(end, is_end=True)
                rows.append((file.path, *times, span.label, round(span.confidence, 3)))
        return rows

    def summary(self, groups: Groups | None = None) -> TimelineSummary:
        """Return the content of summary.json."""
        durations_by_label = {
            label: [span.seconds for span in self.intervals if span.label == label]
            for label in (*self.recording.class_names, UNCERTAIN)
        }
        analysed_seconds = self.recording.analysed_seconds or 1.0
        fractions = {
            label: sum(durations) / analysed_seconds
            for label, durations in durations_by_label.items()
        }
        transitions = self._count_transitions()
        return {
            **self.recording.summarize(),
            "unchecked": self.recording.unchecked,
            "shares": fractions,
            "actions": {
                label: {
                    "seconds": round(sum(durations), 3),
                    "share": round(fractions[label], 7),
                    "number": len(durations),
                    "mean_seconds": round(float(np.mean(durations)), 3) if durations else None,
                }
                for label, durations in durations_by_label.items()
            },
            "groups": _sum_by_group(fractions, groups or {}),
            "changes": transitions.total(),
            "transitions": [
                {"from": source, "to": target, "number": count}
                for (source, target), count in transitions.most_common()
            ],
        }

    def _count_transitions(self) -> Counter[tuple[str, str]]:
        """Count changes of action, across uncertain intervals but not across gaps."""
        transitions: Counter[tuple[str, str]] = Counter()
        segment_starts = {float(segment.edges[0]) for segment in self.recording.segments}
        action = None
        for span in self.intervals:
            action = None if span.start in segment_starts else action
            if span.label != UNCERTAIN:
                if action not in {None, span.label}:
                    transitions[str(action), span.label] += 1
                action = span.label
        return transitions


def make_timeline(
    videos: VideoPaths,
    predictor: AnyPredictor,
    min_confidence: float | None = None,
    stride: float | None = None,
    thumbnails: Thumbnails | None = None,
    time_range: TimeRange = ENTIRE_RECORDING,
) -> Timeline:
    """Label a recording. Intervals with a mean probability below `min_confidence` are uncertain.

    `min_confidence` defaults to a third of the way from 1 / classes to 1.
    """
    require_fraction(min_confidence or 0, "The minimum confidence")
    files = list_recording_files(videos)
    recording = score_recording(files, predictor, stride, thumbnails, time_range)
    return Timeline(recording, decode_intervals(recording, min_confidence))


def decode_intervals(recording: Recording, min_confidence: float | None = None) -> list[Span]:
    if min_confidence is None:
        uniform_probability = 1 / len(recording.class_names)
        min_confidence = uniform_probability + (1 - uniform_probability) / 3
    return [
        span
        for segment in recording.segments
        for span in _decode_segment(segment, recording, min_confidence)
    ]


def _decode_segment(
    segment: ScoredSegment, recording: Recording, min_confidence: float
) -> list[Span]:
    labels, durations = [*recording.class_names, UNCERTAIN], segment.timestep_seconds
    uncertain_index = len(labels) - 1
    # UNCERTAIN is decoded as one more class, whose probability is always `min_confidence`.
    probabilities = np.pad(segment.probabilities, ((0, 0), (0, 1)), constant_values=min_confidence)
    costs = _TRANSITION_COST * (1 - np.eye(len(labels)))
    states = decode_viterbi(compute_emission_scores(probabilities, durations), costs)
    probabilities[:, uncertain_index] = segment.probabilities.max(axis=1)
    confidences = probabilities[np.arange(len(states)), states]

    def compute_confidence(start: int, stop: int) -> float:
        """Average with low weights near the ends, where windows include the adjacent actions."""
        seconds = durations[start:stop]
        centers = np.cumsum(seconds) - seconds / 2
        distances = np.minimum(centers, seconds.sum() - centers)
        weights = seconds * np.minimum(distances, recording.window_seconds / 2) ** 2 + 1e-12
        return float(np.average(confidences[start:stop], weights=weights))

    for _, start, stop in list(run_length_encode(states)):
        if compute_confidence(start, stop) < min_confidence:
            states[start:stop] = uncertain_index
    edges = segment.edges.tolist()
    return [
        Span(labels[state], edges[start], edges[stop], compute_confidence(start, stop))
        for state, start, stop in run_length_encode(states)
    ]


def _sum_by_group(fractions: Mapping[str, float], groups: Groups) -> dict[str, float]:
    """Return an empty dict if `groups` contains none of the labels in `fractions`."""
    label_groups = {normalize_label(action): group for group in groups for action in groups[group]}
    if not any(normalize_label(label) in label_groups for label in fractions):
        return {}
    totals = dict.fromkeys(groups, 0.0)
    for label, fraction in fractions.items():
        group = label if label == UNCERTAIN else label_groups.get(normalize_label(label), "other")
        totals[group] = totals.get(group, 0.0) + fraction
    return totals
