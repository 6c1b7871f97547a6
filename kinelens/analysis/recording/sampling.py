"""Sampling a recording's frames at a fixed interval, in one decoding pass.

`FrameSampler` owns the recording's time axis. Models consume its samples and never open a file.
"""

import itertools
import logging
import math
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kinelens.analysis.recording.boundaries import CLOCK_TOLERANCE_SECONDS, BoundaryResolver
from kinelens.analysis.recording.files import require_distinct_streams, split_time_range
from kinelens.analysis.recording.gaps import merge_gaps
from kinelens.analysis.recording.model import ENTIRE_RECORDING, Gap, GapCause, SourceFile, TimeRange
from kinelens.analysis.recording.motion import MotionLog
from kinelens.analysis.recording.prefetch import prefetch_items
from kinelens.analysis.recording.signatures import Signature, read_excerpt
from kinelens.analysis.recording.slicing import FrameSlicer, TimeSlice
from kinelens.errors import InputError
from kinelens.media.files import compute_fingerprint
from kinelens.media.frame import Frame, Pixels
from kinelens.media.region import Region
from kinelens.media.video import MIN_CLOCK_JUMP_SECONDS, UnreadableVideo, Video

logger = logging.getLogger(__name__)

_MAX_PREFETCHED_SAMPLES, _MAX_PREFETCHED_BYTES = 128, 64_000_000


@dataclass
class Sample:
    """The frame at the center of `start` to `end` (recording time), or the cause of a gap there.

    `frame_time` is in file time. A sample from the feature cache has `features` instead of pixels.
    The samplers of `timeline` and `count` set `is_black`. That of clip models also sets the
    `difference` from the previous image, and `slice_index`.
    """

    path: Path
    start: float
    end: float
    gap: GapCause | None = None
    image: Pixels | None = None
    luma: Pixels | None = None
    frame_time: float = 0.0
    display_size: tuple[int, int] = (0, 0)
    features: np.ndarray | None = None
    is_black: bool = False
    difference: float = 0.0
    slice_index: int = 0


