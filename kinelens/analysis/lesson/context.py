"""Adjusting each crop's behaviour probabilities by what one crop does not show.

The constants were chosen on SCBehavior's rooms, each scored by a model trained without it.
"""

from collections.abc import Sequence

import numpy as np

_HEAD_DOWN_CLASSES = ("reading", "writing")
_FORWARD_CLASSES = ("looking_up", "raising_hand")
_TYPICAL_RATES = {"turning": 0.15, "raising_hand": 0.06}
"""The behaviours that are brief, with their mean probability at a typical seat."""
_SEAT_EXPONENT, _FRAME_EXPONENT = 1.2, 1.2
_YAW_WEIGHT, _TYPICAL_YAW_DEVIATION = 3.0, 0.4
# A mean over few observations is shrunk towards its prior, which counts as this many.
_SEAT_PRIOR_COUNT, _FRAME_PRIOR_COUNT = 10, 3
_EPSILON = 1e-6  # As a prior count, it applies only to a row with no others.
_RATE_FLOOR = 0.025  # Bounds the ratio of two small rates.


def apply_context(
    probabilities: np.ndarray,
    yaws: np.ndarray,
    frame_indices: np.ndarray,
    track_ids: np.ndarray,
    class_names: Sequence[str],
) -> np.ndarray:
    """Return the probabilities (N, classes) of a lesson's observations, given all the others."""
    is_head_down = np.isin(class_names, _HEAD_DOWN_CLASSES)
    pooled = probabilities.astype(float)
    pooled[:, is_head_down] = pooled[:, is_head_down].sum(axis=1, keepdims=True)
    ones = np.ones(len(probabilities))
    # Students act together: a class that is commoner in this frame than in the lesson is likelier.
    lesson_rates = _average_others(pooled, ones, np.zeros_like(frame_indices), pooled, _EPSILON)
    frame_rates = _average_others(pooled, ones, frame_indices, lesson_rates, _FRAME_PRIOR_COUNT)
    factors = _divide_rates(frame_rates, lesson_rates) ** _FRAME_EXPONENT
    # A hand or a turn that is predicted all lesson at one seat is mostly that seat's appearance.
    for index, name in enumerate(class_names):
        if rate := _TYPICAL_RATES.get(name):
            column = probabilities[:, [index]]
            seat_rates = _average_others(column, ones, track_ids, rate, _SEAT_PRIOR_COUNT)
            factors[:, [index]] /= _divide_rates(seat_rates, rate) ** _SEAT_EXPONENT
    if "turning" in class_names:
        weights = probabilities[:, np.isin(class_names, _FORWARD_CLASSES)].sum(axis=1) + 0.2
        deviations = _compute_yaw_deviations(yaws[:, None], weights, frame_indices, track_ids)
        yaw_factors = np.exp(_YAW_WEIGHT * (deviations - _TYPICAL_YAW_DEVIATION))
        factors[:, [class_names.index("turning")]] *= yaw_factors
    # The likelier of reading and writing gets their sum, so that a tie does not lose the argmax.
    likeliest_indices = np.where(is_head_down, probabilities, -1).argmax(axis=1, keepdims=True)
    adjusted = (
        pooled * factors * (~is_head_down | (np.arange(len(class_names)) == likeliest_indices))
    )
    return (adjusted / adjusted.sum(axis=1, keepdims=True)).astype(np.float32)


def _compute_yaw_deviations(
    yaws: np.ndarray, weights: np.ndarray, frame_indices: np.ndarray, track_ids: np.ndarray
) -> np.ndarray:
    """The usual yaw is the seat's or, while it has few observations, the other students'."""
    frame_yaws = _average_others(yaws, weights, frame_indices, yaws, _EPSILON)
    usual_yaws = _average_others(yaws, weights, track_ids, frame_yaws, _SEAT_PRIOR_COUNT)
    return np.abs(yaws - usual_yaws).clip(max=1)


def _average_others(
    values: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray,
    prior: np.ndarray | float,
    prior_count: float,
) -> np.ndarray:
    """Return for each row of `values` the weighted mean of `prior` and its group's other rows."""
    terms = np.column_stack([values * weights[:, None], weights])
    totals = np.zeros((groups.max() + 1, terms.shape[1]))
    np.add.at(totals, groups, terms)
    sums = totals[groups] - terms
    return (sums[:, :-1] + prior_count * prior) / (sums[:, -1:] + prior_count)


def _divide_rates(rates: np.ndarray, reference: np.ndarray | float) -> np.ndarray:
    return (rates + _RATE_FLOOR) / (reference + _RATE_FLOOR)
