"""Shot boundary detection. No training clip spans a cut, so no window may."""

from collections.abc import Iterable, Iterator

import numpy as np

from kinelens.analysis.recording.sampling import Sample
from kinelens.media.frame import Pixels

_MIN_CUT_DIFFERENCE = 20  # Mean absolute difference, in levels of 255.
_MIN_RATIO_TO_NEIGHBORS = 2


def assign_shot_indices(samples: Iterable[Sample]) -> Iterator[tuple[int, Sample]]:
    shot_index, previous_difference, difference = 0, 0.0, 0.0
    pending_sample: Sample | None = None
    for sample in samples:
        next_difference = sample.difference if pending_sample else 0.0
        if pending_sample:
            neighbor_mean = (previous_difference + next_difference) / 2
            threshold = max(_MIN_CUT_DIFFERENCE, _MIN_RATIO_TO_NEIGHBORS * neighbor_mean)
            shot_index += difference > threshold
            yield shot_index, pending_sample
        pending_sample, previous_difference, difference = sample, difference, next_difference
    if pending_sample:
        yield shot_index, pending_sample


def compute_difference(previous_image: Pixels | None, image: Pixels) -> float:
    if previous_image is None:
        return 0.0
    return float(np.abs(previous_image[::2, ::2].astype(np.int16) - image[::2, ::2]).mean())
