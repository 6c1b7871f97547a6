"""The weighted classroom assessment (WCA): a score and its grade."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypedDict

import numpy as np

from kinelens.analysis.lesson.frame_analyzer import Observations
from kinelens.analysis.lesson.rules import Rules

GRADES = {"A+": 0.75, "A": 0.70, "B+": 0.67, "B": 0.65, "B-": 0.45, "C": 0.30, "C-": -1.0}
"""The exclusive lower bound of each grade's scores."""

EPSILON = 1e-9


class ComparisonScores(TypedDict):
    """The paper's three baselines. A score is None if no observation supports it."""

    behaviour: float | None
    expression: float | None
    probability_fusion: float | None


class Ratio(NamedTuple):
    """One term of a statistic. Numerator and denominator weight the columns of `ScoreCounts`."""

    weight: float
    numerator: np.ndarray
    denominator: np.ndarray

    def evaluate(self, totals: np.ndarray) -> np.ndarray:
        return totals @ self.numerator / np.maximum(totals @ self.denominator, EPSILON)


@dataclass(frozen=True)
class Statistic:
    """A weighted sum of ratios. The first one's denominator counts the supporting observations."""

    ratios: tuple[Ratio, ...]

    def evaluate(self, totals: np.ndarray) -> np.ndarray:
        """`totals` (..., columns) are sums or means of `ScoreCounts.columns`."""
        return np.sum([ratio.weight * ratio.evaluate(totals) for ratio in self.ratios], axis=0)

    def count_support(self, totals: np.ndarray) -> np.ndarray:
        return np.asarray(totals @ self.ratios[0].denominator)

    def compute_gradient(self, totals: np.ndarray) -> np.ndarray:
        gradients = [
            ratio.weight
            * (ratio.numerator - ratio.evaluate(totals) * ratio.denominator)
            / (totals @ ratio.denominator)
            for ratio in self.ratios
            if totals @ ratio.denominator > EPSILON
        ]
        return sum(gradients, np.zeros(len(totals)))


@dataclass(frozen=True)
class Statistics:
    """The rates of a lesson under one set of rules."""

    score: Statistic
    head_up_rate: Statistic
    behaviour: Statistic
    expression: Statistic

    @classmethod
    def from_rules(cls, rules: Rules) -> Statistics:
        def select_columns(names: Collection[str]) -> np.ndarray:
            return np.append(_select_classes(rules, names), [0.0, 0.0])

        positive, scored = map(select_columns, (rules.positive_names, rules.scored_names))
        faces, positive_faces = np.eye(len(scored))[-2:]
        return cls(
            Statistic(
                (Ratio(rules.beta, positive, scored), Ratio(rules.alpha, positive_faces, faces))
            ),
            Statistic((Ratio(1, select_columns(rules.head_up), select_columns(rules.behaviours)),)),
            Statistic((Ratio(1, positive, scored),)),
            Statistic((Ratio(1, positive_faces, faces),)),
        )

    def has_enough_faces(self, totals: np.ndarray) -> bool:
        """Whether at least half of the scored observations have an eligible face."""
        scored_count = self.behaviour.count_support(totals)
        return bool(EPSILON < scored_count <= 2 * self.expression.count_support(totals) + EPSILON)


def get_grade(score: float) -> str:
    # Rounding keeps 0.5 × 0.65 + 0.5 × 0.85 on the boundary despite floating-point error.
    return next(grade for grade, lower_bound in GRADES.items() if round(score, 9) > lower_bound)


