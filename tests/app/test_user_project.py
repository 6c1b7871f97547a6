"""An installed Kinelens in a directory whose modules have generic names."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import read_csv_rows, read_json

NETWORKS = """
from torch import nn

class TinyNetwork(nn.Sequential):
    def __init__(self, num_classes: int, width: int = 4) -> None:
        pool = nn.AdaptiveAvgPool3d(1)
        super().__init__(nn.Conv3d(3, width, 1), pool, nn.Flatten(), nn.Linear(width, num_classes))
"""
CONFIG = """
base: tsdcfn_small.yaml
trainer: {max_epochs: 1, accelerator: cpu}
model: {init_args: {network: {class_path: networks.TinyNetwork}}}
data: {init_args: {frames: 4, size: 16, batch_size: 4}}
"""
SWEEP = "method: grid\nparameters: {model.network.width: {values: [2]}}"
# What pip generates for the `kinelens` entry point.
SCRIPT = "from kinelens_app.cli import main\nif __name__ == '__main__': raise SystemExit(main())"


@pytest.fixture
def run_installed_cli(wheel_directory):
    packages = {path.name for path in wheel_directory.iterdir() if path.suffix != ".dist-info"}
    assert packages == {"callbacks", "datamodules", "kinelens", "kinelens_app", "lightning_modules"}
    script_path = wheel_directory.parent / "kinelens_script"
    script_path.write_text(SCRIPT)

    def run_script(*args, python_path=()):
        search_path = os.pathsep.join([*python_path, str(wheel_directory)])
        environment = os.environ | {"PYTHONPATH": search_path}
        command = [sys.executable, "-P", script_path, *map(str, args)]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    return run_script


def test_a_users_network_trains_on_two_processes_and_in_a_sweep(run_installed_cli, clips):
    Path("analysis").mkdir()
    for name in ("main.py", "analysis/__init__.py", "callbacks.py"):
        Path(name).write_text("raise SystemExit('imported the wrong module')")
    for name, text in {"networks.py": NETWORKS, "mine.yaml": CONFIG, "sweep.yaml": SWEEP}.items():
        Path(name).write_text(text)
    args = ("--config", "mine.yaml", "--data.root", clips)

    result = run_installed_cli("fit", *args, "--trainer.devices", 2, "--run_dir", "run")
    assert result.returncode == 0, result.stderr
    assert [row["step"] for row in read_csv_rows("run/metrics.csv")] == ["2"]

    result = run_installed_cli("sweep", "sweep.yaml", *args, "--output", "study")
    assert result.returncode == 0, result.stderr
    (metrics_path,) = Path("study").glob("*/test/metrics.json")
    assert read_json(metrics_path)["n"] == 3

    result = run_installed_cli("fit", *args, python_path=[str(Path.cwd())])
    assert result.returncode == 2
    assert "callbacks.py shadows" in result.stderr
