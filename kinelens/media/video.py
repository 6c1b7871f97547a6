"""Opening a video safely, and decoding its frames with monotonic timestamps."""

import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Self, cast

import av
from av.video.reformatter import Colorspace

from kinelens.errors import InputError
from kinelens.media import nal_units
from kinelens.media.frame import Frame, Scaler
from kinelens.media.packet_filter import Packet, PacketFilter, SampleTimes

MAX_FRAME_PIXELS = 8192 * 8192
MIN_CLOCK_JUMP_SECONDS = 600.0
"""A larger step between consecutive timestamps is a change of the clock, not elapsed time."""

# Self-contained containers only: playlist formats would make FFmpeg open other files and URLs.
_FORMATS = "mov,matroska,avi,flv,asf,mpegts,mpeg,mpegvideo,m4v,h264,hevc,dhav,mxf,ogg,rm,ivf"
_OPEN_OPTIONS = {
    "protocol_whitelist": "file",
    "format_whitelist": _FORMATS,
    # Reads an AVI by its index. Otherwise corrupt data is skipped, which shifts later timestamps.
    "fflags": "+sortdts",
}
_INDEXED_FORMATS = {"mov", "matroska", "avi"}
_FORMATS_WITH_PTS = {"mov", "matroska", "flv", "mpegts", "mpeg"}
_PROGRESSIVE_OR_UNKNOWN = 1
_MPEG4_FRAME_START_CODE = b"\0\0\1\xb6"
# Cameras that use intra refresh recover from corruption without sending a key frame.
_MAX_RECOVERY_SECONDS = 12.0
# Matrices that FFmpeg's converter rejects (reserved, YCgCo, BT.2020 constant luminance, ICtCp and
# others), by their AVColorSpace value, with the closest one that it supports.
_COLORSPACE_SUBSTITUTES = dict.fromkeys((3, 8, 16, 17), Colorspace.ITU709) | dict.fromkeys(
    range(10, 16), Colorspace.BT2020
)


