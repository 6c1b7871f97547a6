"""Reading clips: evenly spaced frames from intervals of a video."""

import bisect
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kinelens.media.frame import Frame, Pixels
from kinelens.media.packet_filter import SampleTimes
from kinelens.media.region import Region
from kinelens.media.video import UnreadableVideo, Video

_MIN_SEEK_SECONDS = 5.0
_MAX_CORRUPT_FRACTION = 0.25


@dataclass(frozen=True)
class ClipRequest:
    """`frames` images of `size` × `size`, from the centers of equal parts of `start` to `end`."""

    start: float
    end: float
    frames: int
    size: int
    region: Region | None = None

    def list_sample_times(self) -> list[float]:
        step = (self.end - self.start) / self.frames
        return [self.start + (index + 0.5) * step for index in range(self.frames)]


def read_clips(
    path: Path, requests: Sequence[ClipRequest], threads: int = 0
) -> Iterator[tuple[int, Pixels | UnreadableVideo]]:
    """Read all `requests` in one pass over the file.

    Yields each request's index with its (frames, size, size, 3) pixels, or with an error, as soon
    as it is complete.
    """
    schedule = sorted(
        (time, index)
        for index, request in enumerate(requests)
        for time in request.list_sample_times()
    )
    partial_clips: dict[int, list[Pixels]] = {}
    corrupt_counts = [0] * len(requests)
    with Video(path, threads) as video:
        cursor = _FrameCursor(video, [time for time, _ in schedule])
        for time, index in schedule:
            request = requests[index]
            frame, is_intact = cursor.read_frame_at(time)
            corrupt_counts[index] += not is_intact
            clip = partial_clips.setdefault(index, [])
            clip.append(frame.to_rgb(request.size, request.size, request.region))
            if len(clip) < request.frames:
                continue
            del partial_clips[index]
            if corrupt_counts[index] > _MAX_CORRUPT_FRACTION * request.frames:
                cause = f"damaged between {request.start:.1f} s and {request.end:.1f} s"
                yield index, UnreadableVideo(path, cause)
            else:
                yield index, np.stack(clip)


def read_frames_at(path: Path, times: list[float]) -> Iterator[Frame | None]:
    """Yield the frame displayed at each of the ascending `times`, or None where it is corrupt."""
    with Video(path) as video:
        cursor = _FrameCursor(video, times)
        for time in times:
            frame, is_intact = cursor.read_frame_at(time)
            yield frame if is_intact else None


class _FrameCursor:
    """Advances through a video, seeking over long intervals that have no sample time."""

    _current: Frame
    _next: Frame | None

    def __init__(self, video: Video, times: list[float]) -> None:
        """`times` lists every time that will be requested, in ascending order."""
        self._video = video
        self._times = [*times, math.inf]
        self._can_seek = video.can_seek
        self._restart_decoding(None)

    def read_frame_at(self, time: float) -> tuple[Frame, bool]:
        """Return the frame displayed at `time`, and whether the stream is intact there."""
        if self._can_seek and self._next and time > self._next.time + _MIN_SEEK_SECONDS:
            self._restart_decoding(time - 0.5)  # The index is by DTS, which precedes PTS.
            if self._current.time > time and not self._current.follows_corruption:
                self._can_seek = False
                self._restart_decoding(0.0)
        while self._next and self._next.time <= time + 1e-6:
            self._current, self._next = self._next, next(self._frames, None)
        if time < self._current.time:
            return self._current, not self._current.follows_corruption
        is_next_corrupt = self._next.follows_corruption if self._next else self._video.ends_corrupt
        return self._current, not is_next_corrupt or time < self._current.time + 0.2

    def _get_next_time(self, time: float) -> float:
        return self._times[bisect.bisect_left(self._times, time)]

    def _restart_decoding(self, seek_to: float | None) -> None:
        self._frames = self._video.read_frames(
            seek_to, sample_times=SampleTimes(self._get_next_time)
        )
        first_frame = next(self._frames, None)
        if first_frame is not None:
            self._current = first_frame
        elif seek_to is None:
            raise UnreadableVideo(self._video.path, "no frame of it can be decoded")
        self._next = next(self._frames, None)
