"""95% intervals of a lesson's rates before any check by a person."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from kinelens.analysis.lesson.wca import EPSILON, ScoreCounts, Statistic, encode_behaviours

type RoomConfusions = Mapping[str, Mapping[str, Mapping[str, int]]]
"""Counts by left-out room, true class and predicted class."""

UNMEASURED_MARGIN = 0.35
"""The error allowed for a model that was not measured on left-out rooms."""
MIN_MARGIN = 0.15
"""The measured rooms are few and guided the model's design, so their errors are optimistic."""

_Z_SCORE = 1.959964
_MIN_ROOM_COUNT = 3
_BOOTSTRAP_SAMPLE_COUNT = 2000


class Interval(NamedTuple):
    low: float
    high: float

    @property
    def half_width(self) -> float:
        return (self.high - self.low) / 2

    def contains(self, value: float) -> bool:
        return self.low - EPSILON <= value <= self.high + EPSILON

    def extend_to(self, *values: float) -> Interval:
        return Interval(max(min(self.low, *values), 0.0), min(max(self.high, *values), 1.0))


def compute_wilson_interval(fraction: float, count: float) -> Interval:
    if count < EPSILON:
        return Interval(0.0, 1.0)
    prior = _Z_SCORE**2 / count
    center = (fraction + prior / 2) / (1 + prior)
    half_width = np.sqrt(prior * max(fraction * (1 - fraction), 0) + prior**2 / 4) / (1 + prior)
    return Interval(float(center - half_width), float(center + half_width))


def compute_model_margins(
    room_confusions: RoomConfusions, predictions: ScoreCounts
) -> tuple[float, float]:
    """Return the margins of the score and of the head-up rate, for `predictions` in a new room."""
    rules, statistics, room_totals = predictions.rules, predictions.statistics, []
    for confusion in room_confusions.values():
        pairs = [(label, prediction) for label in confusion for prediction in confusion[label]]
        counts = np.array([confusion[label][prediction] for label, prediction in pairs])
        totals = [counts @ encode_behaviours(names, rules) for names in zip(*pairs, strict=True)]
        room_totals.append(np.pad(totals, ((0, 0), (0, 2))))

    def compute_margin(statistic: Statistic) -> float:
        def compute_scored_fraction(totals: np.ndarray) -> float:
            return float(statistic.count_support(totals) / max(totals[:-2].sum(), EPSILON))

        # A misread student moves a ratio more when fewer observations are in its denominator.
        errors = [
            np.diff(statistic.evaluate(totals)) * compute_scored_fraction(totals[1])
            for totals in room_totals
            if statistic.count_support(totals).all()
        ]
        if len(errors) < _MIN_ROOM_COUNT:
            return UNMEASURED_MARGIN
        # Student's t quantile, by its expansion in 1 / degrees of freedom.
        quantile = _Z_SCORE + 2.372 / len(errors) + 3.7 / len(errors) ** 2
        margin = quantile * np.sqrt(np.mean(np.square(errors)))
        margin /= max(compute_scored_fraction(predictions.totals), EPSILON)
        return float(np.clip(margin, MIN_MARGIN, UNMEASURED_MARGIN))

    # No expression model has been measured in classrooms.
    score_margin = (
        rules.beta * compute_margin(statistics.behaviour) + rules.alpha * UNMEASURED_MARGIN
    )
    return score_margin, compute_margin(statistics.head_up_rate)


def compute_margin_interval(value: float, margin: float) -> Interval:
    """The interval is shifted into 0 to 1, not clipped: an extreme output must not narrow it."""
    low = float(np.clip(value - margin, 0, 1 - 2 * margin))
    return Interval(low, low + 2 * margin)


def compute_spread_interval(
    statistic: Statistic, columns: np.ndarray, seats: np.ndarray, periods: np.ndarray
) -> Interval:
    """Return the interval of a two-way cluster bootstrap over seats and periods."""
    if not (statistic.count_support(columns) > 0).any():
        return Interval(0.0, 1.0)
    seats, periods = (np.unique(keys, return_inverse=True)[1] for keys in (seats, periods))
    table = np.zeros((seats.max() + 1, periods.max() + 1, columns.shape[1]))
    np.add.at(table, (seats, periods), columns)
    rng = np.random.default_rng(0)
    seat_weights, period_weights = (
        rng.multinomial(count, [1 / count] * count, _BOOTSTRAP_SAMPLE_COUNT)
        for count in table.shape[:2]
    )
    totals = np.einsum("bs,bp,spk->bk", seat_weights, period_weights, table, optimize=True)
    values = statistic.evaluate(totals[statistic.count_support(totals) > 0])
    # Unanimous observations give the bootstrap zero variance, so Wilson's interval bounds it.
    value = float(statistic.evaluate(table.sum(axis=(0, 1))))
    wilson = compute_wilson_interval(value, int((statistic.count_support(table) > 0).sum()))
    return wilson.extend_to(*np.quantile(values, [0.025, 0.975]).tolist())
