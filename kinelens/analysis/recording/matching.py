"""Converting sheet rows to recording time, and matching intervals by overlap."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from kinelens.analysis.recording.model import Recording, Span
from kinelens.errors import InputError
from kinelens.formats.rods import RodRow
from kinelens.formats.times import describe_out_of_range_time


class TimeInterval(Protocol):
    @property
    def start(self) -> float: ...
    @property
    def end(self) -> float: ...


def resolve_video_path(path: Path, files: Sequence[Path]) -> Path | None:
    """Find `path` in `files`. If it does not exist, as when its sheet was moved, match by name."""
    if path in files:  # Resolving takes system calls, and a sheet repeats its paths.
        return path
    if (resolved_path := path.resolve()) in files:
        return resolved_path
    matches = [file for file in files if file.name.casefold() == path.name.casefold()]
    return matches[0] if len(matches) == 1 and not path.exists() else None


def to_recording_time(recording: Recording, path: Path, seconds: float, location: str) -> float:
    """Convert `seconds` in the file `path`. `location` names the sheet row in errors."""
    video_path = resolve_video_path(path, [file.path for file in recording.files])
    if video_path is None:
        raise InputError(f"{location}: {path} is not one of the videos that were given.")
    file = recording.get_file(video_path)
    file_end = max(
        [file.to_file_time(file.offset + file.seconds), *(e for _, e in file.exclusions)]
    )
    if seconds < np.inf and (cause := describe_out_of_range_time(seconds, file_end)):
        raise InputError(f"{location}: {cause}")
    return file.to_recording_time(seconds)


def to_recording_span(recording: Recording, row: RodRow) -> Span | None:
    """Return None for a row that lies in excluded time, such as before --start."""
    start = to_recording_time(recording, row.path, row.start, row.location)
    end = to_recording_time(recording, row.end_path, row.end, row.location)
    if end == start and any(file.exclusions for file in recording.files):
        return None
    if end <= start:
        raise InputError(f"{row.location}: it does not end after it starts, in these videos.")
    return Span("rod", start, end)


def compute_overlap_seconds(interval_a: TimeInterval, interval_b: TimeInterval) -> float:
    return max(min(interval_a.end, interval_b.end) - max(interval_a.start, interval_b.start), 0.0)


def compute_overlap_fraction(interval_a: TimeInterval, interval_b: TimeInterval) -> float:
    return compute_overlap_seconds(interval_a, interval_b) / max(
        min(interval_a.end - interval_a.start, interval_b.end - interval_b.start), 1e-9
    )


def find_overlapping_pairs(
    intervals_a: Sequence[TimeInterval], intervals_b: Sequence[TimeInterval]
) -> list[tuple[int, int]]:
    """Return the indices of every pair of intervals that overlap."""
    starts, ends = (
        np.array([interval.start for interval in intervals_b]),
        np.array([interval.end for interval in intervals_b]),
    )
    return [
        (i, j)
        for i, interval in enumerate(intervals_a)
        for j in np.flatnonzero((starts < interval.end) & (ends > interval.start)).tolist()
    ]


def match_intervals(
    intervals_a: Sequence[TimeInterval],
    intervals_b: Sequence[TimeInterval],
    is_match: Callable[[int, int], bool],
) -> dict[int, int]:
    """Match indices one to one, greedily by overlap."""
    candidates = [
        pair for pair in find_overlapping_pairs(intervals_a, intervals_b) if is_match(*pair)
    ]
    pairs: dict[int, int] = {}
    matched_indices = set()
    for i, j in sorted(
        candidates,
        key=lambda pair: -compute_overlap_seconds(intervals_a[pair[0]], intervals_b[pair[1]]),
    ):
        if i not in pairs and j not in matched_indices:
            pairs[i] = j
            matched_indices.add(j)
    return pairs


def match_rods(
    intervals_a: Sequence[TimeInterval], intervals_b: Sequence[TimeInterval]
) -> dict[int, int]:
    """Match rods whose overlap is at least half of the shorter one's duration."""
    return match_intervals(
        intervals_a,
        intervals_b,
        lambda i, j: compute_overlap_fraction(intervals_a[i], intervals_b[j]) >= 0.5,
    )
