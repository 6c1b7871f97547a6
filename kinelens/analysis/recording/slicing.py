"""Dividing one video's time into equal slices, each with its center frame or a gap cause."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from kinelens.analysis.recording.model import GapCause
from kinelens.media.frame import Frame
from kinelens.media.packet_filter import SampleTimes
from kinelens.media.video import UnreadableVideo, Video

# A longer interval between frames is missing footage, unless the nominal frame rate is as low.
_MAX_FRAME_INTERVAL_SECONDS = 2.0
_TRUNCATION_TOLERANCE_SECONDS = 0.5
_AUDIO_TOLERANCE_SECONDS = 2.0


class TimeSlice(NamedTuple):
    """An interval of file time. Either `frame` or `gap_cause` is set."""

    start: float
    end: float
    frame: Frame | None
    gap_cause: GapCause | None = None


@dataclass(frozen=True)
class FrameSlicer:
    """Slice edges are multiples of `step`, so that the packet filter can predict the centers."""

    step: float
    tolerance_seconds: float

    def slice_video(self, video: Video, start: float = 0.0) -> Iterator[TimeSlice]:
        """Yield contiguous slices from file time `start` to the end of the video."""
        max_interval = max(_MAX_FRAME_INTERVAL_SECONDS, 3 * video.frame_seconds)
        time, interval_count, interval_sum, clock_jump_count = start, 0, 0.0, 0
        previous_frame: Frame | None = None
        center_frame: Frame | None = None
        for frame in self._read_frames(video, start):
            interval = frame.time - (previous_frame.time if previous_frame else start)
            is_gap = frame.follows_corruption or (
                interval > max_interval and not frame.skipped_count
            )
            if is_gap and frame.time >= start:
                cause: GapCause = "undecodable" if frame.follows_corruption else "missing"
                yield TimeSlice(time, max(frame.time, time), None, cause)
                time, center_frame = max(frame.time, time), frame
            elif previous_frame and not is_gap:
                interval_count += 1 + frame.skipped_count
                interval_sum += interval
            # A slice is yielded only after a later frame shows that the file covers it.
            while (end := self._get_slice_end(time)) <= frame.time + 1e-6:
                yield TimeSlice(time, end, center_frame or frame)
                time, center_frame = end, previous_frame
            for jump_time in video.clock_jump_times[clock_jump_count:]:
                if jump_time <= frame.time + 1e-6:
                    clock_jump_count += 1
                    if jump_time > start:
                        yield TimeSlice(time, time, None, "discontinuity")
            if self._is_better_center(frame, center_frame, end - self.step / 2):
                center_frame = frame
            previous_frame = frame
        if previous_frame is None:
            raise UnreadableVideo(video.path, "no frame of it can be decoded")
        mean_interval = interval_sum / interval_count if interval_count else video.frame_seconds
        end = previous_frame.time + mean_interval
        while time < end - 1e-3:
            slice_start, time = time, min(self._get_slice_end(time), end)
            yield TimeSlice(slice_start, time, center_frame or previous_frame)
            center_frame = previous_frame
        declared_end = video.declared_duration or 0.0
        if (video.container_duration or 0.0) > max(declared_end, end) + _AUDIO_TOLERANCE_SECONDS:
            declared_end = video.container_duration or 0.0
        last_frame_end = max(
            end, previous_frame.time + min(previous_frame.declared_duration, max_interval)
        )
        tolerance = max(_TRUNCATION_TOLERANCE_SECONDS, 2 * video.frame_seconds)
        if declared_end > last_frame_end + tolerance:
            yield TimeSlice(time, max(declared_end, time), None, "cut off")
        elif video.ends_corrupt:
            yield TimeSlice(time, max(declared_end, time), None, "undecodable")

    def _read_frames(self, video: Video, start: float) -> Iterator[Frame]:
        first_slice_start = self._get_slice_end(start) - self.step

        def get_next_center(time: float) -> float:
            return (math.ceil(max(time, first_slice_start) / self.step - 0.5) + 0.5) * self.step

        seek_to = first_slice_start - 1 if first_slice_start > 1 and video.can_seek else None
        return video.read_frames(
            seek_to, sample_times=SampleTimes(get_next_center, self.tolerance_seconds)
        )

    def _get_slice_end(self, start: float) -> float:
        return (math.floor((start + 1e-3) / self.step) + 1) * self.step

    def _is_better_center(
        self, frame: Frame, current_frame: Frame | None, center_time: float
    ) -> bool:
        delay = frame.time - center_time
        is_closer = current_frame is None or delay < center_time - current_frame.time
        return delay <= 1e-6 or (delay <= self.tolerance_seconds + 1e-6 and is_closer)
