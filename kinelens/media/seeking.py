"""Random access to any video, with the timestamps that a sequential pass gives its frames."""

import bisect
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

import av

from kinelens.media import nal_units
from kinelens.media.frame import Frame
from kinelens.media.packet_filter import Packet
from kinelens.media.video import UnreadableVideo, Video

# Their demuxers resynchronize at any byte offset, and their timestamps may be absent or restart.
_BYTE_SEEK_FORMATS = {"mpeg", "mpegts", "mpegvideo", "m4v", "h264", "hevc"}
_MIN_KEY_FRAME_INTERVAL_SECONDS = 0.9
_HEVC_LEADING_PICTURE_TYPES = range(6, 10)
_MAX_FORWARD_DECODE_SECONDS = 2.0
_MAX_FRAME_AGE_SECONDS = 2.0


class KeyFrame(NamedTuple):
    """`timestamp` is the packet's PTS as stored, which differs from `time` after a clock jump."""

    time: float
    byte_offset: int
    timestamp: int | None
    checksum: int


class SeekableVideo(Video):
    """A video that can start at a key frame which `scan_key_frames` found."""

    _start: tuple[KeyFrame, KeyFrame] | None = None
    _stored_timestamp: int | None = None
    scanned_seconds = 0.0

    @property
    def is_browser_playable(self) -> bool:
        """Whether browsers decode the file, and assign the same times to its frames."""
        codec = self._stream.cctx
        return (
            self._format == "mov"
            and codec.name == "h264"
            and codec.pix_fmt in {"yuv420p", "yuvj420p"}
            and not (self._origin or self._stream.start_time)
        )

    def measure_indexed_duration(self) -> float:
        """Like `measure_duration` where `can_seek`, but reads only the last packets."""
        if (start := (self.declared_duration or 0) - 10) > 0:
            with suppress(UnreadableVideo, av.FFmpegError):  # The file is truncated.
                timestamp = int((start + self._origin) / self._time_base)
                self._container.seek(timestamp, stream=self._stream)
                return self.measure_duration()
        with Video(self.path) as video:
            return video.measure_duration()

    def scan_key_frames(self) -> Iterator[KeyFrame]:
        """Read every packet without decoding it. `scanned_seconds` ends as the duration."""
        parser = self._nal_parser if self._format == "hevc" else None
        pending_frame, has_timestamps = None, False
        latest_time = -_MIN_KEY_FRAME_INTERVAL_SECONDS
        for packet in filter(None, self._read_packets()):
            has_timestamps |= packet.pts is not None
            time = self._to_seconds(packet.pts, default=self.scanned_seconds)
            if pending_frame and parser and _is_leading_picture(parser, packet):
                pending_frame = pending_frame._replace(time=pending_frame.time + self.frame_seconds)
            elif pending_frame:
                yield pending_frame
                pending_frame = None
            if (
                packet.is_keyframe
                and packet.pos is not None
                and (packet.pts is not None or not has_timestamps)
                and time >= latest_time + _MIN_KEY_FRAME_INTERVAL_SECONDS
            ):
                latest_time, checksum = time, zlib.crc32(bytes(packet))
                pending_frame = KeyFrame(time, packet.pos, self._stored_timestamp, checksum)
            self.scanned_seconds = max(self.scanned_seconds, time + self.frame_seconds)

    def read_frames_from(self, time: float, key_frames: Sequence[KeyFrame]) -> Iterator[Frame]:
        """Yield frames from a key frame at or before `time`. Call it once per open video."""
        if self.can_seek:
            return self.read_frames(time if time > 0 else None, keep_corrupt=True)
        index = bisect.bisect_right(key_frames, time, key=lambda frame: frame.time) - 1
        self._start = (key_frames[index - 1], key_frames[index]) if index > 0 else None
        return self.read_frames(keep_corrupt=True)

    def _demux_packets(self) -> Iterator[Packet | None]:
        packets = self._demux_from(*self._start) if self._start else super()._demux_packets()
        for packet in packets:
            self._stored_timestamp = packet.pts if packet else None
            yield packet

    def _demux_from(self, previous: KeyFrame, target: KeyFrame) -> Iterator[Packet | None]:
        """Demux from `previous`, so that the parser has synchronized when it reaches `target`."""
        if self._format in _BYTE_SEEK_FORMATS:
            self._container.seek(previous.byte_offset, unsupported_byte_offset=True)
        elif previous.timestamp is not None and not self._has_clock_jump(target):
            with suppress(av.FFmpegError):  # Then the search starts at the first packet.
                self._container.seek(previous.timestamp, stream=self._stream)
        min_byte_offset = (previous.byte_offset + target.byte_offset) // 2
        packets = super()._demux_packets()
        for packet in filter(None, packets):
            is_candidate = packet.is_keyframe and (packet.pos or 0) >= min_byte_offset
            if is_candidate and zlib.crc32(bytes(packet)) == target.checksum:
                break
        else:
            return
        timestamp = round((target.time + self._origin) / self._time_base)
        offset = None if target.timestamp is None else timestamp - target.timestamp
        packet.pts, packet.dts = timestamp, None
        yield packet
        for next_packet in packets:
            if next_packet and next_packet.pts is not None:
                next_packet.pts = None if offset is None else next_packet.pts + offset
                next_packet.dts = (
                    None if next_packet.dts is None else next_packet.dts + (offset or 0)
                )
            yield next_packet

    def _has_clock_jump(self, key_frame: KeyFrame) -> bool:
        return abs(self._to_seconds(key_frame.timestamp) - key_frame.time) > self.frame_seconds


