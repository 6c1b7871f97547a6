"""Deriving each step's confidence threshold and plausible durations from labelled data."""

import math
from collections.abc import Sequence

import numpy as np

from kinelens.analysis.recording.model import StepLimits

_CONFIDENCE_QUANTILE = 0.05
_CONFIDENCE_MARGIN = 0.75
_MIN_THRESHOLD, _MAX_THRESHOLD = 0.3, 0.6
_DURATION_MARGIN = 3.0
_WEAK_CONFIDENCE, _FINAL_CONFIDENCE = 0.2, 0.5


def fit_step_limits(peak_confidences: Sequence[float], durations: Sequence[float]) -> StepLimits:
    """Return limits that nearly all true steps of one class satisfy.

    Args:
        peak_confidences: The class's highest probability in each of its held-out segments.
        durations: The seconds of each of its labelled segments.
    """
    low_peak = np.quantile(peak_confidences or [1.0], _CONFIDENCE_QUANTILE)
    return StepLimits(
        float(np.clip(_CONFIDENCE_MARGIN * low_peak, _MIN_THRESHOLD, _MAX_THRESHOLD)),
        min(durations, default=0.0) / _DURATION_MARGIN,
        max(durations, default=math.inf) * _DURATION_MARGIN,
    )


def adapt_to_temporal_model(limits: StepLimits) -> StepLimits:
    """A temporal model fades short steps into their neighbors, and may end a retry too early.

    Only a class that had such weak segments in the held-out data gets a `weak_confidence`.
    """
    is_weak = limits.min_confidence < _MIN_THRESHOLD + 1e-6
    weak_confidence = _WEAK_CONFIDENCE if is_weak else math.inf
    return limits._replace(weak_confidence=weak_confidence, final_confidence=_FINAL_CONFIDENCE)
