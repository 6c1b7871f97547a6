"""Frames retained for the lesson report."""

import io
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from PIL import Image

from kinelens.media.frame import Pixels

SNAPSHOT_SIZE = 960


class Snapshot(NamedTuple):
    """A frame that is not anonymized. `frame_index` is its index in `Lesson.frames`."""

    frame_index: int
    time: float
    jpeg: bytes


@dataclass
class SnapshotStore:
    """Keeps in memory the middle frame of each period and the first frame of each view."""

    period_seconds: float
    by_view: dict[int, Snapshot] = field(default_factory=dict)
    by_period: dict[int, Snapshot] = field(default_factory=dict)

    def add_frame(self, frame_index: int, time: float, view: int, pixels: Pixels) -> None:
        period_index, phase = divmod(time / self.period_seconds, 1)
        stored_snapshot = self.by_period.get(int(period_index))
        is_middle = (
            stored_snapshot is None or stored_snapshot.time / self.period_seconds % 1 < 0.4 <= phase
        )
        if is_middle or view not in self.by_view:
            jpeg = encode_jpeg(Image.fromarray(pixels), SNAPSHOT_SIZE)
            self.by_view.setdefault(view, snapshot := Snapshot(frame_index, time, jpeg))
            if is_middle:
                self.by_period[int(period_index)] = snapshot

    def retain_views(self, views: Collection[int]) -> None:
        self.by_view = {view: self.by_view[view] for view in views}

    def find_snapshot(self, start: float, end: float) -> Snapshot | None:
        candidates = [item for item in self.by_period.values() if start <= item.time < end]
        return candidates[len(candidates) // 2] if candidates else None


def encode_jpeg(image: Image.Image, max_size: int) -> bytes:
    image = image.copy()
    image.thumbnail((max_size, max_size), Image.Resampling.BILINEAR)
    image.save(buffer := io.BytesIO(), "JPEG", quality=85)
    return buffer.getvalue()