class UnreadableVideo(InputError):
    """A file, or the requested part of it, has no decodable frame."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path}: {cause}")
        self.cause = cause


class Video:
    """An open video file. Use it in a `with` block.

    Attributes:
        ends_corrupt: The data after the last yielded frame could not be decoded.
        clock_jump_times: The times read so far at which the timestamps were discontinuous.
    """

    def __init__(self, path: Path, threads: int = 0) -> None:
        """`threads=0` decodes on all cores."""
        self.path = path
        self.ends_corrupt = self._has_corrupt_packets = False
        self.clock_jump_times: list[float] = []
        if not path.is_file():
            raise UnreadableVideo(path, "no such file")
        if path.stat().st_size == 0:
            raise UnreadableVideo(path, "the file is empty")
        try:
            self._container = av.open(str(path.absolute()), container_options=_OPEN_OPTIONS)
        except av.FFmpegError as error:
            cause = f"not a video that can be read ({error.strerror})"
            raise UnreadableVideo(path, cause) from None
        try:
            self._stream = self._select_stream()
        except UnreadableVideo:
            self._container.close()
            raise
        self._stream.cctx.thread_type = "AUTO"
        self._stream.cctx.thread_count = threads
        self._stream.cctx.options["max_pixels"] = str(MAX_FRAME_PIXELS)
        self._format = self._container.format.name.split(",")[0]
        self._time_base = float(self._stream.time_base or 0)
        self._origin = (self._container.start_time or 0) / av.time_base
        self._scaler = Scaler()
        # For a raw stream FFmpeg may guess the field rate, which is twice the frame rate.
        raw_rate = self._stream.cctx.framerate if self._format in nal_units.CODECS else None
        self.frame_seconds = 1 / float(raw_rate or self._stream.guessed_rate or 25)
        self._reordering_seconds = max(1.0, 17 * self.frame_seconds)  # Codecs reorder 16 frames.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    @property
    def can_seek(self) -> bool:
        return self._format in _INDEXED_FORMATS

    @property
    def creation_time(self) -> datetime | None:
        """The container's creation time, unless it is absent or from an unset clock."""
        try:
            time = datetime.fromisoformat(self._container.metadata.get("creation_time", ""))
        except ValueError:
            return None
        return time.astimezone() if time.year > 2000 else None

    @property
    def declared_duration(self) -> float | None:
        """The video stream's duration according to the header, in formats that store it.

        It reveals a truncated file, but is too unreliable for timing frames.
        """
        stream, container = self._stream, self._container
        if self._format == "mov" and stream.duration:
            start, duration = (stream.start_time or 0), stream.duration
            # A fragmented file reports its end timestamp as its duration.
            end = duration if start * self._time_base > 1 and duration > start else start + duration
            return end * self._time_base - self._origin
        if self._format == "avi" and 0 < stream.frames < 1 << 30:
            return stream.frames * self._time_base
        if self._format == "matroska" and (tag := stream.metadata.get("DURATION")):
            parts = reversed(tag.split(":"))
            return sum(float(part) * 60**power for power, part in enumerate(parts)) - self._origin
        return self.container_duration if len(container.streams) == 1 else None

    @property
    def container_duration(self) -> float | None:
        """The header's duration over all streams. Audio may make it longer than the video."""
        if self._format not in {"mov", "matroska", "flv"} or not self.estimated_duration:
            return None
        return self.estimated_duration - max(self._origin, 0)

    @property
    def estimated_duration(self) -> float | None:
        """FFmpeg's estimate, which is accurate enough for a progress bar."""
        return self._container.duration / av.time_base if self._container.duration else None

    def measure_duration(
        self, skip_clock_jumps: bool = False, on_packet: Callable[[Packet], None] | None = None
    ) -> float:
        """Compute the duration from every packet's timestamp, without decoding."""
        count, first_time, last_time = 0, math.inf, 0.0
        jump_seconds = 0.0
        for packet in filter(None, self._read_packets()):
            if on_packet:
                on_packet(packet)
            if not packet.is_discard:
                time = self._to_seconds(packet.pts, count * self.frame_seconds)
                if skip_clock_jumps and time - last_time > MIN_CLOCK_JUMP_SECONDS:
                    jump_seconds += time - last_time - self.frame_seconds
                count += 1
                first_time, last_time = min(first_time, time), max(last_time, time)
        if not count:
            raise UnreadableVideo(self.path, "the file holds no frames")
        last_time -= jump_seconds
        interval = (last_time - first_time) / (count - 1) if count > 1 else self.frame_seconds
        return last_time + interval

    def read_payloads(self) -> Iterator[bytes]:
        return map(self.extract_payload, filter(None, self._demux_packets()))

    def extract_payload(self, packet: Packet) -> bytes:
        """Return the coded frame without the headers that differ between containers."""
        data = bytes(packet)
        if coded_frame := self._nal_parser and self._nal_parser.parse_packet(data):
            return b"".join(coded_frame.slices)
        if self._stream.cctx.name == "mpeg4":
            return data[max(data.find(_MPEG4_FRAME_START_CODE), 0) :]
        return data

    def read_frames(
        self,
        seek_to: float | None = None,
        keep_corrupt: bool = False,
        sample_times: SampleTimes | None = None,
    ) -> Iterator[Frame]:
        """Yield frames in presentation order.

        Args:
            seek_to: Start at the key frame before this time.
            keep_corrupt: Also yield frames that the decoder produced by error concealment.
            sample_times: Frames that are not displayed at any of these times may be skipped.
        """
        if seek_to is not None:
            timestamp = int((seek_to + self._origin) / self._time_base)
            self._container.seek(timestamp, stream=self._stream)
        aspect_ratio = float(self._stream.sample_aspect_ratio or 1)
        latest_time, recovery_frame_count = -self.frame_seconds, 0
        self.ends_corrupt = False
        for av_frame, skipped_count, follows_failure in self._decode_frames(sample_times):
            expected_time = latest_time + self.frame_seconds
            time = self._to_seconds(av_frame.pts if av_frame else None, expected_time)
            # After packet loss the decoder reports no error, but predicts from the wrong frames.
            is_late = latest_time >= 0 and time > expected_time + self.frame_seconds / 2
            follows_loss = (
                is_late
                and not skipped_count
                and self._has_corrupt_packets
                and not self.ends_corrupt
            )
            if (
                av_frame is None
                or av_frame.is_corrupt
                or follows_failure
                or (follows_loss and not av_frame.key_frame)
            ):
                # Later frames are predicted from the corrupt one, up to the next key frame.
                recovery_frame_count = math.ceil(_MAX_RECOVERY_SECONDS / self.frame_seconds)
                self.ends_corrupt = True
            if av_frame is None:
                continue
            if av_frame.key_frame and not av_frame.is_corrupt:
                recovery_frame_count = 0
            if time < latest_time - self._reordering_seconds:
                continue  # Buffered in the decoder since before the corruption.
            if recovery_frame_count and not keep_corrupt:
                recovery_frame_count = max(recovery_frame_count - 1 - skipped_count, 0)
                latest_time = expected_time if av_frame.pts is None else latest_time
                continue
            latest_time = time if time > latest_time else expected_time
            if av_frame.colorspace in _COLORSPACE_SUBSTITUTES:
                av_frame.colorspace = _COLORSPACE_SUBSTITUTES[av_frame.colorspace]
            yield Frame(
                latest_time, self.ends_corrupt, skipped_count, av_frame, aspect_ratio, self._scaler
            )
            self.ends_corrupt = False

    def _select_stream(self) -> av.VideoStream:
        stream = self._container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or (
            stream.disposition & av.stream.Disposition.attached_pic
        ):
            raise UnreadableVideo(self.path, "the file has no video track")
        if not stream.cctx:
            raise UnreadableVideo(self.path, "its video codec is unknown")
        width, height = stream.cctx.width, stream.cctx.height
        if width * height > MAX_FRAME_PIXELS:
            cause = f"its {width}×{height} frames are past the limit of 8192×8192"
            raise UnreadableVideo(self.path, cause)
        return stream

    def _to_seconds(self, timestamp: int | None, default: float = 0.0) -> float:
        if timestamp is None:
            return default
        return max(timestamp * self._time_base - self._origin, 0.0)

    @cached_property
    def _nal_parser(self) -> nal_units.NalParser | None:
        codec = self._stream.cctx
        is_supported = codec.name in nal_units.CODECS
        return nal_units.NalParser(codec.name, codec.extradata) if is_supported else None

    def _create_packet_filter(self, sample_times: SampleTimes | None) -> PacketFilter | None:
        """Return None unless each packet is one complete frame with its own PTS."""
        codec, parser = self._stream.cctx, self._nal_parser
        if sample_times is None or parser is None or codec.field_order > _PROGRESSIVE_OR_UNKNOWN:
            return None
        if codec.has_b_frames and self._format not in _FORMATS_WITH_PTS:
            return None
        return PacketFilter(sample_times, parser, self._to_seconds)

    def _read_packets(self) -> Iterator[Packet | None]:
        """Like `_demux_packets`, with timestamps made continuous across clock jumps."""
        # Players and seeks use an indexed file's own timestamps, so its forward jumps remain.
        max_step = math.inf if self.can_seek else MIN_CLOCK_JUMP_SECONDS
        offset, previous_timestamp = 0, None
        for packet in self._demux_packets():
            if packet is not None and packet.pts is not None:
                # Compare DTS: at a variable frame rate, PTS may step far back.
                timestamp = (packet.pts if packet.dts is None else packet.dts) + offset
                step = 0 if previous_timestamp is None else timestamp - previous_timestamp
                if not -self._reordering_seconds <= step * self._time_base <= max_step:
                    correction = round(self.frame_seconds / self._time_base) - step
                    offset, timestamp = offset + correction, timestamp + correction
                    self.clock_jump_times.append(self._to_seconds(packet.pts + offset))
                packet.pts += offset
                previous_timestamp = timestamp
            yield packet

    def _demux_packets(self) -> Iterator[Packet | None]:
        """Yield packets, and None for each demuxing error."""
        consecutive_error_count = 0
        while consecutive_error_count < 100:
            try:
                for packet in self._container.demux(self._stream):
                    consecutive_error_count = 0
                    self._has_corrupt_packets |= packet.is_corrupt
                    if packet.size:
                        yield packet
                return
            except av.FFmpegError:
                consecutive_error_count += 1
                yield None

    def _decode_frames(
        self, sample_times: SampleTimes | None
    ) -> Iterator[tuple[av.VideoFrame | None, int, bool]]:
        """Yield (frame or None on failure, frames skipped before it, whether it follows a failure).

        The decoder reports a failure before it outputs the earlier frames that it has buffered.
        """
        packet_filter, has_failed = self._create_packet_filter(sample_times), False
        for av_frame in self._run_decoder(packet_filter):
            if av_frame is None or av_frame.pts is None or packet_filter is None:
                has_failed |= av_frame is None
                yield av_frame, 0, False
                continue
            skipped_count = packet_filter.pop_skipped_count(self._to_seconds(av_frame.pts))
            yield av_frame, skipped_count or 0, has_failed and skipped_count is None
            has_failed &= skipped_count is not None

    def _run_decoder(self, packet_filter: PacketFilter | None) -> Iterator[av.VideoFrame | None]:
        packets = self._read_packets()
        if packet_filter:
            packets = packet_filter.filter_packets(packets)
        flush_packet = cast(Packet, av.Packet())
        flush_packet.stream, flush_packet.time_base = self._stream, self._stream.time_base
        for packet in itertools.chain(packets, [flush_packet]):
            try:
                yield from [None] if packet is None else packet.decode()
            except av.FFmpegError:
                yield None


def measure_file_duration(path: Path) -> float:
    """Return the duration in seconds, or 0 if the file is unreadable."""
    with suppress(UnreadableVideo), Video(path) as video:
        return video.measure_duration()
    return 0.0
