"""The per-slice pixel measurements of an analysis, in a form that can be cached."""

import math
from collections.abc import Generator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kinelens.analysis.recording.gaps import is_black
from kinelens.analysis.recording.model import GapCause
from kinelens.analysis.recording.motion import MotionLog
from kinelens.analysis.recording.signatures import THUMBNAIL_SIZE, create_luma_thumbnail
from kinelens.analysis.recording.slicing import FrameSlicer
from kinelens.analysis.recording.thumbnails import MIN_INTERVAL_SECONDS, encode_thumbnail
from kinelens.errors import InputError
from kinelens.media.frame import Pixels
from kinelens.media.region import Region
from kinelens.media.video import Video

SLICE_DTYPE = np.dtype(
    [
        ("start", "f8"),
        ("end", "f8"),
        ("gap_cause", "S16"),
        ("frame_time", "f8"),
        ("is_black", "?"),
        ("change", "i1"),
        ("magnitude", "f4"),
        ("luma_thumbnail", "u1", THUMBNAIL_SIZE[::-1]),
        ("jpeg_size", "i4"),
    ]
)


class FrameRecord(NamedTuple):
    """A slice of file time. `comparison` is `MotionLog`'s, with the previous slice's frame."""

    start: float
    end: float
    gap_cause: GapCause | None = None
    frame_time: float = 0.0
    image: Pixels | None = None
    luma: Pixels | None = None
    comparison: tuple[int, float] = (0, 0.0)
    jpeg: bytes = b""

    def to_row(self) -> tuple[object, ...]:
        """Return the values of a `SLICE_DTYPE` row."""
        return (
            self.start,
            self.end,
            self.gap_cause or "",
            self.frame_time,
            self.image is not None and is_black(self.image),
            *self.comparison,
            0 if self.luma is None else create_luma_thumbnail(self.luma),
            len(self.jpeg),
        )


class FrameRecorder:
    """Samples `size` × `size` images of `region` every `step` seconds."""

    def __init__(self, step: float, size: int, region: Region | None) -> None:
        self._step, self._size, self._region = step, size, region
        self.frame_seconds = 0.0
        """The nominal frame interval of the latest video."""

    def record_video(self, path: Path, start: float) -> Generator[FrameRecord]:
        """Yield contiguous slices from file time `start` to the end of the video."""
        motion_log, thumbnail_interval = MotionLog(), math.ceil(MIN_INTERVAL_SECONDS / self._step)
        with Video(path) as video:
            self.frame_seconds = video.frame_seconds
            slices = FrameSlicer(self._step, 0.0).slice_video(video, start)
            for slice_start, slice_end, frame, gap_cause in slices:
                if frame is None:
                    motion_log.mark_gap()
                    yield FrameRecord(slice_start, slice_end, gap_cause)
                    continue
                try:
                    image = frame.to_rgb(self._size, self._size, self._region)
                except InputError as error:
                    raise InputError(f"{path}: {error}") from None
                luma = frame.subsample_luma(self._region)
                comparison = motion_log.append_sample(slice_start, slice_end, frame.time, luma)
                has_thumbnail = round(slice_start / self._step) % thumbnail_interval == 0
                jpeg = encode_thumbnail(frame, self._region) if has_thumbnail else b""
                yield FrameRecord(
                    slice_start, slice_end, None, frame.time, image, luma, comparison, jpeg
                )
