"""Each command on the device under test, compared with its result on the CPU."""

import csv
import json
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch

from kinelens.data.synthetic.faces import write_demo_faces

REPOSITORY = Path(__file__).resolve().parents[2]
PROBABILITY_TOLERANCE = 0.01
"""Scoring is in float32, but cuDNN's convolutions round their inputs to TF32."""
MIN_ACCURACY = 0.6
"""Each generated data set has four or five classes."""
MIN_AGREEMENT = 0.98


class CheckFailed(Exception):
    pass


class CheckSkipped(Exception):
    pass


@dataclass(frozen=True)
class Workspace:
    """One check's working directory. `tiny` shortens training, so accuracy is not checked."""

    directory: Path
    tiny: bool
    classroom_path: Path | None

    @property
    def limit_flags(self) -> list[str]:
        return ["--trainer.max_epochs=1", "--trainer.limit_train_batches=2"] * self.tiny

    def run_command(self, *args: object, cpu: bool = False) -> None:
        environment = get_environment() | {"OMP_NUM_THREADS": "2"}
        if cpu:
            environment["CUDA_VISIBLE_DEVICES"] = "-1"
        if cpu and args[0] != "test":  # An analysis would reuse the GPU's cached results.
            environment["KINELENS_CACHE"] = str(self.directory / "cpu_cache")
        command = [sys.executable, "-m", "main", *map(str, args)]
        result = subprocess.run(
            command, cwd=self.directory, env=environment, capture_output=True, encoding="utf-8"
        )
        output = f"$ {' '.join(command[1:])}\n{result.stdout}{result.stderr}"
        with (self.directory / "commands.log").open("a", encoding="utf-8") as log:
            log.write(output)
        require(result.returncode == 0, f"{args[0]} exited with {result.returncode}")

    def fit(self, config: str, *flags: object, name: str = "run") -> str:
        """Train `config`'s demo and return the best checkpoint's path."""
        flags = *self.limit_flags, *flags
        self.run_command("fit", f"--config=configs/{config}", f"--run_dir={name}", *flags)
        return f"{name}/checkpoints/best.ckpt"

    def run_on_both(self, *args: object, suffix: str = "") -> tuple[Path, Path]:
        """Return the command's outputs on the device under test and on the CPU."""
        outputs = tuple(self.directory / f"{args[0]}_{name}{suffix}" for name in ("device", "cpu"))
        self.run_command(*args, "--output", outputs[0])
        self.run_command(*args, "--output", outputs[1], cpu=True)
        return outputs[0], outputs[1]


def get_environment() -> dict[str, str]:
    python_path = os.pathsep.join([str(REPOSITORY), *sys.path])
    return os.environ | {"WANDB_MODE": "disabled", "PYTHONPATH": python_path, "PYTHONUTF8": "1"}


def require(condition: bool, detail: str) -> str:
    if not condition:
        raise CheckFailed(detail)
    return detail


def read_rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def read_json(path: Path) -> dict:
    return json.loads(path.read_text("utf-8"))


def compare_probabilities(*paths: Path) -> str:
    actual, expected = (
        np.array([[float(row[key]) for key in row if key.startswith("p_")] for row in rows])
        for rows in map(read_rows, paths)
    )
    difference = np.abs(actual - expected).max()
    detail = f"{len(expected)} items, probabilities within {difference:.1g} of the CPU's"
    return require(difference <= PROBABILITY_TOLERANCE, detail)


def check_test(workspace: Workspace, checkpoint: str) -> str:
    outputs = workspace.run_on_both("test", "--ckpt_path", checkpoint)
    accuracy = read_json(outputs[0] / "metrics.json")["accuracy"]
    detail = require(workspace.tiny or accuracy >= MIN_ACCURACY, f"test accuracy {accuracy:.2f}")
    return f"{detail}; {compare_probabilities(*(path / 'predictions.csv' for path in outputs))}"


def check_fit(config: str, flags: tuple[str, ...], workspace: Workspace) -> str:
    return check_test(workspace, workspace.fit(config, *flags))


def check_sync_batch_norm(workspace: Workspace) -> str:
    if torch.cuda.device_count() < 2:
        raise CheckSkipped("needs two GPUs")
    flags = "--trainer.devices=2", "--trainer.strategy=ddp", "--trainer.sync_batchnorm=true"
    return check_fit("tsdcfn.yaml", flags, workspace)


def check_resume(workspace: Workspace) -> str:
    """With deterministic kernels, a run resumed halfway must repeat an uninterrupted one."""
    flags = "--trainer.deterministic=warn", "--model.scheduler=null"
    workspace.fit("expression.yaml", *flags, "--trainer.max_epochs=4", name="whole")
    workspace.fit("expression.yaml", *flags, "--trainer.max_epochs=2", name="resumed")
    workspace.run_command(
        "fit", "--ckpt_path=resumed/checkpoints/last.ckpt", "--trainer.max_epochs=4"
    )
    expected, actual = (
        [float(row["train/loss"]) for row in read_rows(workspace.directory / name / "metrics.csv")]
        for name in ("whole", "resumed")
    )
    require(len(actual) == len(expected), f"{len(actual)} epochs, expected {len(expected)}")
    difference = abs(actual[-1] / expected[-1] - 1)
    return require(difference <= 0.05, f"final loss within {difference:.1%} of an unbroken run's")