class FrameSampler:
    """Iterate over it once. Afterwards `files` and the methods describe the recording.

    Args:
        paths: The result of `list_recording_files`.
        step: Seconds between samples.
        convert_frame: Creates a sample's image from its frame and its recording time. It runs in
            a background thread, ahead of the consumer.
        region: Where motion is measured.
        tolerance_seconds: How far a sample's frame may be from the center of its interval. If a
            key frame is that close, no other frame is decoded.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        step: float,
        convert_frame: Callable[[Frame, float], Pixels] | None,
        region: Region | None = None,
        tolerance_seconds: float = 0.0,
        time_range: TimeRange = ENTIRE_RECORDING,
    ) -> None:
        self.files: list[SourceFile] = []
        self._paths, self._step, self._time_range = paths, step, time_range
        self._slicer = FrameSlicer(step, min(tolerance_seconds, step / 2))
        self._convert_frame, self._region = convert_frame, region
        self._motion_log = MotionLog()
        self._unverified_boundaries: list[Gap] = []
        self._nominal_frame_interval = 0.0

    def __iter__(self) -> Iterator[Sample]:
        require_distinct_streams(self._paths)
        yield from prefetch_items(self._sample_files(), _get_buffer_fraction)

    def merge_gaps(self, gaps: Iterable[Gap]) -> list[Gap]:
        """Add to `gaps` the file boundaries at which the content jumps."""
        jump_mask = self._motion_log.detect_jumps(
            [gap.start for gap in self._unverified_boundaries]
        )
        return merge_gaps([*gaps, *itertools.compress(self._unverified_boundaries, jump_mask)])

    def find_freezes(self) -> list[Gap]:
        boundary_times = [gap.start for gap in self._unverified_boundaries]
        return [
            Gap(file.path, max(start, file.offset), min(end, file.offset + file.seconds), "frozen")
            for start, end in self._motion_log.find_freezes(boundary_times)
            for file in self.files
            if start < file.offset + file.seconds - 1e-6 and end > file.offset + 1e-6
        ]

    def find_scene_cuts(self, gaps: Sequence[Gap]) -> list[float]:
        """Return the recording times outside `gaps` at which the content jumps."""
        return [
            time
            for time in self._motion_log.find_scene_cuts()
            if not any(gap.start - 1e-3 <= time <= gap.end + 1e-3 for gap in gaps)
        ]

    def estimate_frame_interval(self) -> float:
        """Return the seconds between distinct frames in the file with the lowest frame rate."""
        intervals = (
            self._motion_log.estimate_frame_interval(file.offset, file.offset + file.seconds)
            for file in self.files
        )
        # An interval of one step only shows that the frame rate is at least the sampling rate.
        return max([self._nominal_frame_interval, *(i for i in intervals if i > 1.5 * self._step)])

    def _sample_files(self) -> Generator[Sample]:
        resolver, offset = BoundaryResolver(self._paths, self._read_excerpt), 0.0
        bounds = split_time_range(self._paths, self._time_range)
        for path, (start, end) in zip(self._paths, bounds, strict=True):
            start_time, fingerprint = resolver.get_start_time(path), compute_fingerprint(path)
            if start == end:
                exclusions = ((0.0, math.inf),)
                self.files.append(
                    SourceFile(path, offset, 0, exclusions, 0, start_time, fingerprint)
                )
                continue
            boundary = resolver.resolve_boundary(path)
            if boundary.gap_cause:
                previous, gap_seconds = self.files[-1], boundary.gap_seconds
                self._motion_log.mark_gap()
                yield Sample(previous.path, offset, offset + gap_seconds, boundary.gap_cause)
                self.files[-1] = replace(previous, seconds=previous.seconds + gap_seconds)
                offset += gap_seconds
            if boundary.is_unverified:
                self._unverified_boundaries.append(Gap(path, offset, offset, "discontinuity"))
            if overlap := boundary.overlap_seconds:
                logger.warning(f"{path}: skipping {overlap:.1f} s that repeat the previous file.")
            file = SourceFile(path, offset, 0, (), overlap, start_time, fingerprint)
            file = yield from self._sample_file(file, max(start, overlap), end, resolver)
            self.files.append(file)
            offset += file.seconds

    def _sample_file(
        self, file: SourceFile, start: float, end: float, resolver: BoundaryResolver
    ) -> Generator[Sample, None, SourceFile]:
        """Sample the file times `start` to `end`. Returns `file` with its length and exclusions."""
        signature, exclusions = Signature(), [(0.0, start)] if start else []
        shift, file_time = file.offset - start, start  # Recording time = file time + shift.
        for time_slice in self._slice_file(file.path, start, end, resolver):
            slice_start, file_time, frame, cause = time_slice
            if cause == "missing" and file_time - slice_start > MIN_CLOCK_JUMP_SECONDS:
                exclusions.append((slice_start, file_time))
                shift, slice_start = shift - (file_time - slice_start), file_time
                cause = "discontinuity"
            sample = Sample(file.path, slice_start + shift, file_time + shift, cause)
            if frame is None:
                self._motion_log.mark_gap()
            else:
                self._fill_sample(sample, frame, shift, signature if len(self._paths) > 1 else None)
            yield sample
        resolver.register_file(file.path, file_time, signature)
        if file_time >= end - 1e-3:
            exclusions.append((end, math.inf))
        seconds = file_time + shift - file.offset if file_time > start else 0.0
        return replace(file, seconds=seconds, exclusions=tuple(exclusions))

    def _slice_file(
        self, path: Path, start: float, end: float, resolver: BoundaryResolver
    ) -> Iterator[TimeSlice]:
        file_time = start
        try:
            with closing(self._read_slices(path, start)) as time_slices:
                for time_slice in time_slices:
                    file_time = min(time_slice.end, end)
                    yield time_slice._replace(end=file_time)
                    if file_time >= end - 1e-3:
                        return
        except UnreadableVideo as error:
            logger.warning(f"{error}. It counts as a gap of unknown length.")
            yield TimeSlice(start, start, None, "unreadable file")
        named_end = min(resolver.get_named_duration(path), end)
        if named_end > file_time + CLOCK_TOLERANCE_SECONDS:
            yield TimeSlice(file_time, named_end, None, "cut off")

    def _read_slices(self, path: Path, start: float) -> Generator[TimeSlice]:
        with Video(path) as video:
            self._record_frame_interval(video.frame_seconds)
            yield from self._slicer.slice_video(video, start)

    def _read_excerpt(self, path: Path, start: float) -> Signature:
        return read_excerpt(path, start, self._region)

    def _record_frame_interval(self, seconds: float) -> None:
        self._nominal_frame_interval = max(self._nominal_frame_interval, seconds)

    def _fill_sample(
        self, sample: Sample, frame: Frame, time_shift: float, signature: Signature | None
    ) -> None:
        """Also logs the frame. Adding `time_shift` to its time gives recording time."""
        try:
            if self._convert_frame:
                sample.image = self._convert_frame(frame, (sample.start + sample.end) / 2)
        except InputError as error:
            raise InputError(f"{sample.path}: {error}") from None
        sample.luma = luma = frame.subsample_luma(self._region)
        sample.frame_time, sample.display_size = frame.time, frame.display_size
        if signature:
            signature.append_frame(frame.time, luma)
        self._motion_log.append_sample(sample.start, sample.end, frame.time + time_shift, luma)


def _get_buffer_fraction(sample: Sample) -> float:
    byte_count = 0 if sample.image is None else sample.image.nbytes
    return max(1 / _MAX_PREFETCHED_SAMPLES, byte_count / _MAX_PREFETCHED_BYTES)
