"""Sampling a recording from the feature cache, with `FrameSampler`'s time axis and gaps."""

from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kinelens.analysis.recording.model import TimeRange
from kinelens.analysis.recording.sampling import FrameSampler, Sample
from kinelens.analysis.recording.signatures import Signature
from kinelens.analysis.recording.slicing import TimeSlice
from kinelens.analysis.recording.thumbnails import Thumbnails
from kinelens.inference.feature_cache import ChunkCache
from kinelens.media.frame import Pixels


class _CachedFrame(NamedTuple):
    """Only the first and last frame of a chunk have `luma`. The first has no `comparison`."""

    time: float
    features: np.ndarray
    is_black: bool
    luma: Pixels | None
    comparison: tuple[int, float] | None
    luma_thumbnail: Pixels
    jpeg: bytes


class FeatureSampler(FrameSampler):
    """Yields samples that have `features` instead of an image."""

    def __init__(
        self,
        paths: Sequence[Path],
        cache: ChunkCache,
        thumbnails: Thumbnails | None,
        time_range: TimeRange,
    ) -> None:
        super().__init__(paths, cache.step, None, cache.region, time_range=time_range)
        self.cache, self._thumbnails = cache, thumbnails

    def _read_excerpt(self, path: Path, start: float) -> Signature:
        return self.cache.read_excerpt(path, start)

    def _read_slices(self, path: Path, start: float) -> Generator[TimeSlice]:
        with closing(self.cache.read_chunks(path, start)) as chunks:
            for chunk in chunks:
                self._record_frame_interval(float(chunk.frame_seconds))
                frame_indices = np.flatnonzero(chunk.slices["gap_cause"] == b"").tolist() or [-1]
                lumas = {frame_indices[0]: chunk.first_luma, frame_indices[-1]: chunk.last_luma}
                byte_offset = 0
                for index, row in enumerate(chunk.slices.tolist()):
                    slice_start, end, cause, time, is_black, change, magnitude, small, size = row
                    byte_offset += size
                    if start and end <= start + 1e-3:
                        continue
                    frame: Any = _CachedFrame(
                        time,
                        chunk.features[index],
                        is_black,
                        lumas.get(index),
                        None if index == frame_indices[0] else (change, magnitude),
                        small.copy(),
                        chunk.jpegs[byte_offset - size : byte_offset].tobytes(),
                    )
                    gap_cause = cause.decode() or None
                    yield TimeSlice(
                        max(slice_start, start), end, None if cause else frame, gap_cause
                    )

    def _fill_sample(
        self, sample: Sample, frame: Any, time_shift: float, signature: Signature | None
    ) -> None:
        sample.features, sample.is_black = frame.features, frame.is_black
        sample.frame_time = frame.time
        if signature and signature.is_due(frame.time):
            signature.append_thumbnail(frame.time, frame.luma_thumbnail)
        self._motion_log.append_sample(
            sample.start, sample.end, frame.time + time_shift, frame.luma, frame.comparison
        )
        if frame.jpeg and self._thumbnails is not None:
            self._thumbnails.add_jpeg((sample.start + sample.end) / 2, frame.jpeg)