def check_timeline(workspace: Workspace) -> str:
    checkpoint = workspace.fit("tsdcfn.yaml")
    workspace.run_command("generate", "lesson", "--output=video")
    outputs = workspace.run_on_both("timeline", "video/lesson.mp4", "--ckpt_path", checkpoint)
    actual, expected = (read_json(path / "summary.json")["shares"] for path in outputs)
    difference = max(abs(actual.get(label, 0) - expected[label]) for label in expected)
    detail = f"each action's fraction within {difference:.1g} of the CPU's"
    return require(difference <= 1 - MIN_AGREEMENT, detail)


def check_count(workspace: Workspace) -> str:
    checkpoint = workspace.fit("drill_rod_count.yaml")
    workspace.run_command("generate", "shift", "--output=video")
    outputs = workspace.run_on_both("count", "video/shift.mp4", "--ckpt_path", checkpoint)
    actual, expected = (read_json(path / "summary.json")["confirmed"] for path in outputs)
    detail = f"{actual} rods confirmed, {expected} on the CPU"
    return require(actual == expected and (workspace.tiny or expected > 0), detail)


def check_lesson(workspace: Workspace) -> str:
    if workspace.classroom_path is None:
        raise CheckSkipped("needs --classroom")
    source = workspace.classroom_path, "--device=auto"  # The starters' default is the CPU.
    actual, expected = (
        len(read_rows(path / "observations.csv"))
        for path in workspace.run_on_both("lesson", *source, "--config=configs/wca.yaml")
    )
    crop_counts = [
        sum(path.suffix in {".jpg", ".png"} for path in output.rglob("*"))
        for output in workspace.run_on_both("crops", *source)
    ]
    detail = f"{actual} observations and {crop_counts[0]} crops; {expected} and {crop_counts[1]}"
    pairs = (actual, expected), crop_counts
    is_close = all(max(pair) > 0 and min(pair) >= 0.9 * max(pair) for pair in pairs)
    return require(is_close, f"{detail} on the CPU")


def check_starter(workspace: Workspace) -> str:
    write_demo_faces(workspace.directory / "faces", 10)
    source = "--ckpt_path=starter:expression", "--data.root=faces"
    workspace.run_command("check", "--config=configs/expression_fast.yaml", source[1])
    workspace.run_command("export", source[0], "--output=model.onnx")
    workspace.run_command("explain", *source, "--max_items=2", "--output=explanation")
    outputs = workspace.run_on_both("predict", *source, "--trainer.accelerator=auto", suffix=".csv")
    return compare_probabilities(*outputs)


def check_sweep(workspace: Workspace) -> str:
    sweep = "configs/sweeps/drill_rod_batch_norm.yaml", "--seeds=1", "--trainer.max_epochs=1"
    workspace.run_command("sweep", *sweep, *workspace.limit_flags, "--output=sweep")
    runs = [path.parent for path in workspace.directory.glob("sweep/**/run.json")]
    workspace.run_command("validate", "--ckpt_path", runs[0] / "checkpoints/best.ckpt")
    workspace.run_command("compare", *runs, "--output=comparison")
    run_count = len(read_rows(workspace.directory / "comparison/runs.csv"))
    return require(run_count == 2, f"{run_count} runs trained, tested and compared")


CHECKS: dict[str, Callable[[Workspace], str]] = {
    "compile": partial(check_fit, "tsdcfn.yaml", ("--model.compile=true",)),
    "sweep": check_sweep,
    "lesson": check_lesson,
    "timeline": check_timeline,
    "count": check_count,
    "starter": check_starter,
    "resume": check_resume,
    "tsdcfn": partial(check_fit, "tsdcfn.yaml", ()),
    "drill_rod": partial(check_fit, "drill_rod.yaml", ("--data.test_views=[2,3]",)),
    "expression": partial(check_fit, "expression.yaml", ()),
    "classroom": partial(check_fit, "classroom.yaml", ()),
    "segmentation": partial(check_fit, "segmentation.yaml", ()),
    "float16": partial(check_fit, "tsdcfn.yaml", ("--trainer.precision=16-mixed",)),
    "workers": partial(check_fit, "tsdcfn.yaml", ("--data.num_workers=2",)),
    "ddp": partial(check_fit, "tsdcfn.yaml", ("--trainer.strategy=ddp",)),
    "sync_batch_norm": check_sync_batch_norm,
}
"""The slowest come first, so that concurrent checks end together."""