class FrameReader:
    """Returns the frame that is displayed at a time. Ascending times share one decoding pass.

    `key_frames` are needed unless the container has an index. Use it in a `with` block.
    """

    def __init__(self, path: Path, key_frames: Sequence[KeyFrame] = ()) -> None:
        self.path, self._key_frames = path, key_frames
        self._video: SeekableVideo | None = None
        self._frames: Iterator[Frame] = iter(())
        self._current_frame: Frame | None = None
        self._next_frame: Frame | None = None
        self._time = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._video:
            self._video.__exit__()
        self._video = None

    def read_frame(self, time: float, tolerance_seconds: float = 0.0) -> Frame | None:
        """Return None in a gap. The frame may be up to `tolerance_seconds` older, to save time."""
        if not (self._video and 0 <= time - self._time <= _MAX_FORWARD_DECODE_SECONDS):
            self._seek(time)
            # The frames that precede a key frame in an open GOP need the GOP before it.
            if time > 0 and (self._next_frame is None or self._next_frame.time > time):
                self._seek(max(time - _MAX_FRAME_AGE_SECONDS, 0))
        assert self._video
        self._time = time
        if self._next_frame and time - tolerance_seconds < self._next_frame.time <= time:
            return self._next_frame
        while self._next_frame and self._next_frame.time <= time:
            self._current_frame, self._next_frame = self._next_frame, next(self._frames, None)
        max_age = max(_MAX_FRAME_AGE_SECONDS, 3 * self._video.frame_seconds)
        frames = filter(None, (self._current_frame, self._next_frame))
        return next((frame for frame in frames if abs(time - frame.time) <= max_age), None)

    def _seek(self, time: float) -> None:
        self.close()
        self._video = SeekableVideo(self.path)
        self._frames = self._video.read_frames_from(time, self._key_frames)
        self._current_frame = self._next_frame = None
        with suppress(av.FFmpegError):  # The time is past the end of a truncated file.
            self._next_frame = next(self._frames, None)


def _is_leading_picture(parser: nal_units.NalParser, packet: Packet) -> bool:
    """Such a picture follows its key frame in the file, but is displayed before it."""
    coded_frame = parser.parse_packet(bytes(packet))
    return bool(coded_frame and coded_frame.slices[0][0] >> 1 in _HEVC_LEADING_PICTURE_TYPES)
