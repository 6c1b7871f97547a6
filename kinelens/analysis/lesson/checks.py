"""Correcting a lesson's rates with a person's labels, by prediction-powered inference.

The estimate of a mean is mean(labels) + λ × (mean(predictions) − mean(predictions of the labelled
observations)) (Angelopoulos and others 2023). It holds however wrong the predictions are.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kinelens.analysis.lesson.intervals import UNMEASURED_MARGIN, Interval, compute_wilson_interval
from kinelens.analysis.lesson.wca import EPSILON, ScoreCounts, Statistic

MIN_CHECK_COUNT = 100
"""The labels that a grade needs."""

_MIN_REGRESSION_COUNT = 20
# Added to the sum of squared residuals, so that a sample without errors does not imply none exist.
_PRIOR_ERROR_COUNT = 2
_MIN_PROBABILITY = 0.01
_SCALING_ITERATION_COUNT = 200


@dataclass(frozen=True, kw_only=True)
class Checks:
    """A person's labels of a uniform random sample of a lesson's observations, or of all of them.

    Args:
        observation_indices: Each label's observation in the lesson, or -1 if it has none.
        predictions: `ScoreCounts.columns` of the labelled observations, by a model that was fixed
            before they were drawn. Zeros if no such predictions are known.
        prediction_means: The means of these columns over all observations.
        population_count: The observations that the sample was drawn from.
        skipped_count: Drawn observations that have no label, although a later one has.
        unclear_count: Drawn observations that the person could not classify.
        unchanged_count: Labels in long runs that equal the predictions, so may be unchecked.
        missing_expression_count: Labels that need an expression and use the model's.
    """

    labels: ScoreCounts
    observation_indices: np.ndarray
    is_census: bool
    predictions: np.ndarray
    prediction_means: np.ndarray
    population_count: int
    skipped_count: int = 0
    unclear_count: int = 0
    unchanged_count: int = 0
    missing_expression_count: int = 0

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def is_sufficient(self) -> bool:
        """Whether there are enough labels for a grade, and most of the needed ones are present."""
        return (
            len(self) >= max(MIN_CHECK_COUNT, self.skipped_count + self.unclear_count)
            and 2 * self.missing_expression_count <= self.labels.frontal_faces.sum()
        )

    @cached_property
    def means(self) -> np.ndarray:
        """The estimated means of `ScoreCounts.columns` over all observations."""
        shift = self.prediction_means - self.predictions.mean(axis=0)
        means = self.labels.columns.mean(axis=0) + self._prediction_weight * shift
        # A rare class's estimate can be negative. Classes that score alike keep their sum.
        statistics = self.labels.statistics
        ratios = statistics.score.ratios + statistics.head_up_rate.ratios
        roles = np.array([(ratio.numerator, ratio.denominator) for ratio in ratios])
        groups = np.unique(roles.reshape(-1, len(means)), axis=1, return_inverse=True)[1].ravel()
        clipped_means = means.clip(min=0)
        scales = np.bincount(groups, means).clip(min=0) / np.bincount(groups, clipped_means).clip(
            min=EPSILON
        )
        means = clipped_means * scales[groups]
        means[-1] = means[-2:].min()
        return np.asarray(means)

    def compute_interval(self, statistic: Statistic) -> Interval:
        """Return Wilson's interval for the effective sample size, widened for missing labels."""
        count, value = len(self), float(statistic.evaluate(self.means))
        support = float(statistic.count_support(self.labels.totals))
        if support < EPSILON:
            return Interval(0.0, 1.0)
        labels, predictions = self._linearize([statistic], self.means)
        sampled_fraction = min(count / self.population_count, 1.0)
        residuals = labels - self._prediction_weight * predictions
        variance = (
            sampled_fraction * labels.var() + (1 - sampled_fraction) * residuals.var()
        ) / count
        prior = _PRIOR_ERROR_COUNT / support**2
        design_effect = (variance + prior) / (value * (1 - value) / support + prior)
        low, high = compute_wilson_interval(value, support / design_effect)

        drawn_count = count + self.skipped_count + self.unclear_count
        margin = UNMEASURED_MARGIN * (self.unclear_count + self.unchanged_count) / drawn_count
        low, high = value - np.hypot(value - low, margin), value + np.hypot(high - value, margin)
        if len(statistic.ratios) > 1 and self.missing_expression_count:
            missing_fraction = self.missing_expression_count / max(self.labels.totals[-2], 1)
            margin = statistic.ratios[1].weight * UNMEASURED_MARGIN * missing_fraction
            low, high = low - margin, high + margin
        # A person may skip rows because of what they show, so these could have any label.
        skipped_fraction = self.skipped_count / (support + self.skipped_count)
        low, high = low * (1 - skipped_fraction), high + (1 - high) * skipped_fraction
        return Interval(float(low), float(high)).extend_to(value)

    @cached_property
    def _prediction_weight(self) -> float:
        """The λ from 0 to 1 that minimizes the variances of the score and the head-up rate."""
        if len(self) < _MIN_REGRESSION_COUNT:
            return 0.0
        statistics = self.labels.statistics
        labels, predictions = self._linearize(
            [statistics.score, statistics.head_up_rate], self.labels.columns.mean(axis=0)
        )
        weight = (labels * predictions).sum() / (np.square(predictions).sum() + EPSILON)
        return float(np.clip(weight, 0, 1))

    def _linearize(
        self, statistics: Sequence[Statistic], means: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the centered influence of each label and each prediction on the statistics."""
        gradients = np.column_stack([item.compute_gradient(means) for item in statistics])
        labels, predictions = self.labels.columns @ gradients, self.predictions @ gradients
        return labels - labels.mean(axis=0), predictions - predictions.mean(axis=0)


def calibrate_counts(
    counts: ScoreCounts, probabilities: np.ndarray, means: np.ndarray
) -> ScoreCounts:
    """Reweight the model's classes so that the observations average to the corrected `means`.

    `probabilities` are shaped like `counts.behaviours`. Differences between seats and between
    periods keep their direction.
    """
    counts = replace(
        counts, behaviours=_scale_classes(probabilities, means[:-2], np.ones(len(counts)))
    )
    if means[-2] < EPSILON or not counts.frontal_faces.any():
        return counts
    positive_count = means[-1] / means[-2] * counts.totals[-2]
    fraction = min(positive_count / counts.frontal_faces.sum(), 1.0)
    faces = np.column_stack([counts.masses[:, 1], 1 - counts.masses[:, 1]])
    faces = _scale_classes(faces, np.array([fraction, 1 - fraction]), counts.frontal_faces)
    return replace(counts, positive_faces=faces[:, 0])


def _scale_classes(
    probabilities: np.ndarray, target: np.ndarray, row_weights: np.ndarray
) -> np.ndarray:
    """Iterative proportional fitting: rows sum to 1, and their mean is proportional to `target`."""
    probabilities, scales = probabilities + _MIN_PROBABILITY, target.copy()
    for _ in range(_SCALING_ITERATION_COUNT):
        row_sums = (probabilities @ scales).clip(min=EPSILON)
        scales = target / (row_weights / row_sums @ probabilities)
        scales /= max(scales.max(), EPSILON)
    weights = probabilities * scales
    return np.asarray(weights / weights.sum(axis=1, keepdims=True).clip(min=EPSILON))
