"""Whole epochs of each paper's recipe: `fit`, `fit` with `model.compile`, and the peer."""

import json
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import yaml

from benchmarks.gpu.checks import REPOSITORY, get_environment
from benchmarks.gpu.epoch_timer import READY_MESSAGE
from kinelens.data.synthetic.faces import write_demo_faces
from kinelens.data.synthetic.teacher_action import write_demo_clips
from kinelens.formats.table import write_table


@dataclass(frozen=True)
class Recipe:
    """`epoch_size` is that of nine UCF101 classes or FERPlus. Warm-up includes a validation."""

    epoch_size: dict[str, int]
    warmup_epochs: int
    timed_epochs: int
    target_ratio: float
    tiny_network: dict[str, Any] = field(default_factory=dict)


RECIPES = {
    "tsdcfn": Recipe({"min_clips_per_epoch": 572}, 1, 1, 2, {"block_layers": [1], "growth": 4}),
    "expression": Recipe({"min_faces_per_epoch": 25_060}, 1, 1, 2, {"resolution": 32}),
    "drill_rod": Recipe({"min_clips_per_epoch": 572}, 5, 10, 10),
}
VARIANTS = {
    "peer": ["benchmarks.gpu.peer"],
    "fit": ["main", "fit", "--run_dir=run", "--config"],
    "compile": ["main", "fit", "--run_dir=run", "--model.compile=reduce-overhead", "--config"],
}


def write_generated_sheet(directory: Path, recipe_name: str) -> Path:
    """Write generated clips or faces, with every seventh file of a class in validation."""
    (write_demo_faces if recipe_name == "expression" else write_demo_clips)(directory)
    rows = [
        (path.relative_to(directory).as_posix(), path.parent.name, "train" if index % 7 else "val")
        for class_directory in sorted(directory.iterdir())
        for index, path in enumerate(sorted(class_directory.iterdir()))
    ]
    write_table(directory / "split.csv", ("path", "label", "split"), rows)
    return directory / "split.csv"


def write_config(directory: Path, recipe_name: str, sheet: Path, tiny: bool) -> Path:
    """Write the shipped config with the data, the epoch counts and the timer."""
    recipe = RECIPES[recipe_name]
    config = yaml.safe_load((REPOSITORY / f"configs/{recipe_name}.yaml").read_text("utf-8"))
    model_args, data_args = config["model"]["init_args"], config["data"]["init_args"]
    model_args["pretrained"] = None
    data_args |= {"root": str(sheet), **recipe.epoch_size}
    timer_args = {
        "result_path": "result.json",
        "warmup_epochs": 1 if tiny else recipe.warmup_epochs,
    }
    timer = {"class_path": "benchmarks.gpu.epoch_timer.EpochTimer", "init_args": timer_args}
    config["trainer"] |= {
        "max_epochs": 2 if tiny else recipe.warmup_epochs + recipe.timed_epochs,
        "callbacks": [*config["trainer"].get("callbacks", []), timer],
    }
    if tiny:
        config["trainer"] |= {"limit_train_batches": 2, "limit_val_batches": 2}
        model_args["network"]["init_args"] |= recipe.tiny_network
        data_args |= {"batch_size": 2, "size": 8} | ({"frames": 4} if "frames" in data_args else {})
    directory.mkdir(parents=True)
    (directory / "config.yaml").write_text(yaml.safe_dump(config), "utf-8")
    return directory / "config.yaml"


class TimedRun:
    """A training process that warms up at once, and waits for `measure` before it is timed."""

    def __init__(self, config_path: Path, variant: str) -> None:
        self.directory = config_path.parent / variant
        self.directory.mkdir()
        self._process = subprocess.Popen(
            [sys.executable, "-m", *VARIANTS[variant], config_path],
            cwd=self.directory,
            env=get_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )

    def wait_for_warmup(self) -> None:
        with self._open_log() as log:
            for line in self._process.stdout or ():
                log.write(line)
                if READY_MESSAGE in line:
                    return

    def measure(self) -> dict[str, float] | None:
        """Return `EpochTimer`'s result, or None if the process failed."""
        with self._open_log() as log:
            log.write(self._process.communicate("\n")[0])
        if self._process.returncode:
            return None
        return json.loads((self.directory / "result.json").read_text())

    def _open_log(self) -> IO[str]:
        return (self.directory / "output.log").open("a", buffering=1, encoding="utf-8")
