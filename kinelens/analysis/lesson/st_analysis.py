"""S-T analysis: evenly spaced samples of teacher (T) or student (S) activity."""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Literal, Self, TypedDict

import numpy as np

from kinelens.analysis.recording.model import Span
from kinelens.errors import InputError
from kinelens.formats.clips import UNCERTAIN
from kinelens.formats.labels import normalize_label
from kinelens.runs.config_files import CONFIG_DIRECTORY, find_config, read_yaml

type TeachingMode = Literal["practice", "lecture", "dialogue", "mixed"]

UNKNOWN = "?"
MAX_PRACTICE_RT, MIN_LECTURE_RT, MIN_DIALOGUE_CH = 0.3, 0.7, 0.4
_ACTIVITY_KEYS = {"teacher": "T", "student": "S"}


class STAnalysis(TypedDict):
    """`teacher_st` in summary.json. docs/term.md defines the keys."""

    sample_seconds: float
    sequence: str
    rt: float | None
    ch: float | None
    rt_range: list[float] | None
    ch_range: list[float] | None
    mode: TeachingMode | None
    possible_modes: list[TeachingMode]
    mapping: dict[str, str]


@dataclass(frozen=True)
class STMapping:
    """`activities` maps normalized labels to "T" or "S"."""

    activities: dict[str, str]
    sample_seconds: float

    @classmethod
    def read(cls, path: Path | None = None) -> Self:
        """A key that the file at `path` omits is that of configs/teacher_st.yaml."""
        defaults = read_yaml(CONFIG_DIRECTORY / "teacher_st.yaml")
        settings = read_yaml(find_config(path)) if path else {}
        if unknown_keys := [key for key in settings if key not in defaults]:
            raise InputError(f"{path}: the key '{unknown_keys[0]}' is not {', '.join(defaults)}.")
        seconds = (defaults | settings)["sample_seconds"]
        if type(seconds) not in {int, float} or not 1 <= seconds < math.inf:
            raise InputError(f"{path}: sample_seconds is {seconds}; it must be at least 1.")
        return cls(_read_activities(defaults, path) | _read_activities(settings, path), seconds)

    def get_activity(self, label: str) -> str:
        return self.activities.get(normalize_label(label), UNKNOWN)


def analyse_st(spans: Sequence[Span], lesson_seconds: float, mapping: STMapping) -> STAnalysis:
    """Sample the sorted `spans` at the center of each `mapping.sample_seconds` of the lesson."""
    activities = {s.label: mapping.get_activity(s.label) for s in spans if s.label != UNCERTAIN}
    starts, sequence = [span.start for span in spans], ""
    for time in np.arange(mapping.sample_seconds / 2, lesson_seconds, mapping.sample_seconds):
        index = bisect.bisect(starts, time) - 1
        is_covered = index >= 0 and time < spans[index].end
        sequence += activities.get(spans[index].label, UNKNOWN) if is_covered else UNKNOWN
    return _summarize_sequence(sequence, mapping.sample_seconds, activities)


def classify_mode(rt: float, ch: float) -> TeachingMode:
    if rt <= MAX_PRACTICE_RT:
        return "practice"
    if rt >= MIN_LECTURE_RT:
        return "lecture"
    return "dialogue" if ch >= MIN_DIALOGUE_CH else "mixed"


def _summarize_sequence(sequence: str, sample_seconds: float, labels: dict[str, str]) -> STAnalysis:
    count, known_count = len(sequence), len(sequence) - sequence.count(UNKNOWN)
    rt = ch = rt_range = ch_range = None
    modes: list[TeachingMode] = []
    if known_count:
        rt = round(sequence.count("T") / known_count, 6)
        points = [(t / count, c / count) for t, c in _list_extreme_completions(sequence)]
        rt_range, ch_range = (
            [round(min(values), 6), round(max(values), 6)] for values in zip(*points, strict=True)
        )
        # Samples on either side of an unknown one are not neighbors.
        changes = [a != b for a, b in pairwise(sequence) if UNKNOWN not in (a, b)]
        if changes or count == 1:
            ch = sum(changes) / max(len(changes), 1) * (count - 1) / count
            ch = min(max(round(ch, 6), ch_range[0]), ch_range[1])
        modes = list(dict.fromkeys(classify_mode(*point) for point in points))
    return {
        "sample_seconds": sample_seconds,
        "sequence": sequence,
        "rt": rt,
        "ch": ch,
        "rt_range": rt_range,
        "ch_range": ch_range,
        "mode": modes[0] if len(modes) == 1 else None,
        "possible_modes": modes,
        "mapping": labels,
    }


def _list_extreme_completions(sequence: str) -> list[tuple[int, int]]:
    """For each possible number of T, the fewest and the most changes as (T count, changes)."""
    points = []
    for sign in (1, -1):
        # The minimum of sign × changes, by the last activity (S, T) and the number of T so far.
        costs = np.full((2, len(sequence) + 1), np.inf)
        costs[:, 0] = 0
        for index, activity in enumerate(sequence):
            costs = np.minimum(costs, costs[::-1] + sign * (index > 0))
            costs[1] = np.append(np.inf, costs[1, :-1])
            if activity != UNKNOWN:
                costs[int(activity == "S")] = np.inf
        points += [(t, sign * int(c)) for t, c in enumerate(costs.min(axis=0)) if c < np.inf]
    return sorted(points)


def _read_activities(settings: dict[str, object], path: Path | None) -> dict[str, str]:
    activities: dict[str, str] = {}
    for key, activity in _ACTIVITY_KEYS.items():
        if not isinstance(labels := settings.get(key) or [], list):
            raise InputError(f"{path}: '{key}' must be followed by a list of actions.")
        for label in labels:
            if activities.setdefault(normalize_label(str(label)), activity) != activity:
                raise InputError(f"{path}: '{label}' is under both teacher and student.")
    return activities
