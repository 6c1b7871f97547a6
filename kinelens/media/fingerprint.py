"""A video fingerprint that does not depend on the container."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from kinelens.media.packet_filter import Packet
from kinelens.media.video import Video

_MAX_PAYLOAD_BYTES = 16_000_000


class StreamProbe(NamedTuple):
    """`seconds` is measured, and `declared_seconds` is from the header."""

    fingerprint: str
    seconds: float
    declared_seconds: float | None


class _PayloadHash:
    def __init__(self) -> None:
        self._digest, self.remaining_bytes = hashlib.sha256(), _MAX_PAYLOAD_BYTES

    def add_payload(self, payload: bytes) -> None:
        self._digest.update(payload)
        self.remaining_bytes -= len(payload)

    def get_fingerprint(self) -> str:
        return self._digest.hexdigest()[:24]


def compute_stream_fingerprint(path: Path) -> str:
    """Hash the first 16 MB of coded frames, which remuxing does not change. Decodes nothing.

    Raises `UnreadableVideo` if `path` cannot be opened.
    """
    payload_hash = _PayloadHash()
    with Video(path) as video:
        for payload in video.read_payloads():
            payload_hash.add_payload(payload)
            if payload_hash.remaining_bytes <= 0:
                break
    return payload_hash.get_fingerprint()


def probe_stream(path: Path) -> StreamProbe:
    """Measure the duration and compute the fingerprint in one pass over the file."""
    payload_hash = _PayloadHash()

    def hash_packet(packet: Packet) -> None:
        if payload_hash.remaining_bytes > 0:
            payload_hash.add_payload(video.extract_payload(packet))

    with Video(path) as video:
        seconds = video.measure_duration(on_packet=hash_packet)
        return StreamProbe(payload_hash.get_fingerprint(), seconds, video.declared_duration)
