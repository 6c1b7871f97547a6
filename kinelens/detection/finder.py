"""The interface of student detectors."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinelens.detection.boxes import Boxes
from kinelens.media.frame import Pixels

DEFAULT_THRESHOLD = 0.4
"""The minimum score of Kinelens's detector. `fit` calibrates the scores to it."""
SIZE_DIVISOR = 32
"""Each side of the input of Kinelens's detector network is a multiple of this."""


def compute_input_size(width: int, height: int, size: int) -> tuple[int, int]:
    """Return the detector network's (width, height), with the area of 16:9 at a width of `size`."""
    scale = 0.75 * size / (width * height) ** 0.5
    column_count, row_count = (max(round(n * scale / SIZE_DIVISOR), 2) for n in (width, height))
    return column_count * SIZE_DIVISOR, row_count * SIZE_DIVISOR


@dataclass(frozen=True)
class Students:
    """Detections, one row per student, in image pixels.

    Args:
        boxes: The head and upper body.
        heads: The face box, estimated if the face is hidden. Cropping and tracking use it.
        face_seen: Whether the face is visible.
        is_doubtful: Whether the detection has low confidence, if the detector reports that.
            Footage with mostly low-confidence detections is not graded.
        full_heads: The whole head, with its hair, if the detector reports that.
    """

    boxes: Boxes
    heads: Boxes
    face_seen: NDArray[np.bool_]
    is_doubtful: NDArray[np.bool_] | None = None
    full_heads: Boxes | None = None

    def __len__(self) -> int:
        return len(self.boxes)

    def select_rows(self, mask: np.ndarray) -> Students:
        columns: list[Any] = [None if rows is None else rows[mask] for rows in vars(self).values()]
        return Students(*columns)


class Finder(ABC):
    """A student detector. To use a subclass, give its class path under `finder` in a config."""

    every_seconds: float = 0.0
    """The detection interval. Between detections, students are cropped at their last boxes."""
    device: str | None = None
    """The value of --device, set before the first detection. None selects the fastest device."""

    @abstractmethod
    def find(self, image: Pixels, /) -> Students:
        """Detect the students in an RGB image (height, width, 3)."""

    def get_model_id(self) -> str:
        """Return what identifies this detector in summary.json, such as a checkpoint digest."""
        return f"{type(self).__module__}.{type(self).__qualname__}"
