"""Classification metrics computed from a confusion matrix. Does not import torch."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def compute_accuracy_interval(
    confusion: NDArray[np.int64], sample_size: int | None = None
) -> list[float]:
    """Wilson's 95% interval. `sample_size` replaces the item count, for correlated items."""
    from scipy.stats import binomtest  # Deferred: importing scipy.stats takes half a second.

    sample_size = sample_size or int(confusion.sum())
    result = binomtest(round(float(confusion.trace() / confusion.sum()) * sample_size), sample_size)
    return [round(float(bound), 6) for bound in result.proportion_ci(method="wilson")]


def compute_per_class_metrics(
    confusion: NDArray[np.int64], class_names: Sequence[str]
) -> dict[str, dict[str, float | None]]:
    """A value whose denominator is zero is None."""

    def compute_ratio(numerator: int, denominator: int) -> float | None:
        return round(numerator / denominator, 6) if denominator else None

    counts = zip(
        confusion.diagonal().tolist(),
        confusion.sum(axis=0).tolist(),
        confusion.sum(axis=1).tolist(),
        strict=True,
    )
    return {
        name: {
            "precision": compute_ratio(correct_count, predicted_count),
            "recall": compute_ratio(correct_count, true_count),
            "f1": compute_ratio(2 * correct_count, predicted_count + true_count),
            "n": true_count,
        }
        for name, (correct_count, predicted_count, true_count) in zip(
            class_names, counts, strict=True
        )
    }


def compute_macro_f1(confusion: NDArray[np.int64]) -> float:
    """Mean F1 over the classes that are true or predicted at least once, as in scikit-learn."""
    support = confusion.sum(axis=0) + confusion.sum(axis=1)
    return float(np.mean(2 * confusion.diagonal()[support > 0] / support[support > 0]))


def compute_confusion_matrix(
    true_indices: Sequence[int], predicted_indices: Sequence[int], class_count: int
) -> NDArray[np.int64]:
    """Return counts with a row per true class and a column per predicted class."""
    confusion = np.zeros((class_count, class_count), np.int64)
    np.add.at(confusion, (list(true_indices), list(predicted_indices)), 1)
    return confusion
