"""A uniform random sample of a lesson's observations, with their frames, drawn during the pass."""

import hashlib
import heapq
from collections import Counter
from typing import NamedTuple

import numpy as np
from PIL import Image

from kinelens.analysis.lesson.frame_analyzer import Observations
from kinelens.analysis.lesson.snapshots import encode_jpeg
from kinelens.detection.boxes import Boxes
from kinelens.media.frame import Pixels

_MAX_FRAME_SIZE = 2560
# Seats are assigned after the last frame. In a lesson with a score, at least half of the
# candidates are then in a seat.
_OVERSAMPLING_FACTOR, _EXTRA_CANDIDATE_COUNT = 2.2, 50


class DrawnObservation(NamedTuple):
    """`frame_jpeg` is the whole frame, and is not anonymized."""

    observation_index: int
    frame_jpeg: bytes


class ObservationSampler:
    """Reservoir sampling: each candidate gets a random priority, and the highest are retained."""

    def __init__(self, count: int, seed: str) -> None:
        self._count = count
        self._capacity = round(_OVERSAMPLING_FACTOR * count) + _EXTRA_CANDIDATE_COUNT
        self._rng = np.random.default_rng(list(hashlib.sha256(seed.encode()).digest()))
        self._heap: list[tuple[float, int, bytes]] = []  # Priority, frame index and head box.
        self._jpegs: dict[int, bytes] = {}
        self._candidate_counts: Counter[int] = Counter()

    def add_frame(self, frame_index: int, pixels: Pixels, heads: Boxes) -> None:
        for priority, head in zip(self._rng.random(len(heads)).tolist(), heads, strict=True):
            heapq.heappush(self._heap, (priority, frame_index, head.tobytes()))
        self._candidate_counts[frame_index] = len(heads)
        while len(self._heap) > self._capacity:
            evicted_frame_index = heapq.heappop(self._heap)[1]
            self._candidate_counts[evicted_frame_index] -= 1
            if not self._candidate_counts[evicted_frame_index]:
                self._jpegs.pop(evicted_frame_index, None)
        if self._candidate_counts[frame_index]:
            self._jpegs[frame_index] = encode_jpeg(Image.fromarray(pixels), _MAX_FRAME_SIZE)

    def draw(self, observations: Observations) -> list[DrawnObservation]:
        """Return the sample in random order, so that each prefix of it is a uniform sample too."""
        drawn_observations = [
            DrawnObservation(index, self._jpegs[frame_index])
            for _, frame_index, head in sorted(self._heap, reverse=True)
            for index in observations.get_frame_rows(frame_index).tolist()
            if observations.heads[index].tobytes() == head
        ]
        return list(dict.fromkeys(drawn_observations))[: self._count]
