"""Detecting footage that two files share, at any codec, resolution and frame rate.

A signature is a time series of 16×12 luma thumbnails. One file's sparse signature is aligned with
every frame of a short excerpt of the other. Only frame differences count as evidence, because all
footage of a fixed camera has the same background.
"""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from kinelens.analysis.recording.gaps import crop_overlay_bands
from kinelens.media.frame import Pixels
from kinelens.media.region import Region
from kinelens.media.video import Video

THUMBNAIL_SIZE = (16, 12)
_SPARSE_INTERVAL_SECONDS = 0.49
_EXCERPT_SECONDS, _MAX_EXCERPT_SECONDS = 20.0, 120.0
_MIN_MOTION_LEVELS, _MIN_MOTION_PER_CONTRAST = 4.0, 0.15
_CANDIDATE_LAG_COUNT = 6
_MAX_RELATIVE_ERROR = 0.15  # 0 for equal differences, 1 for uncorrelated ones.


@dataclass
class Signature:
    """Thumbnails by file time. The cached properties require that appending has finished."""

    min_interval: float = _SPARSE_INTERVAL_SECONDS
    times: list[float] = field(default_factory=list)
    thumbnails: list[Pixels] = field(default_factory=list)

    def append_frame(self, time: float, luma: Pixels) -> None:
        if self.is_due(time):
            self.append_thumbnail(time, create_luma_thumbnail(luma))

    def is_due(self, time: float) -> bool:
        return not self.times or time - self.times[-1] > self.min_interval

    def append_thumbnail(self, time: float, thumbnail: Pixels) -> None:
        self.thumbnails.append(thumbnail)
        self.times.append(time)

    @cached_property
    def vectors(self) -> NDArray[np.float32]:
        """(N, 192), with zero mean so that a change of exposure is not motion."""
        return _to_vectors(self.thumbnails)

    @cached_property
    def motion_mask(self) -> NDArray[np.bool_]:
        """(N - 1,): whether each thumbnail differs visibly from the next."""
        return _detect_motion(np.diff(self.vectors, axis=0), self.vectors[:-1])

    def find_motion_start(self, min_count: int) -> float | None:
        """Return the first time that has `min_count` moving intervals within one excerpt."""
        times = np.array(self.times[:-1])[self.motion_mask]
        durations = times[min_count - 1 :] - times[: max(len(times) - min_count + 1, 0)]
        indices = np.flatnonzero(durations < _EXCERPT_SECONDS)
        return float(times[indices[0]]) if len(indices) else None

    def compute_motion_seconds(self, start: float) -> float:
        """Sum the moving intervals after `start`."""
        is_counted = self.motion_mask & (np.array(self.times[:-1]) >= start)
        return float(np.diff(self.times)[is_counted].sum())


def create_luma_thumbnail(luma: Pixels) -> Pixels:
    image = Image.fromarray(crop_overlay_bands(luma))
    return np.array(image.resize(THUMBNAIL_SIZE, Image.Resampling.BOX))


def read_excerpt(path: Path, start: float, region: Region | None) -> Signature:
    """Read every frame from `start` until 20 s after the first motion, for at most 120 s."""
    excerpt, end = Signature(min_interval=0.02), start + _MAX_EXCERPT_SECONDS
    has_motion = False
    with Video(path) as video:
        for frame in video.read_frames(start if start and video.can_seek else None):
            if frame.time > end:
                break
            if frame.time >= start:
                excerpt.append_frame(frame.time, frame.subsample_luma(region))
            if excerpt.times and not has_motion:
                first, last = _to_vectors([excerpt.thumbnails[0], excerpt.thumbnails[-1]])
                if has_motion := bool(_detect_motion(last - first, first)):
                    end = min(end, frame.time + _EXCERPT_SECONDS)
    return excerpt


def find_lag(signature: Signature, excerpt: Signature, min_count: int) -> float | None:
    """Return the time in `signature` minus the time of the same frame in `excerpt`.

    Returns None unless they agree wherever they intersect, on `min_count` or more moving intervals.
    """
    # A frame with motion on both sides has an unambiguous nearest neighbour in time.
    anchors = np.flatnonzero(signature.motion_mask[:-1] & signature.motion_mask[1:]) + 1
    if not len(anchors) or len(excerpt.times) < 2:
        return None
    queries, keys = signature.vectors[anchors], excerpt.vectors
    distances = (queries**2).sum(axis=1)[:, None] - 2 * queries @ keys.T + (keys**2).sum(axis=1)
    times, excerpt_times = np.array(signature.times), np.array(excerpt.times)
    lags = times[anchors] - excerpt_times[distances.argmin(axis=1)]
    errors = {}
    for lag in set(lags[distances.min(axis=1).argsort()[:_CANDIDATE_LAG_COUNT]].tolist()):
        indices = np.interp(times - lag, excerpt_times, np.arange(len(keys)), -1, -1).round()
        vectors = signature.vectors[indices >= 0]
        expected = np.diff(vectors, axis=0)
        actual = np.diff(keys[indices[indices >= 0].astype(int)], axis=0)
        is_moving = _detect_motion(expected, vectors[:-1]) | _detect_motion(actual, vectors[:-1])
        if is_moving.sum() >= min_count:
            expected, actual = expected[is_moving], actual[is_moving]
            energy = (expected**2 + actual**2).sum(axis=1)
            errors[lag] = (((expected - actual) ** 2).sum(axis=1) / energy).mean()
    matching_lags = [lag for lag, error in errors.items() if error < _MAX_RELATIVE_ERROR]
    return min(matching_lags, key=errors.__getitem__, default=None)


def _to_vectors(thumbnails: list[Pixels]) -> NDArray[np.float32]:
    vectors = np.array(thumbnails, np.float32).reshape(-1, THUMBNAIL_SIZE[0] * THUMBNAIL_SIZE[1])
    return vectors - vectors.mean(axis=1, keepdims=True)


def _detect_motion(differences: np.ndarray, vectors: np.ndarray) -> NDArray[np.bool_]:
    thresholds = np.maximum(_MIN_MOTION_PER_CONTRAST * vectors.std(axis=-1), _MIN_MOTION_LEVELS)
    return np.abs(differences).max(axis=-1) > thresholds
