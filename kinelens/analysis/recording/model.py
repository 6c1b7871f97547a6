"""Several files as one recording, and a model's scores along it.

Recording time starts at 0 with the first analysed frame and continues across files. File time
starts at 0 in each file, and is what reports and sheets show.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

from kinelens.errors import InputError
from kinelens.runs.metadata import KINELENS_VERSION

GapCause = Literal[
    "black",
    "frozen",
    "undecodable",
    "missing",
    "cut off",
    "unreadable file",
    "missing file",
    "discontinuity",
]
Limitation = Literal[
    "low frame rate",
    "scene cut",
    "region aspect ratio",
    "checkpoint region",
    "pixel region",
    "unfamiliar footage",
]
"""A reason why the model may have missed actions in footage that has no gap."""


@dataclass(frozen=True)
class TimeRange:
    """--start and --end: seconds into the files played consecutively. None is unbounded."""

    start: float | None = None
    end: float | None = None

    def __post_init__(self) -> None:
        start, end = self.bounds
        if not 0 <= start < end:
            raise InputError(f"--start ({start:g} s) must be from 0 and before --end ({end:g} s).")

    @property
    def bounds(self) -> tuple[float, float]:
        return self.start or 0.0, math.inf if self.end is None else self.end


ENTIRE_RECORDING = TimeRange()


@dataclass(frozen=True)
class SourceFile:
    """One file of a recording.

    Args:
        offset: The recording time at which the file begins.
        seconds: The recording time that it occupies, gaps included.
        exclusions: Sorted intervals of file time that occupy no recording time: the overlap with
            the previous file, clock jumps, and time outside the `TimeRange`.
        overlap_seconds: The duration at its start that repeats the previous file.
        start_time: The wall-clock time at file time 0, from the file's name or metadata.
        fingerprint: Identifies the file's content.
    """

    path: Path
    offset: float
    seconds: float
    exclusions: tuple[tuple[float, float], ...] = ()
    overlap_seconds: float = 0.0
    start_time: datetime | None = None
    fingerprint: str | None = None

    def to_file_time(self, recording_time: float, is_end: bool = False) -> float:
        """At an exclusion, a start maps to the time after it and an end to the time before it."""
        time = max(recording_time - self.offset, 0.0)
        for start, end in self.exclusions:
            if end < math.inf and (start == 0 or time > start + (1e-6 if is_end else -1e-6)):
                time += end - start
        return round(time, 3)

    def to_recording_time(self, file_time: float) -> float:
        file_time = min(file_time, self.to_file_time(self.offset + self.seconds))
        excluded_seconds = sum(
            max(min(file_time, end) - start, 0) for start, end in self.exclusions
        )
        return self.offset + min(file_time - excluded_seconds, self.seconds)


@dataclass(frozen=True)
class Gap:
    """Recording time without usable footage. It has zero length if its duration is unknown."""

    path: Path
    start: float
    end: float
    cause: GapCause


@dataclass(frozen=True)
class Span:
    label: str
    start: float
    end: float
    confidence: float = 1.0

    @property
    def seconds(self) -> float:
        return self.end - self.start


class StepLimits(NamedTuple):
    """What a decoded step of one class must satisfy to confirm a rod.

    Args:
        weak_confidence: The peak probability that suffices if the rod's other steps are clear.
        final_confidence: The minimum confidence as a rod's last step, if that is higher.
    """

    min_confidence: float
    min_seconds: float = 0.0
    max_seconds: float = math.inf
    weak_confidence: float = math.inf
    final_confidence: float = 0.0

    def accepts(self, step: Span) -> bool:
        is_plausible = self.min_seconds <= step.seconds <= self.max_seconds
        return is_plausible and step.confidence >= self.min_confidence


@dataclass(frozen=True)
class ScoredSegment:
    """Footage without a gap: T + 1 timestep `edges`, and (T, classes) `probabilities`.

    The probabilities of a timestep that the model rejects as unfamiliar are all zero.
    """

    edges: NDArray[np.float64]
    probabilities: NDArray[np.float32]

    @property
    def timestep_seconds(self) -> NDArray[np.float64]:
        return np.diff(self.edges)

    def remove_gaps(self, gaps: Sequence[Gap]) -> list[ScoredSegment]:
        """Split the segment at `gaps`, which are sorted and begin and end on timestep edges."""
        times = [-math.inf, *(time for gap in gaps for time in (gap.start, gap.end)), math.inf]
        indices = np.searchsorted(self.edges, np.array(times) - 1e-6).clip(max=len(self.edges) - 1)
        return [
            ScoredSegment(self.edges[start : end + 1], self.probabilities[start:end])
            for start, end in indices.reshape(-1, 2)
            if end > start
        ]


class GapSummary(TypedDict):
    path: Path
    start: float
    end: float
    cause: GapCause


class FileSummary(TypedDict):
    path: Path
    seconds: float
    start: float
    overlap_seconds: float
    start_time: str | None
    fingerprint: str | None


class RecordingSummary(TypedDict):
    """The keys that the summary.json of every analysis has. The commands add the last two."""

    seconds: float
    analysed_seconds: float
    unfamiliar_seconds: float
    gaps: list[GapSummary]
    limitations: list[Limitation]
    files: list[FileSummary]
    window_seconds: float
    demo: bool
    kinelens_version: str
    model_digest: str | None
    inputs: NotRequired[dict[str, object]]
    truth: NotRequired[Any]  # Each analysis has its own scores.


@dataclass(frozen=True)
class Recording:
    files: list[SourceFile]
    segments: list[ScoredSegment]
    gaps: list[Gap]
    class_names: list[str]
    window_seconds: float
    demo: bool
    model_digest: str | None = None
    limitations: tuple[Limitation, ...] = ()
    step_limits: Mapping[str, StepLimits] = field(default_factory=dict)
    scene_cuts: tuple[float, ...] = ()
    unchecked: bool = False

    @property
    def seconds(self) -> float:
        return sum(file.seconds for file in self.files)

    @property
    def analysed_seconds(self) -> float:
        return float(sum(segment.edges[-1] - segment.edges[0] for segment in self.segments))

    @property
    def unfamiliar_seconds(self) -> float:
        return float(
            sum(s.timestep_seconds[~s.probabilities.any(axis=1)].sum() for s in self.segments)
        )

    def get_file(self, path: Path) -> SourceFile:
        return next(file for file in self.files if file.path == path)

    def to_file_time(self, time: float, is_end: bool = False) -> tuple[Path, float]:
        """Convert a recording time to a path and a file time.

        On the boundary of two files, a start is in the later file and an end in the earlier one.
        """
        inner_time = time + (-1e-6 if is_end else 1e-6)
        files = [file for file in self.files if file.seconds]
        file = next((file for file in reversed(files) if file.offset <= inner_time), files[0])
        return file.path, file.to_file_time(time, is_end)

    def get_wall_clock_time(self, time: float, is_end: bool = False) -> datetime | None:
        """Convert a recording time to the recorder's date and time, if its file has one."""
        path, file_time = self.to_file_time(time, is_end)
        start_time = self.get_file(path).start_time
        return start_time and start_time + timedelta(seconds=file_time)

    def summarize(self) -> RecordingSummary:
        """Describe the footage and the model that a result is based on."""
        return {
            "seconds": round(self.seconds, 3),
            "analysed_seconds": round(self.analysed_seconds, 3),
            "unfamiliar_seconds": round(self.unfamiliar_seconds, 3),
            "gaps": [self._summarize_gap(gap) for gap in self.gaps],
            "limitations": list(self.limitations),
            "files": [_summarize_file(file) for file in self.files],
            "window_seconds": round(self.window_seconds, 3),
            "demo": self.demo,
            "kinelens_version": KINELENS_VERSION,
            "model_digest": self.model_digest,
        }

    def _summarize_gap(self, gap: Gap) -> GapSummary:
        file = self.get_file(gap.path)
        start, end = sorted((file.to_file_time(gap.start), file.to_file_time(gap.end, is_end=True)))
        return {"path": gap.path, "start": start, "end": end, "cause": gap.cause}


def _summarize_file(file: SourceFile) -> FileSummary:
    return {
        "path": file.path,
        "seconds": round(file.seconds, 3),
        "start": file.to_file_time(file.offset),
        "overlap_seconds": round(file.overlap_seconds, 3),
        "start_time": file.start_time.isoformat() if file.start_time else None,
        "fingerprint": file.fingerprint,
    }
