"""Deciding how each file of a recording joins the previous one.

The evidence, in order of precedence: shared content, clock times in the names, sequence numbers,
and creation times in the metadata.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from kinelens.analysis.recording.file_names import find_sequence_breaks, parse_clock_intervals
from kinelens.analysis.recording.files import DuplicateFootageError
from kinelens.analysis.recording.model import GapCause
from kinelens.analysis.recording.signatures import Signature, find_lag
from kinelens.errors import InputError
from kinelens.media.video import UnreadableVideo, Video, measure_file_duration

CLOCK_TOLERANCE_SECONDS = 2.0
_MAX_MISSING_SECONDS = 3600.0  # A longer interval between files separates two recordings.
_MIN_OVERLAP_MOTION_COUNT, _MIN_DUPLICATE_MOTION_COUNT = 3, 6


@dataclass(frozen=True)
class Boundary:
    """The join between two files.

    Args:
        overlap_seconds: How much of the later file's beginning repeats the earlier file.
        gap_cause: Why footage is absent between them, if it is.
        gap_seconds: The length of that gap, or 0 if it is unknown or longer than an hour.
        is_unverified: There is no evidence, so the frames on both sides must be compared.
    """

    overlap_seconds: float = 0.0
    gap_cause: GapCause | None = None
    gap_seconds: float = 0.0
    is_unverified: bool = False


@dataclass(frozen=True)
class _DecodedFile:
    path: Path
    end: float
    signature: Signature
    excerpt: Signature


class BoundaryResolver:
    """For each file in order, call `resolve_boundary`, decode it, then call `register_file`."""

    def __init__(
        self, paths: Sequence[Path], read_excerpt: Callable[[Path, float], Signature]
    ) -> None:
        self._excerpt_reader = read_excerpt
        self._clock_intervals = dict(zip(paths, parse_clock_intervals(paths), strict=True))
        self._creation_times = {path: _read_creation_time(path) for path in paths}
        self._sequence_breaks = find_sequence_breaks(paths)
        self._decoded_files: list[_DecodedFile] = []
        self._head = Signature()

    def get_start_time(self, path: Path) -> datetime | None:
        interval = self._clock_intervals[path]
        return interval.start if interval else self._creation_times[path]

    def get_named_duration(self, path: Path) -> float:
        """Return the duration between the start and end times in the name, or 0."""
        interval = self._clock_intervals[path]
        return (interval.end - interval.start).total_seconds() if interval and interval.end else 0.0

    def resolve_boundary(self, path: Path) -> Boundary:
        """Raises InputError if `path` adds nothing to the previous file, or begins before it."""
        if not self._decoded_files:
            return Boundary()
        previous_file = self._decoded_files[-1]
        self._head = self._read_excerpt(path, 0.0)
        lag = find_lag(previous_file.signature, self._head, _MIN_OVERLAP_MOTION_COUNT)
        if lag is not None:
            if lag < -CLOCK_TOLERANCE_SECONDS or _is_shorter_than(path, previous_file.end - lag):
                raise DuplicateFootageError(previous_file.path, path)
            return Boundary(overlap_seconds=previous_file.end - lag)
        previous_interval, interval = (self._clock_intervals[p] for p in (previous_file.path, path))
        if previous_interval and interval:
            lag = (interval.start - previous_interval.start).total_seconds()
            return _compare_clocks(previous_file, path, lag)
        if path in self._sequence_breaks:
            return Boundary(gap_cause="missing file")
        previous_time, time = self._creation_times[previous_file.path], self._creation_times[path]
        if previous_time and time:
            # A creation time may mark a file's start, its end or its export. So it can only show
            # a gap, and only one that exists under both of the first two meanings.
            lag = (time - previous_time).total_seconds()
            if lag > max(previous_file.end, measure_file_duration(path)) + CLOCK_TOLERANCE_SECONDS:
                return _compare_clocks(previous_file, path, lag)
        return Boundary(is_unverified=True)

    def register_file(self, path: Path, end: float, signature: Signature) -> None:
        """Store a file that ends at file time `end`. Raises InputError if it repeats another."""
        excerpt = Signature()
        motion_start = signature.find_motion_start(_MIN_DUPLICATE_MOTION_COUNT)
        if motion_start is not None:
            is_head = bool(self._head.times) and signature.times[0] < 1 and motion_start < 5
            excerpt = self._head if is_head else self._read_excerpt(path, motion_start)
        for other_file in self._decoded_files:
            for pair in ((other_file.signature, excerpt), (signature, other_file.excerpt)):
                if find_lag(*pair, _MIN_DUPLICATE_MOTION_COUNT) is not None:
                    raise DuplicateFootageError(other_file.path, path)
        self._decoded_files.append(_DecodedFile(path, end, signature, excerpt))

    def _read_excerpt(self, path: Path, start: float) -> Signature:
        try:
            return self._excerpt_reader(path, start)
        except UnreadableVideo:
            return Signature()


def _compare_clocks(previous_file: _DecodedFile, path: Path, lag: float) -> Boundary:
    """`lag` is the wall-clock time from the start of `previous_file` to the start of `path`."""
    gap_seconds = lag - previous_file.end
    if abs(gap_seconds) <= CLOCK_TOLERANCE_SECONDS:
        return Boundary()
    if gap_seconds > _MAX_MISSING_SECONDS or lag < 0:
        return Boundary(gap_cause="discontinuity")
    if gap_seconds > 0:
        return Boundary(gap_cause="missing file", gap_seconds=gap_seconds)
    if lag <= CLOCK_TOLERANCE_SECONDS or _is_shorter_than(path, -gap_seconds):
        raise InputError(
            f"By their names, {previous_file.path} and {path} were recorded at the same time. "
            "Give one stream of one camera."
        )
    # With this much motion in the overlap, the contents should have matched.
    is_contradicted = (
        previous_file.signature.compute_motion_seconds(lag) > 2 * CLOCK_TOLERANCE_SECONDS
    )
    return Boundary(-gap_seconds, "discontinuity" if is_contradicted else None)


def _is_shorter_than(path: Path, time: float) -> bool:
    """Whether a readable file has no significant footage after `time`."""
    duration = measure_file_duration(path)
    return 0 < duration < time + min(CLOCK_TOLERANCE_SECONDS, duration / 10)


def _read_creation_time(path: Path) -> datetime | None:
    with suppress(UnreadableVideo), Video(path) as video:
        return video.creation_time
    return None
