"""Significance tests of the difference between two recipes on the same test items."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray


def compute_paired_p_value(
    correct_a: NDArray[np.bool_], correct_b: NDArray[np.bool_], cluster_ids: Sequence[Hashable]
) -> float:
    """The exact two-sided sign-flip test on masks shaped (runs, items), averaged over runs.

    Items of one cluster flip together. With one run each and a cluster per item, this is
    McNemar's test.
    """
    # The difference of the means, multiplied by both run counts, is an integer.
    differences = correct_a.sum(axis=0) * len(correct_b) - correct_b.sum(axis=0) * len(correct_a)
    cluster_sums: Counter[Hashable] = Counter()
    for cluster_id, difference in zip(cluster_ids, differences.tolist(), strict=True):
        cluster_sums[cluster_id] += difference
    divisor = math.gcd(*cluster_sums.values())
    if not divisor:
        return 1.0
    # The null distribution of the sum of the magnitudes that receive a positive sign.
    pmf = np.ones(1)
    for magnitude in sorted(abs(total) // divisor for total in cluster_sums.values() if total):
        pmf = (np.pad(pmf, (0, magnitude)) + np.pad(pmf, (magnitude, 0))) / 2
    statistics = np.abs(2 * np.arange(len(pmf)) - (len(pmf) - 1))
    return min(float(pmf[statistics >= abs(cluster_sums.total()) // divisor].sum()), 1.0)


def apply_holm_correction(p_values: Sequence[float]) -> list[float]:
    """Adjust `p_values` for multiple comparisons, keeping their order."""
    order = np.argsort(p_values)
    adjusted_p_values = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return adjusted_p_values.clip(max=1)[np.argsort(order)].tolist()
