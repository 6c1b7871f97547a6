"""Print the tables of docs/expressions.md, from runs that have `test` results."""

import argparse
import csv
import json
from collections.abc import Iterable
from pathlib import Path

import torch
from scipy.stats import binomtest

from benchmarks.measurement import time_call
from kinelens.inference.network_input import get_input_shape
from kinelens.inference.network_loading import load_network
from kinelens.runs.checkpoint import Checkpoint

_METRIC_BY_BREAKDOWN = {"subsets": "accuracy", "conditions": "accuracy", "per_class": "recall"}


def read_correct_mask(run_directory: Path) -> list[bool]:
    with (run_directory / "test/predictions.csv").open(encoding="utf-8-sig") as file:
        return [row["label"] == row["predicted"] for row in csv.DictReader(file)]


def compute_mcnemar_p_value(correct_a: list[bool], correct_b: list[bool]) -> float:
    discordant = [a for a, b in zip(correct_a, correct_b, strict=True) if a != b]
    return binomtest(sum(discordant), len(discordant)).pvalue if discordant else 1.0


@torch.inference_mode()
def measure_milliseconds_per_face(run_directory: Path) -> float:
    """Use the fastest of five batches of 32, in float32."""
    checkpoint = Checkpoint.read(run_directory / "checkpoints/best.ckpt")
    network, faces = load_network(checkpoint).eval(), torch.rand(32, *get_input_shape(checkpoint))
    return min(time_call(network, faces)[0] for _ in range(5)) / len(faces) * 1000


def print_row(name: str, cells: Iterable[object], format_spec: str = ".3f") -> None:
    print("|", " | ".join([name, *(format(cell, format_spec) for cell in cells)]), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, nargs="+", help="The first is the baseline")
    runs = parser.parse_args().runs
    run_metrics = [json.loads((run / "test/metrics.json").read_bytes()) for run in runs]
    correct_masks = list(map(read_correct_mask, runs))
    intervals = ("{:.3f}–{:.3f}".format(*metrics["accuracy_ci95"]) for metrics in run_metrics)
    p_values = (compute_mcnemar_p_value(correct_masks[0], mask) for mask in correct_masks)

    print_row("", (run.name for run in runs), "")
    print_row("---", ["---"] * len(runs), "")
    print_row("Accuracy", (metrics["accuracy"] for metrics in run_metrics), ".4f")
    print_row("95% interval", intervals, "")
    print_row("p against the first", p_values, ".2g")
    print_row("Macro F1", (metrics["macro_f1"] for metrics in run_metrics))
    print_row("Calibration error", (metrics["calibration"]["ece"] for metrics in run_metrics))
    for breakdown, metric_name in _METRIC_BY_BREAKDOWN.items():
        for name, entry in run_metrics[0][breakdown].items():
            values = (metrics[breakdown][name][metric_name] for metrics in run_metrics)
            print_row(f"{name} ({entry['n']})", values)
    print_row("ms per face", map(measure_milliseconds_per_face, runs), ".1f")


if __name__ == "__main__":
    main()
