"""Finding frozen streams, content jumps and low frame rates from the differences between samples.

A modern encoder turns a static scene into identical frames, so identical frames do not show that
a stream froze. Their end does: a static scene resumes continuously, a frozen stream with a jump.
"""

from array import array
from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from PIL import Image

from kinelens.analysis.recording.gaps import crop_overlay_bands
from kinelens.analysis.recording.viterbi import run_length_encode
from kinelens.media.frame import Pixels

_MIN_FREEZE_SECONDS = 2.0
_MIN_UNRESUMED_FREEZE_SECONDS = 10.0  # For identical frames that last until a gap or the end.
_REFINEMENT_SECONDS = 2.0  # An encoder keeps refining a frame after the input has frozen.
_VISIBLE_FRACTION_OF_CONTRAST, _MIN_VISIBLE_LEVELS = 0.25, 4.0
_JUMP_RATIO, _MIN_JUMP_MAGNITUDE = 1.4, 0.05
_SCENE_CUT_RATIO = 3.5  # Sudden real motion reached 3.2 in the JIGSAWS recordings.
_NEIGHBORHOOD_SECONDS, _MIN_NEIGHBOR_COUNT = 1.0, 3
_MAX_FRAME_INTERVAL_SECONDS = 2.5
_EDITED_CUT_RATIO, _MIN_EDITED_CUT_COUNT = 4.0, 3


class _Change(IntEnum):
    UNKNOWN = 0  # The first sample, or the first after a gap.
    MOTION = 1
    NOISE = 2
    NONE = 3
    SAME_FRAME = 4


