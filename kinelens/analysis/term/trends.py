"""The mean and the linear change of a measure over the lessons of a class or a subject."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal, NamedTuple

import numpy as np
from natsort import natsorted
from scipy.special import stdtrit

from kinelens.analysis.term.records import LessonRecord

type GroupKind = Literal["class", "subject", "all"]
type Measure = Literal["score", "head_up_rate"]

MEASURES: tuple[Measure, ...] = ("score", "head_up_rate")
# For any other reason, a lesson without a score had unusable footage or seats.
_HEAD_UP_ONLY_REASONS = {"mostly_head_down", "faces_too_small"}


class IntervalEstimate(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Trend:
    """`measure` over the `lessons` of one group, with 95% intervals.

    Args:
        checked_count: The lessons that have a grade, because they were spot-checked.
        change: The fitted change from `first_date` to `last_date`. None with too few dates.
    """

    kind: GroupKind
    name: str
    measure: Measure
    lessons: list[str]
    checked_count: int
    mean: IntervalEstimate
    change: IntervalEstimate | None
    first_date: str | None
    last_date: str | None

    @property
    def direction(self) -> Literal["rising", "falling", "unclear"] | None:
        if self.change is None:
            return None
        return "rising" if self.change.low > 0 else "falling" if self.change.high < 0 else "unclear"


def compute_trends(records: Sequence[LessonRecord]) -> list[Trend]:
    """Return the trends of each class, then of each subject, in the order of their names."""
    records = [record for record in records if not record.is_contradicted]
    groups: dict[tuple[GroupKind, str], list[LessonRecord]] = {}
    for name in natsorted({record.class_name for record in records if record.class_name}):
        groups["class", name] = [record for record in records if record.class_name == name]
    for name in natsorted({record.subject for record in records if record.subject}):
        groups["subject", name] = [record for record in records if record.subject == name]
    return [
        _compute_trend(kind, name, measure, measured_records)
        for (kind, name), group in (groups or {("all", ""): list(records)}).items()
        for measure in MEASURES
        if (measured_records := [record for record in group if get_estimate(record, measure)])
    ]


def get_estimate(record: LessonRecord, measure: Measure) -> IntervalEstimate | None:
    values = [getattr(record, measure + suffix) for suffix in ("", "_low", "_high")]
    is_usable = record.score is not None or record.no_grade_reason in _HEAD_UP_ONLY_REASONS
    return IntervalEstimate(*values) if is_usable and None not in values else None


def _compute_trend(
    kind: GroupKind, name: str, measure: Measure, records: Sequence[LessonRecord]
) -> Trend:
    estimates = np.array([get_estimate(record, measure) for record in records])  # (N, 3)
    weights = np.full(len(records), 1 / len(records))
    # Rooms can share the model's bias too, so the mean takes all unchecked errors as one.
    clusters = [index if record.grade else None for index, record in enumerate(records)]
    mean = _build_estimate(weights @ estimates[:, 0], _sum_errors(weights, estimates, clusters))
    dated_indices = [index for index, record in enumerate(records) if record.date]
    dates = [record.date for record in records if record.date]
    change = _fit_change([records[index] for index in dated_indices], estimates[dated_indices])
    names, checked_count = [r.lesson for r in records], sum(bool(r.grade) for r in records)
    date_range = min(dates, default=None), max(dates, default=None)
    return Trend(kind, name, measure, names, checked_count, mean, change, *date_range)


def _fit_change(records: Sequence[LessonRecord], estimates: np.ndarray) -> IntervalEstimate | None:
    """Fit one slope, with an intercept per class: a change of class is not a change in time."""
    class_names = np.array([record.class_name or "" for record in records])
    days = np.array([date.fromisoformat(str(record.date)).toordinal() for record in records], float)
    x, y = days.copy(), estimates[:, 0].copy()
    for name in set(class_names):
        for values in (x, y):
            values[class_names == name] -= values[class_names == name].mean()
    freedom = len(records) - len(set(class_names)) - 1
    if freedom < 1 or not x.any():
        return None
    weights = np.ptp(days) * x / (x @ x)
    residuals = y - x * (x @ y) / (x @ x)
    scatter = stdtrit(freedom, 0.975) * math.sqrt(
        residuals @ residuals / freedom * weights @ weights
    )
    # The residuals include the checks' sampling error, but a few may understate it by chance.
    is_checked = np.array([bool(record.grade) for record in records])
    check_errors = _sum_errors(weights * is_checked, estimates, range(len(records)))
    # The model's error cancels only between lessons that have the same room and model.
    rooms = [(record.room_key, record.model_digest) for record in records]
    model_errors = _sum_errors(weights * ~is_checked, estimates, rooms)
    return _build_estimate(weights @ y, np.hypot(np.maximum(scatter, check_errors), model_errors))


def _sum_errors(
    weights: np.ndarray, estimates: np.ndarray, clusters: Sequence[Hashable]
) -> np.ndarray:
    """Return how far a weighted sum's interval extends down and up.

    Errors are perfectly correlated within a cluster, and independent between clusters.
    """
    shifts: dict[Hashable, np.ndarray] = defaultdict(lambda: np.zeros(3))
    for cluster, weight, estimate in zip(clusters, weights, estimates, strict=True):
        shifts[cluster] += weight * (estimate - estimate[0])
    return np.linalg.norm([(shift.min(), shift.max()) for shift in shifts.values()], axis=0)


def _build_estimate(value: float, errors: np.ndarray) -> IntervalEstimate:
    values = np.clip([value, value - errors[0], value + errors[1]], -1, 1)
    return IntervalEstimate(*values.round(4).tolist())