@dataclass(frozen=True)
class ScoreCounts:
    """What each of N observations contributes to the score, by the model or by a person's label.

    Args:
        behaviours: Weights (N, classes of `rules.behaviours`). A row of zeros has no student.
        faces: Whether the face is eligible for the expression fraction.
        positive_faces: Whether the expression is positive, unless the head is lowered or turned.
        masses: (N, 2), the models' total probabilities of positive behaviours and expressions.
    """

    behaviours: np.ndarray
    faces: np.ndarray
    positive_faces: np.ndarray
    masses: np.ndarray
    rules: Rules

    @classmethod
    def from_observations(
        cls,
        observations: Observations,
        behaviour_names: Sequence[str],
        expression_names: Sequence[str],
        rules: Rules,
    ) -> ScoreCounts:
        one_hot = encode_behaviours(behaviour_names, rules)
        faces, positive_faces, face_masses = np.zeros((3, len(observations)))
        if expression_names:
            is_positive = np.array(
                [rules.is_positive_expression(name) for name in expression_names]
            )
            probabilities = np.nan_to_num(observations.expressions)
            faces[:] = observations.is_face_eligible
            positive_faces[:] = is_positive[probabilities.argmax(axis=1)] & probabilities.any(
                axis=1
            )
            face_masses[:] = probabilities @ is_positive
        masses = observations.behaviours @ np.isin(behaviour_names, rules.positive_names)
        behaviours = one_hot[observations.behaviours.argmax(axis=1)]
        return cls(behaviours, faces, positive_faces, np.column_stack([masses, face_masses]), rules)

    def __len__(self) -> int:
        return len(self.behaviours)

    def select_rows(self, indices: np.ndarray) -> ScoreCounts:
        arrays = self.behaviours, self.faces, self.positive_faces, self.masses
        behaviours, faces, positive_faces, masses = (array[indices] for array in arrays)
        return ScoreCounts(behaviours, faces, positive_faces, masses, self.rules)

    def sum_classes(self, names: Collection[str]) -> np.ndarray:
        return np.asarray(self.behaviours @ _select_classes(self.rules, names))

    @cached_property
    def frontal_faces(self) -> np.ndarray:
        """A lowered or turned head counts in the expression fraction's denominator only."""
        return self.faces * self.sum_classes({*self.rules.scored_names} - self.rules.averted_names)

    @cached_property
    def columns(self) -> np.ndarray:
        """(N, classes + 2): the behaviours, the scored faces, and the positive ones among them."""
        scored_faces = self.faces * self.sum_classes(self.rules.scored_names)
        positive_faces = self.frontal_faces * self.positive_faces
        return np.column_stack([self.behaviours, scored_faces, positive_faces])

    @cached_property
    def totals(self) -> np.ndarray:
        return np.asarray(self.columns.sum(axis=0))

    @cached_property
    def statistics(self) -> Statistics:
        return Statistics.from_rules(self.rules)

    @property
    def scored_count(self) -> int:
        return round(float(self.statistics.score.count_support(self.totals)))

    def compute_score(self) -> float | None:
        if self.rules.alpha and not self.statistics.has_enough_faces(self.totals):
            return None
        return self._evaluate(self.statistics.score)

    def compute_head_up_rate(self) -> float | None:
        return self._evaluate(self.statistics.head_up_rate)

    def compute_comparison(self) -> ComparisonScores:
        statistics = self.statistics
        behaviour_score = self._evaluate(statistics.behaviour)
        scores = ComparisonScores(
            behaviour=behaviour_score, expression=None, probability_fusion=None
        )
        if statistics.has_enough_faces(self.totals):
            scores["expression"] = self._evaluate(statistics.expression)
            counts = [
                item.count_support(self.totals)
                for item in (statistics.behaviour, statistics.expression)
            ]
            masses = self.sum_classes(self.rules.scored_names) @ self.masses / counts
            scores["probability_fusion"] = round(float(masses.mean()), 9)
        return scores

    def compute_head_down_scores(self) -> dict[str, float | None]:
        """Return the score with lowered heads left out, and with them counted against it."""
        return {
            valence: replace(
                self, rules=self.rules.replace_head_down_valence(valence)
            ).compute_score()
            for valence in ("apart", "negative")
        }

    def _evaluate(self, statistic: Statistic) -> float | None:
        has_support = statistic.count_support(self.totals) > EPSILON
        return round(float(statistic.evaluate(self.totals)), 9) if has_support else None


def encode_behaviours(labels: Sequence[str], rules: Rules) -> np.ndarray:
    """Return one-hot rows over `rules.behaviours`. Another label, such as `empty`, gives zeros."""
    return (np.array(labels, str)[:, None] == list(rules.behaviours)).astype(float)


def _select_classes(rules: Rules, names: Collection[str]) -> np.ndarray:
    return np.array([name in names for name in rules.behaviours], float)
