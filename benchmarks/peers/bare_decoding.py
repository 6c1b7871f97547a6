"""Multi-threaded PyAV decoding of every frame, with no further processing."""

from collections.abc import Iterator
from pathlib import Path

import av


def decode_frames(path: Path) -> Iterator[av.VideoFrame]:
    with av.open(path) as container:
        container.streams.video[0].cctx.thread_type = "AUTO"
        yield from container.decode(video=0)


def count_frames(path: Path) -> int:
    return sum(1 for _ in decode_frames(path))
