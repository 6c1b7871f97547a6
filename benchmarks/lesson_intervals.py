"""Measure the coverage and width of `lesson`'s intervals on rooms left out of training.

python -m benchmarks.lesson_intervals predictions.csv

The file has the columns room, label and prediction, as `benchmarks.classroom_rooms` writes them.
Each room's unchecked interval is set from the other rooms. Spot checks are drawn from its labels.
"""

import argparse
import csv
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from kinelens.analysis.lesson.checks import Checks
from kinelens.analysis.lesson.intervals import compute_margin_interval, compute_model_margins
from kinelens.analysis.lesson.wca import ScoreCounts, encode_behaviours
from kinelens.inference.lesson_setup import read_lesson_settings

STATISTIC_NAMES = "score", "head_up_rate"


def count_classes(names, rules):
    zeros = np.zeros(len(names))
    return ScoreCounts(
        encode_behaviours(names, rules), zeros, zeros, np.zeros((len(names), 2)), rules
    )


def simulate_spot_checks(labels, predictions, check_count, draw_count):
    """Return the coverage and the mean half-width of each statistic's interval.

    Observations are drawn with replacement, as from a whole lesson with these proportions.
    """
    rng, results = np.random.default_rng(0), []
    statistics = [getattr(labels.statistics, name) for name in STATISTIC_NAMES]
    true_values = [statistic.evaluate(labels.totals) for statistic in statistics]
    for indices in rng.integers(len(labels), size=(draw_count, check_count)):
        checks = Checks(
            labels=labels.select_rows(indices),
            observation_indices=indices,
            is_census=False,
            predictions=predictions.columns[indices],
            prediction_means=predictions.totals / len(predictions),
            population_count=10**9,
        )
        intervals = zip(map(checks.compute_interval, statistics), true_values, strict=True)
        results.append(
            [(interval.contains(value), interval.half_width) for interval, value in intervals]
        )
    return np.mean(results, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("predictions", type=Path)
    parser.add_argument("--config", nargs="*", default=[], help="Other rules for behaviours")
    parser.add_argument("--omit", nargs="*", default=[], help="Labels whose rows are left out")
    parser.add_argument("--checks", type=int, default=150)
    parser.add_argument("--draws", type=int, default=2000)
    options = parser.parse_args()
    rules = read_lesson_settings(options.config).rules
    pairs = defaultdict(list)
    confusions = defaultdict(lambda: defaultdict(Counter))
    with options.predictions.open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            if row["label"] in options.omit:
                continue
            pairs[row["room"]].append((row["label"], row["prediction"]))
            confusions[row["room"]][row["label"]][row["prediction"]] += 1

    print("| Room | Rate | Labels | Model | Unchecked interval | Contains | Checked | Coverage |")
    print("| --- " * 8 + "|")
    for room, room_pairs in sorted(pairs.items()):
        labels, predictions = (
            count_classes(names, rules) for names in zip(*room_pairs, strict=True)
        )
        other_rooms = {name: counts for name, counts in confusions.items() if name != room}
        margins = compute_model_margins(other_rooms, predictions)
        simulations = simulate_spot_checks(labels, predictions, options.checks, options.draws)
        for name, margin, (coverage, half_width) in zip(
            STATISTIC_NAMES, margins, simulations, strict=True
        ):
            statistic = getattr(labels.statistics, name)
            true_value, value = (
                float(statistic.evaluate(item.totals)) for item in (labels, predictions)
            )
            interval = compute_margin_interval(value, margin)
            print(
                f"| {room} | {name} | {true_value:.1%} | {value:.1%} | ±{100 * margin:.1f} "
                f"| {interval.contains(true_value)} | ±{100 * half_width:.1f} | {coverage:.1%} |"
            )


if __name__ == "__main__":
    main()
