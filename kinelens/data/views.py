"""The temporal windows and spatial crops that are averaged at test time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from kinelens.errors import InputError
from kinelens.formats.clips import Clip

_MAX_CLIP_COUNT = 100
_CROP_FRACTION = 7 / 8
# By crop count: each crop's (top, left), as fractions of the margin that the crop leaves.
_CROP_POSITIONS: dict[int, list[tuple[float, float]]] = {
    1: [(0, 0)],
    3: [(0.5, 0), (0.5, 0.5), (0.5, 1)],
    5: [(0.5, 0.5), (0, 0), (0, 1), (1, 0), (1, 1)],
}


@dataclass(frozen=True)
class Views:
    """`clip_count` windows of an item, with `crop_count` crops of each."""

    clip_count: int = 1
    crop_count: int = 1

    @classmethod
    def parse(cls, test_views: int | Sequence[int]) -> Self:
        match [test_views, 1] if isinstance(test_views, int) else test_views:
            case [int(clip_count), int(crop_count)] if (
                1 <= clip_count <= _MAX_CLIP_COUNT and crop_count in _CROP_POSITIONS
            ):
                return cls(clip_count, crop_count)
        raise InputError(
            f"data.test_views is {test_views}; expected CLIPS or [CLIPS, CROPS], with 1 to "
            f"{_MAX_CLIP_COUNT} clips and 1, 3 or 5 crops."
        )

    def get_frame_size(self, crop_size: int) -> int:
        """Return the size to which frames are resized before cropping."""
        return crop_size if self.crop_count == 1 else math.ceil(crop_size / _CROP_FRACTION)

    def list_crop_offsets(self, crop_size: int) -> list[tuple[int, int]]:
        """Return each crop's (top, left) in pixels."""
        margin = self.get_frame_size(crop_size) - crop_size
        return [(int(y * margin), int(x * margin)) for y, x in _CROP_POSITIONS[self.crop_count]]

    def list_windows(self, clip: Clip, frame_count: int, max_seconds: float | None) -> list[Clip]:
        """Return windows evenly spaced from the clip's start to its end.

        Windows that `max_seconds` does not shorten have interleaved, evenly spaced frames.
        """
        if self.clip_count == 1:
            return [clip]
        start, end = clip.span
        seconds = (end - start) * frame_count / (frame_count + 1 - 1 / self.clip_count)
        seconds = min(seconds, max_seconds or math.inf)
        step = (end - start - seconds) / (self.clip_count - 1)
        starts = (start + index * step for index in range(self.clip_count))
        return [replace(clip, start=time, end=time + seconds) for time in starts]
