"""Parsing the NAL unit headers of H.264 and H.265 packets, without decoding them."""

from typing import NamedTuple

CODECS = ("h264", "hevc")


class CodedFrame(NamedTuple):
    """One access unit.

    Args:
        slices: The slice data, which is the same in every container.
        parameter_sets: The parameter sets in the packet. Later frames may depend on them.
        is_idr: No frame from this one on is predicted from an earlier one.
        is_reference: Frames of the same temporal layer may be predicted from this one.
        temporal_layer: Frames of higher layers may be predicted from any frame of a lower one.
    """

    slices: list[bytes]
    parameter_sets: list[bytes]
    is_idr: bool
    is_reference: bool
    temporal_layer: int


class NalParser:
    """Parses the packets of one stream."""

    def __init__(self, codec: str, extradata: bytes | None) -> None:
        self._is_hevc = codec == "hevc"
        # MP4 and Matroska prefix each unit with its length; other containers use start codes.
        byte_offset = 21 if self._is_hevc else 4
        self._prefix_size = 0
        if extradata and extradata[0] == 1 and len(extradata) > byte_offset:
            self._prefix_size = (extradata[byte_offset] & 3) + 1

    def parse_packet(self, packet: bytes) -> CodedFrame | None:
        """Return None if `packet` is malformed."""
        slices, parameter_sets = [], []
        for unit in self._split_units(packet):
            # Emulation prevention rules out three zero bytes, so they indicate corruption.
            if len(unit) < 1 + self._is_hevc or unit[0] & 0x80 or b"\0\0\0" in unit:
                return None
            unit_type = unit[0] >> 1 if self._is_hevc else unit[0] & 31
            if unit_type < 32 if self._is_hevc else 1 <= unit_type <= 5:
                slices.append(unit)
            elif unit_type in ((32, 33, 34) if self._is_hevc else (7, 8)):
                parameter_sets.append(unit)
        if not slices:
            return None
        if self._is_hevc:
            unit_type, layer = slices[0][0] >> 1, slices[0][1] & 7
            is_reference = unit_type > 14 or unit_type % 2 == 1
            return CodedFrame(slices, parameter_sets, unit_type in (19, 20), is_reference, layer)
        is_reference = max(slices)[0] >> 5 > 0  # nal_ref_idc is in the first byte's high bits.
        return CodedFrame(slices, parameter_sets, slices[0][0] & 31 == 5, is_reference, 0)

    def _split_units(self, packet: bytes) -> list[bytes]:
        if not self._prefix_size:
            return [unit.rstrip(b"\0") for unit in packet.split(b"\0\0\1")[1:]]
        if int.from_bytes(packet[: self._prefix_size]) == len(packet) - self._prefix_size:
            return [packet[self._prefix_size :]]  # The usual case: a single slice.
        units, end = [], 0
        while end < len(packet):
            start = end + self._prefix_size
            end = start + int.from_bytes(packet[end:start])
            if not start < end <= len(packet):
                return []
            units.append(packet[start:end])
        return units
