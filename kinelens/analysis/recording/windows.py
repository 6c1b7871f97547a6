"""Scoring consecutive samples with a clip model, in sliding windows."""

import itertools
import math
from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from kinelens.analysis.recording.model import ScoredSegment
from kinelens.analysis.recording.predictor import Predictor
from kinelens.analysis.recording.sampling import Sample
from kinelens.analysis.recording.shots import assign_shot_indices
from kinelens.analysis.recording.viterbi import run_length_encode
from kinelens.errors import InputError

type BatchScorer = Callable[[Sequence[Sample], np.ndarray], np.ndarray]
"""Maps samples, and windows (B, frames) of indices into them, to probabilities (B, classes)."""

_PIXELS_PER_BATCH = 4_000_000
_MAX_SAMPLE_SECONDS = 0.5  # Gap detection and thumbnails need samples at least this often.


@dataclass(frozen=True)
class Windowing:
    """A window takes every `dilation`-th sample. One window is scored per `stride` samples."""

    sample_seconds: float
    dilation: int
    stride: int

    @classmethod
    def from_predictor(cls, predictor: Predictor, stride_seconds: float | None) -> Windowing:
        window = predictor.clip_seconds
        if stride_seconds is not None and not 0.04 <= stride_seconds <= window:
            raise InputError(
                f"--stride is {stride_seconds:g} s. It must be from 0.04 s to the model's window "
                f"of {window:.2f} s, or footage would be skipped."
            )
        stride_seconds = stride_seconds or max(window / 12, min(window / 3, 0.5))
        spacing = window / predictor.frames
        dilation = max(
            math.ceil(spacing / stride_seconds - 0.2), math.ceil(spacing / _MAX_SAMPLE_SECONDS)
        )
        sample_seconds = spacing / dilation
        return cls(sample_seconds, dilation, max(round(stride_seconds / sample_seconds), 1))


def score_windows(
    samples: Iterable[Sample], predictor: Predictor, windowing: Windowing, score_batch: BatchScorer
) -> ScoredSegment:
    """Score windows of the training clips' length. No window spans a shot change."""
    edges, probabilities = array("d"), []
    for _, shot in itertools.groupby(assign_shot_indices(samples), key=lambda pair: pair[0]):
        scorer = _ShotScorer(predictor, windowing, score_batch)
        for _, sample in shot:
            scorer.add_sample(sample)
            edges.append(sample.start)
        probabilities.append(scorer.compute_probabilities())
    edges.append(sample.end)
    return ScoredSegment(np.asarray(edges), np.concatenate(probabilities))


class _ShotScorer:
    """Scores the windows of one shot in batches, and interpolates the scores to its samples."""

    def __init__(
        self, predictor: Predictor, windowing: Windowing, score_batch: BatchScorer
    ) -> None:
        self._score_samples, self._stride = score_batch, windowing.stride
        self._offsets = np.arange(predictor.frames) * windowing.dilation
        window_pixels = predictor.frames * predictor.size**2
        self._batch_size = min(max(_PIXELS_PER_BATCH // window_pixels, 1), 64)
        self._samples: list[Sample] = []
        self._dropped_count = 0
        self._starts: list[int] = []
        self._centers = array("d")
        self._scores = array("f")

    def add_sample(self, sample: Sample) -> None:
        self._samples.append(sample)
        start = self._dropped_count + len(self._samples) - 1 - int(self._offsets[-1])
        if start >= 0 and start % self._stride == 0:
            self._starts.append(start)
        if len(self._starts) == self._batch_size:
            self._score_batch(np.add.outer(self._starts, self._offsets))
            del self._samples[: start - self._dropped_count]
            self._dropped_count, self._starts = start, []

    def compute_probabilities(self) -> np.ndarray:
        """Score the remaining windows, and return (samples, classes) probabilities."""
        count = self._dropped_count + len(self._samples)
        last_start = count - 1 - int(self._offsets[-1])
        if last_start < 0:  # Shorter than a window: resample it, like a short training clip.
            fractions = (np.arange(len(self._offsets)) + 0.5) / len(self._offsets)
            self._score_batch((fractions * count).astype(np.int64)[None])
        elif starts := self._starts + [last_start] * bool(last_start % self._stride):
            self._score_batch(np.add.outer(starts, self._offsets))
        scores = np.asarray(self._scores).reshape(len(self._centers), -1)
        centers, is_used = np.asarray(self._centers), np.ones(len(scores), bool)
        # A window that contains two actions is unlike any training clip. So rejections that last
        # no longer than a window, between accepted windows, are interpolated over.
        for is_accepted, start, stop in run_length_encode(scores.any(axis=1)):
            if not is_accepted and start > 0 and stop < len(scores):
                is_used[start:stop] = centers[stop - 1] - centers[start] >= self._offsets[-1]
        columns = [np.interp(np.arange(count), centers[is_used], c) for c in scores[is_used].T]
        return np.stack(columns, axis=1).astype(np.float32)

    def _score_batch(self, windows: np.ndarray) -> None:
        indices, inverse = np.unique(windows - self._dropped_count, return_inverse=True)
        samples = [self._samples[index] for index in indices]
        probabilities = self._score_samples(samples, inverse.reshape(windows.shape))
        self._scores.extend(probabilities.ravel().tolist())
        self._centers.extend(windows.mean(axis=1).tolist())
