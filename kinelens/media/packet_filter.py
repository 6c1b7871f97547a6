"""Selecting the packets that must be decoded to obtain the frames at given sample times.

An irregular group of pictures (GOP) and its predecessor are decoded in full, to locate corruption.
"""

import heapq
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import av

from kinelens.media.nal_units import NalParser

type Packet = "av.Packet[av.VideoStream]"

_MAX_GOP_PACKETS, _MAX_GOP_BYTES = 1000, 32_000_000  # Some streams have no periodic IDR frame.
_MAX_REORDERED_FRAMES = 17
_MIN_GAP_SECONDS = 1.0
_EPSILON = 1e-6


class SampleTimes(NamedTuple):
    """The times at which frames are requested.

    Args:
        get_next: Returns the first sample time at or after its argument, or infinity.
        tolerance_seconds: A frame this close to a sample time may be used if it is cheaper.
    """

    get_next: Callable[[float], float]
    tolerance_seconds: float = 0.0


@dataclass(slots=True)
class _Entry:
    """`time` is None for a packet that produces no frame."""

    packet: Packet | None
    time: float | None = None
    is_reference: bool = True
    temporal_layer: int = 0
    is_selected: bool = False


@dataclass
class _Gop:
    """Packets in decoding order, up to the next IDR frame."""

    starts_with_idr: bool
    is_regular: bool = True
    byte_count: int = 0
    entries: list[_Entry] = field(default_factory=list)

    def list_presentation_order(self) -> list[tuple[float, int]]:
        """Return (time, index in `entries`) pairs, sorted by time."""
        indexed_entries = enumerate(self.entries)
        return sorted((e.time, index) for index, e in indexed_entries if e.time is not None)


class PacketFilter:
    """Drops unneeded packets from one pass over a stream, and counts the skipped frames."""

    def __init__(
        self, sample_times: SampleTimes, parser: NalParser, to_seconds: Callable[[int], float]
    ) -> None:
        self._sample_times, self._parser, self._to_seconds = sample_times, parser, to_seconds
        self._parameter_sets: list[bytes] = []
        self._pending_frames: list[tuple[float, bool]] = []  # A heap of (time, was decoded).

    def filter_packets(self, packets: Iterable[Packet | None]) -> Iterator[Packet | None]:
        """Stops after the last sample time. None, which marks a demuxing error, is forwarded."""
        follows_irregular = False
        gops = itertools.chain(self._split_gops(packets), [None])
        for gop_index, (gop, next_gop) in enumerate(itertools.pairwise(gops)):
            assert gop is not None
            decode_all = not gop.is_regular or (next_gop is not None and not next_gop.is_regular)
            for entry in gop.entries[: None if decode_all else gop_index == 0 or follows_irregular]:
                entry.is_selected = True
            end_time = self._select_entries(gop, next_gop) - self._sample_times.tolerance_seconds
            yield from self._emit_packets(gop)
            if not decode_all and next_gop and self._is_past_last_sample(end_time):
                return
            follows_irregular = not gop.is_regular

    def pop_skipped_count(self, time: float) -> int | None:
        """Count the frames skipped since the last call. None if a selected frame was lost."""
        decoded_flags = []
        while self._pending_frames and self._pending_frames[0][0] < time - _EPSILON:
            decoded_flags.append(heapq.heappop(self._pending_frames)[1])
        while self._pending_frames and self._pending_frames[0][0] <= time + _EPSILON:
            heapq.heappop(self._pending_frames)
        return None if any(decoded_flags) else len(decoded_flags)

    def _is_past_last_sample(self, time: float) -> bool:
        return time < math.inf and self._sample_times.get_next(time - _EPSILON) == math.inf

    def _split_gops(self, packets: Iterable[Packet | None]) -> Iterator[_Gop]:
        gop = _Gop(starts_with_idr=False)
        for packet in packets:
            coded_frame = None
            if packet is not None and not packet.is_corrupt:
                coded_frame = self._parser.parse_packet(bytes(packet))
            is_idr = bool(coded_frame and coded_frame.is_idr)
            if is_idr or len(gop.entries) >= _MAX_GOP_PACKETS or gop.byte_count >= _MAX_GOP_BYTES:
                yield from [_check_unique_times(gop)] if gop.entries else []
                gop = _Gop(is_idr)
            gop.entries.append(entry := _Entry(packet))
            if packet is None or packet.pts is None or coded_frame is None:
                gop.is_regular = False
            if packet is None:
                continue
            gop.byte_count += packet.size
            if packet.pts is not None and not packet.is_discard:
                entry.time = self._to_seconds(packet.pts)
            if coded_frame:
                entry.is_reference = coded_frame.is_reference
                entry.temporal_layer = coded_frame.temporal_layer
                parameter_sets = coded_frame.parameter_sets or self._parameter_sets
                has_changed = parameter_sets != self._parameter_sets
                entry.is_selected = has_changed or packet.has_sidedata("new_extradata")
                self._parameter_sets = parameter_sets
        yield from [_check_unique_times(gop)] if gop.entries else []

    def _select_entries(self, gop: _Gop, next_gop: _Gop | None) -> float:
        """Select the frames at the sample times. Returns the first time in `next_gop`."""
        entries, frames = gop.entries, gop.list_presentation_order()
        next_frames = next_gop.list_presentation_order() if next_gop else []
        end_time, next_gop_first_index = next_frames[0] if next_frames else (math.inf, 0)
        if next_gop is not None and not next_gop.starts_with_idr:  # Their times interleave.
            count = _MAX_REORDERED_FRAMES
            for entry in entries[-count:] + next_gop.entries[:count]:
                entry.is_selected = True
        tolerance = self._sample_times.tolerance_seconds
        for (time, index), (next_time, next_index) in itertools.pairwise([*frames, (end_time, -1)]):
            sample_time = self._sample_times.get_next(time - _EPSILON)
            if _MIN_GAP_SECONDS < next_time - time < math.inf:  # Decode both ends of a gap.
                entries[index].is_selected = True
                if next_index >= 0:
                    entries[next_index].is_selected = True
                elif next_gop is not None:
                    next_gop.entries[next_gop_first_index].is_selected = True
            if sample_time >= next_time - _EPSILON:
                continue
            if next_time - time < tolerance:
                index = min(i for t, i in frames if abs(t - sample_time) <= tolerance + _EPSILON)
                idr = next_gop.entries[0] if next_gop and next_gop.starts_with_idr else None
                distance = abs(idr.time - sample_time) if idr and idr.time else math.inf
                if index and idr and distance < tolerance - 2 * _EPSILON:
                    idr.is_selected = True
                    continue
            entries[index].is_selected = True
        return end_time

    def _emit_packets(self, gop: _Gop) -> Iterator[Packet | None]:
        """Yield the selected packets and those that they may be predicted from."""
        last_index = max((i for i, e in enumerate(gop.entries) if e.is_selected), default=-1)
        top_layer = max(entry.temporal_layer for entry in gop.entries)
        for index, entry in enumerate(gop.entries):
            is_reference = entry.is_reference or entry.temporal_layer < top_layer
            is_decoded = entry.is_selected or (index < last_index and is_reference)
            if entry.time is not None:
                heapq.heappush(self._pending_frames, (entry.time, is_decoded))
            if is_decoded:
                yield entry.packet


def _check_unique_times(gop: _Gop) -> _Gop:
    times = [entry.time for entry in gop.entries if entry.time is not None]
    gop.is_regular &= len(set(times)) == len(times)
    return gop
