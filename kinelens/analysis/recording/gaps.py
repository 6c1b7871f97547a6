"""Detecting black frames, and combining gaps from several sources."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from kinelens.analysis.recording.model import Gap
from kinelens.media.frame import Pixels

_BLACK_LEVEL = 16


def is_black(image: Pixels) -> bool:
    """Whether an RGB image is black, apart from a recorder's overlay at the top or bottom."""
    # Much faster than a maximum over the short last axis.
    mask = np.maximum(np.maximum(image[..., 0], image[..., 1]), image[..., 2]) > _BLACK_LEVEL
    return bool(mask.mean() < 0.04 and crop_overlay_bands(mask).mean() < 0.002)


def crop_overlay_bands(image: np.ndarray) -> np.ndarray:
    """Remove the top and bottom rows, where recorders overlay the time and the camera's name."""
    band_height = len(image) // 7
    return image[band_height : len(image) - band_height]


def merge_gaps(gaps: Iterable[Gap]) -> list[Gap]:
    """Sort `gaps`, trim those that overlap, and join adjacent ones of one file and cause."""
    merged_gaps: list[Gap] = []
    for gap in sorted(gaps, key=lambda gap: (gap.start, gap.end)):
        previous_gap = merged_gaps[-1] if merged_gaps else None
        if previous_gap is None or gap.start > previous_gap.end + 1e-6:
            merged_gaps.append(gap)
        elif (gap.path, gap.cause) == (previous_gap.path, previous_gap.cause):
            merged_gaps[-1] = replace(previous_gap, end=max(gap.end, previous_gap.end))
        elif gap.end >= previous_gap.end:
            merged_gaps.append(replace(gap, start=previous_gap.end))
    return merged_gaps
