"""Validation of user-supplied seats and excluded regions against the frame size."""

import logging
from collections.abc import Sequence

import numpy as np

from kinelens.detection.boxes import Boxes, as_boxes, match_boxes
from kinelens.detection.finder import Finder
from kinelens.errors import InputError
from kinelens.formats.seats import SeatRow
from kinelens.media.frame import Pixels
from kinelens.media.region import Region

logger = logging.getLogger(__name__)

_ASPECT_RATIO_TOLERANCE = 0.02
# (x, y) scale factors to test. The last is for boxes on half-width ("1080N") frames.
_CANDIDATE_SCALES = [*((scale, scale) for scale in np.geomspace(1 / 6, 6, 181)), (2, 1)]


def resolve_regions(regions: Sequence[Region], frame_size: tuple[int, int]) -> Boxes:
    """Normalize `regions` by the first frame's size, so that they fit files of any resolution."""
    boxes = as_boxes([region.to_fractions(*frame_size) for region in regions])
    for region, (left, top, right, bottom) in zip(regions, boxes.tolist(), strict=True):
        if region.is_in_pixels:
            logger.warning(
                f"The excluded region {region} is in pixels of {frame_size[0]}×{frame_size[1]} "
                f"frames. To reuse it at another resolution, write it as {left:.4f},{top:.4f},"
                f"{right - left - 5e-5:.4f},{bottom - top - 5e-5:.4f}."
            )
    return boxes


def validate_seat_rows(
    rows: Sequence[SeatRow], frame_size: tuple[int, int], pixels: Pixels, finder: Finder
) -> None:
    """Raise InputError if the rows of one view do not fit its first frame, `pixels`."""
    width, height = frame_size
    advice = "Set frame_width and frame_height to the frame size that the boxes refer to."
    for row in rows:
        row_width, row_height = row.frame_size or frame_size
        if abs(row_width / row_height * height / width - 1) > _ASPECT_RATIO_TOLERANCE:
            raise InputError(
                f"{row.location}: the seat is for {row_width}×{row_height} frames, which have "
                f"another aspect ratio than these {width}×{height} frames."
            )
        if row.edges[0] >= row_width or row.edges[1] >= row_height:
            raise InputError(
                f"{row.location}: the seat lies outside the {row_width}×{row_height} frame. "
                f"{advice}"
            )
    if not rows or any(row.frame_size for row in rows):
        return
    # The sheet states no frame size, so test whether another scale fits the detections better.
    boxes = as_boxes([row.edges for row in rows]) * (pixels.shape[1] / width)
    detected_boxes = finder.find(pixels).boxes

    def count_matches(scale: tuple[float, float]) -> int:
        return len(match_boxes(boxes * (scale * 2), detected_boxes, min_iou=0.5))

    match_count, best_count = count_matches((1, 1)), max(map(count_matches, _CANDIDATE_SCALES))
    if best_count >= max(3, len(rows) / 3, 2 * match_count):
        raise InputError(
            f"{rows[0].location}: the seats are for another resolution than {width}×{height}. "
            f"{match_count} of {len(rows)} match a student, but {best_count} do when rescaled. "
            + advice
        )
    logger.warning(
        f"{rows[0].location}: assuming that the seats are for {width}×{height}. {advice}"
    )
