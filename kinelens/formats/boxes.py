"""Labelled boxes on images, as the COCO and YOLO readers return them."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from kinelens.errors import InputError


class Box(NamedTuple):
    """`edges` are left, top, right and bottom. `location` names the file and row for messages."""

    label: str
    edges: tuple[float, float, float, float]
    location: str

    @classmethod
    def from_xywh(
        cls, label: str, left: float, top: float, width: float, height: float, location: str
    ) -> Box:
        """Raises ValueError unless the size is positive and all values are finite."""
        if not (min(width, height) > 0 and math.isfinite(left + top + width + height)):
            raise ValueError(f"invalid box {left, top, width, height}")
        return cls(label, (left, top, left + width, top + height), location)


@dataclass(frozen=True)
class AnnotatedImage:
    """`reference_size` is the stated width and height of the boxes' coordinate system, if any.

    `boxes_are_upright` is whether the boxes are known to follow the image's EXIF orientation
    even where `reference_size` does not.
    """

    path: Path
    boxes: list[Box] = field(default_factory=list)
    reference_size: tuple[float, float] | None = None
    split: str = ""
    group: str = ""
    boxes_are_upright: bool = False

    def scale_boxes(self, width: int, height: int) -> list[list[float]]:
        """The boxes' edges in pixels of the upright image, whose size is `width` by `height`."""
        canvas_width, canvas_height = self.reference_size or (width, height)
        is_transposed = math.isclose(canvas_height / canvas_width, width / height, rel_tol=0.01)
        if is_transposed and not math.isclose(width, height, rel_tol=0.01):
            self._check_boxes_are_upright(canvas_width, canvas_height)
            canvas_width, canvas_height = canvas_height, canvas_width
        scales = (width / canvas_width, height / canvas_height) * 2
        return [[e * scale for e, scale in zip(b.edges, scales, strict=True)] for b in self.boxes]

    def _check_boxes_are_upright(self, canvas_width: float, canvas_height: float) -> None:
        exceeds_canvas = any(
            box.edges[2] > 1.01 * canvas_width or box.edges[3] > 1.01 * canvas_height
            for box in self.boxes
        )
        if self.boxes and not (self.boxes_are_upright or exceeds_canvas):
            raise InputError(
                f"{self.path} is rotated by its EXIF tag, but its annotations state the unrotated "
                f"size, {canvas_width:g}×{canvas_height:g}. If the boxes were drawn on the upright "
                "image, swap its width and height in the annotations; otherwise remove the tag."
            )