class MotionLog:
    """Stores, for each sample, how it differs from the previous one. Times are recording times."""

    def __init__(self) -> None:
        self._starts, self._ends = array("d"), array("d")
        self._changes, self._magnitudes, self._rates = array("b"), array("f"), array("f")
        self._previous_luma: Pixels | None = None
        self._previous_frame_time = 0.0
        self._had_overlay_change = self._is_continuous = False

    def append_sample(
        self,
        start: float,
        end: float,
        frame_time: float,
        luma: Pixels | None,
        comparison: tuple[int, float] | None = None,
    ) -> tuple[int, float]:
        """Return the kind and magnitude of the change. A stored `comparison` replaces `luma`."""
        change: int = _Change.UNKNOWN
        magnitude, elapsed_seconds = 0.0, frame_time - self._previous_frame_time
        if comparison and self._is_continuous:
            change, magnitude = comparison
        elif self._previous_luma is not None and luma is not None:
            change = _Change.SAME_FRAME
            if elapsed_seconds > 1e-6:
                change, magnitude = self._compare_frames(self._previous_luma, luma)
        self._starts.append(start)
        self._ends.append(end)
        self._changes.append(change)
        self._magnitudes.append(magnitude)
        self._rates.append(magnitude / max(elapsed_seconds, 1e-6))
        self._previous_luma, self._previous_frame_time = luma, frame_time
        self._is_continuous = True
        return change, magnitude

    def mark_gap(self) -> None:
        self._previous_luma, self._is_continuous = None, False

    def detect_jumps(self, times: Sequence[float]) -> list[bool]:
        """For each of `times`, whether the sample there does not continue the previous one.

        In edited footage, which has similar cuts every minute, a jump is no evidence of a gap.
        """
        indices = np.searchsorted(self._starts, np.array(times) - 1e-6).tolist()

        def is_unusual(index: int) -> bool:
            candidates = np.flatnonzero(np.asarray(self._magnitudes) > self._magnitudes[index] / 3)
            other_indices = set(candidates.tolist()) - set(indices)
            cut_count = sum(self._is_jump(other, _EDITED_CUT_RATIO) for other in other_indices)
            return cut_count < max(self._ends[-1] / 60, _MIN_EDITED_CUT_COUNT)

        return [self._is_jump(index) and is_unusual(index) for index in indices]

    def find_scene_cuts(self) -> list[float]:
        """Return the times of jumps that are over twice as large as the fastest motion."""
        magnitudes = np.asarray(self._magnitudes)
        if not magnitudes.any():
            return []
        threshold = 2 * np.quantile(magnitudes[magnitudes > 0], 0.98, method="lower")
        indices = np.flatnonzero(magnitudes > threshold).tolist()
        return [self._starts[i] for i in indices if self._is_jump(i, _SCENE_CUT_RATIO)]

    def find_freezes(self, boundary_times: Sequence[float]) -> list[tuple[float, float]]:
        """Return the (start, end) of each interval in which the stream was frozen.

        A jump at one of `boundary_times` is explained by the change of file, not by a freeze.
        """
        boundary_indices = np.searchsorted(self._starts, np.array(boundary_times) - 1e-6)
        changes, starts, freezes = np.asarray(self._changes), np.asarray(self._starts), []
        if not len(changes):
            return []
        for is_static, first, stop in run_length_encode(changes > _Change.MOTION):
            if not is_static:
                continue
            # The freeze is the suffix in which identical frames most outnumber noisy ones.
            run = changes[first:stop]
            scores = np.cumsum(((run == _Change.NONE) * 1 - (run == _Change.NOISE))[::-1])[::-1]
            onset = first + int(scores.argmax())
            onset = (
                max(int(np.searchsorted(starts, starts[onset] - _REFINEMENT_SECONDS)), first) - 1
            )
            duration = self._ends[stop - 1] - starts[onset]
            if scores.max() < 2 or duration < _MIN_FREEZE_SECONDS:
                continue
            is_unresumed = stop == len(changes) or changes[stop] == _Change.UNKNOWN
            if self._is_jump(stop) and stop in boundary_indices:
                is_unresumed = True
            elif self._is_jump(stop):
                freezes.append((self._starts[onset], self._ends[stop]))
            if is_unresumed and duration >= _MIN_UNRESUMED_FREEZE_SECONDS:
                if changes[onset] == _Change.MOTION:  # Keep the last action clear of the gap.
                    onset = int(np.searchsorted(starts, starts[onset] + _MIN_FREEZE_SECONDS))
                freezes.append((self._starts[min(onset, stop - 1)], self._ends[stop - 1]))
        return freezes

    def estimate_frame_interval(self, start: float, end: float) -> float:
        """Estimate the seconds between distinct frames during motion, from `start` to `end`.

        This also reveals a low frame rate that was padded with duplicate frames.
        """
        times, magnitudes = np.asarray(self._starts), np.asarray(self._magnitudes)
        indices = np.flatnonzero((magnitudes > 0) & (times >= start) & (times < end))
        intervals = np.diff(times[indices])
        is_valid = intervals <= _MAX_FRAME_INTERVAL_SECONDS
        weights = magnitudes[indices[1:]][is_valid]
        if len(weights) < 10:
            return 0.0
        return float(np.quantile(intervals[is_valid], 0.6, weights=weights, method="inverted_cdf"))

    def _is_jump(self, index: int, min_ratio: float = _JUMP_RATIO) -> bool:
        if index >= len(self._starts) or self._magnitudes[index] < _MIN_JUMP_MAGNITUDE:
            return False
        step = max(self._ends[i] - self._starts[i] for i in range(max(index - 2, 0), index + 1))
        radius = max(round(_NEIGHBORHOOD_SECONDS / step), _MIN_NEIGHBOR_COUNT)
        rates = self._rates
        neighbors = rates[max(index - radius, 0) : index] + rates[index + 1 : index + 1 + radius]
        return rates[index] > min_ratio * max(neighbors)

    def _compare_frames(self, previous_luma: Pixels, luma: Pixels) -> tuple[_Change, float]:
        """Classify the change, and return its mean magnitude above the visibility threshold."""
        if previous_luma.shape != luma.shape:
            previous_luma = np.asarray(Image.fromarray(previous_luma).resize(luma.shape[::-1]))
        difference = previous_luma.astype(np.float32) - luma
        # Averaging over 4×4 patches cancels noise and compression artifacts, but not motion.
        patches = np.abs(np.asarray(Image.fromarray(difference).reduce(4)))
        threshold = max(_VISIBLE_FRACTION_OF_CONTRAST * float(luma.std()), _MIN_VISIBLE_LEVELS)
        center = crop_overlay_bands(patches)
        # An overlaid clock changes once a second, whereas motion in those rows is continuous.
        has_overlay_change = bool(patches.max() > threshold >= center.max())
        has_overlay_motion = has_overlay_change and self._had_overlay_change
        self._had_overlay_change = has_overlay_change
        if center.max() > threshold or has_overlay_motion:
            return _Change.MOTION, float(np.maximum(center - threshold, 0).mean())
        is_identical = center.max() <= 1 and np.abs(crop_overlay_bands(difference)).mean() < 0.05
        return _Change.NONE if is_identical else _Change.NOISE, 0.0
