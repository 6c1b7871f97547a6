"""Thumbnails of a whole recording, stored in a temporary file until the report reads them."""

import bisect
import io
import tempfile
from array import array
from collections.abc import Iterator
from typing import Self

from PIL import Image

from kinelens.media.frame import Frame
from kinelens.media.region import Region

MIN_INTERVAL_SECONDS = 0.49
_MAX_SIZE = 176


def encode_thumbnail(frame: Frame, region: Region | None) -> bytes:
    left, top, right, bottom = region.to_fractions(*frame.display_size) if region else (0, 0, 1, 1)
    size = frame.display_size[0] * (right - left), frame.display_size[1] * (bottom - top)
    # FFmpeg scales to odd dimensions several times slower.
    width, height = (2 * max(round(length * _MAX_SIZE / max(size) / 2), 1) for length in size)
    jpeg = io.BytesIO()
    Image.fromarray(frame.to_rgb(width, height, region)).save(jpeg, "JPEG", quality=60)
    return jpeg.getvalue()


class Thumbnails:
    """A context manager that deletes its temporary file on exit."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._times = array("d")
        self._byte_offsets = array("q", [0])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def is_due(self, time: float) -> bool:
        return not self._times or time - self._times[-1] >= MIN_INTERVAL_SECONDS

    def add_jpeg(self, time: float, jpeg: bytes) -> None:
        self._file.seek(self._byte_offsets[-1])
        self._byte_offsets.append(self._byte_offsets[-1] + self._file.write(jpeg))
        self._times.append(time)

    def read_jpeg(self, start: float, end: float) -> bytes | None:
        """Return the JPEG nearest to the interval's center, or None if none is in or near it."""
        center = (start + end) / 2
        next_index = bisect.bisect(self._times, center)
        candidates = [
            index for index in (next_index - 1, next_index) if 0 <= index < len(self._times)
        ]
        nearest = min(candidates, key=lambda index: abs(self._times[index] - center), default=None)
        if nearest is None or abs(self._times[nearest] - center) > max((end - start) / 2, 0.5):
            return None
        return self._read_entry(nearest)

    def iter_jpegs(self, start: float, end: float) -> Iterator[tuple[float, bytes]]:
        """Yield the time and the JPEG of each thumbnail from `start` to `end`."""
        for index in range(bisect.bisect_left(self._times, start), bisect.bisect(self._times, end)):
            yield self._times[index], self._read_entry(index)

    def _read_entry(self, index: int) -> bytes:
        self._file.seek(self._byte_offsets[index])
        return self._file.read(self._byte_offsets[index + 1] - self._byte_offsets[index])
