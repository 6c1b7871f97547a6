"""The drill-rod network's `fit` command, against stock Lightning with pytorchvideo's loader."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks import clips
from benchmarks.measurement import ROOT, Options, measure_command
from benchmarks.results import Check, Result, Skipped

_TASK = "Drill-rod `fit`"


def run_benchmark(options: Options) -> Iterator[Result | Skipped]:
    epochs, directory = 1 if options.quick else 20, options.temporary_directory
    if not options.quick and (sheet := clips.find_ucf9_sheet(options)):
        yield _compare_training(directory, sheet, epochs, peer_epochs=1)
        return
    yield _compare_training(directory, clips.get_generated_sheet(), epochs, epochs)
    if not options.quick:
        yield Skipped(f"{_TASK} on ucf9", f"ucf9 is not in {options.data_directory}")


def _compare_training(directory: Path, sheet: Path, epochs: int, peer_epochs: int) -> Result:
    command = measure_command(
        *("fit", "--config", ROOT / "configs/drill_rod.yaml", "--trainer.max_epochs", epochs),
        *("--data.root", sheet, "--data.cache_dir", directory / "cache"),
        *("--run_dir", directory / "run"),
    )
    history = list(csv.DictReader((directory / "run/metrics.csv").read_text().splitlines()))
    peer_command = measure_command(sheet, peer_epochs, module="benchmarks.peers.drill_fit")
    peer_metrics = json.loads(peer_command.output.splitlines()[-1])
    # The peer decodes the same clips in every epoch. The extrapolation omits its validation time.
    peer_seconds = peer_command.seconds + peer_metrics["seconds"] * (epochs / peer_epochs - 1)
    if peer_metrics["accuracy"] is None:
        loss = [float(row["train/loss"]) for row in history if row["train/loss"]][peer_epochs - 1]
        detail = f"loss after the peer's last epoch {loss:.2f} and {peer_metrics['loss']:.2f}"
        check = Check(loss < 1.15 * peer_metrics["loss"], detail)
    else:
        accuracy = max(float(row["val/accuracy"]) for row in history if row["val/accuracy"])
        detail = f"best accuracy {accuracy:.2f} and {peer_metrics['accuracy']:.2f}"
        check = Check(accuracy >= peer_metrics["accuracy"] - 0.1, detail)
    peer = "Lightning on pytorchvideo" + f", from {peer_epochs} epoch" * (peer_epochs < epochs)
    case = f"{epochs} epochs of {len(clips.list_clip_paths(sheet, 'train'))} clips at 160×120"
    return Result(_TASK, case, "s", command.seconds, peer, peer_seconds, 6, check)
