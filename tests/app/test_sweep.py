import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from wandb.sdk.launch.sweeps.utils import create_sweep_command, create_sweep_command_args

from callbacks.history import MetricsHistory
from kinelens import compare_runs
from kinelens.runs.config_files import CONFIG_DIRECTORY, read_yaml
from kinelens_app.training import sweep
from kinelens_app.training.invocation import Invocation
from kinelens_app.training.lightning_cli import KinelensCLI
from kinelens_app.training.sweep_file import SweepFile
from tests.support import (
    ROOT,
    TINY_FIT_ARGS,
    read_csv_rows,
    read_json,
    run_cli,
    run_cli_expecting_error,
)

LEARNING_RATE_SWEEP = {
    "method": "grid",
    "parameters": {"model.optimizer.lr": {"values": [0.1, 0.01]}},
}
USER_NETWORK_SOURCE = """
from torch import nn

class MeanColor(nn.Linear):
    def __init__(self, num_classes: int, bias: bool = True):
        super().__init__(3, num_classes, bias)

    def forward(self, clips):
        return super().forward(clips.mean(dim=(2, 3, 4)))
"""
USER_RECIPE = """
trainer: {max_epochs: 1}
model:
  class_path: lightning_modules.teacher_action.TeacherActionModule
  init_args: {network: {class_path: networks.MeanColor}}
data:
  class_path: datamodules.teacher_action.TeacherActionDataModule
  init_args: {frames: 2, size: 8}
"""


@pytest.fixture
def fit_calls(monkeypatch):
    """The arguments of each `fit`, which runs in this process to avoid importing torch again."""
    calls = []

    def launch_fit(args):
        calls.append(args)
        return run_cli("fit", *args)

    monkeypatch.setattr(sweep, "launch_fit", launch_fit)
    return calls


def create_sweep_args(clips, content=LEARNING_RATE_SWEEP):
    Path("rates.yaml").write_text(yaml.safe_dump(content))
    return "sweep", "rates.yaml", *TINY_FIT_ARGS, "--data.root", clips, "--output", "my study"


def resolve_config(args):
    return KinelensCLI(Invocation.read("fit", args)).get_resolved_config()


@pytest.mark.parametrize(
    "path", sorted(CONFIG_DIRECTORY.glob("sweeps/*.yaml")), ids=lambda path: path.stem
)
def test_a_shipped_sweep_resolves_to_the_same_config_as_under_wandb_agent(path, monkeypatch):
    monkeypatch.setenv("KINELENS_DATA", "my clips.csv")
    monkeypatch.chdir(ROOT)
    content, trials = read_yaml(path), SweepFile.read(path).list_trials([], [], [2], None)
    last_point = {key: {"value": spec["values"][-1]} for key, spec in content["parameters"].items()}
    command = create_sweep_command(content["command"])
    assert command[:4] == ["${interpreter}", "-m", "kinelens_app", "fit"]
    assert command[-1] == "${args}"
    agent_config = resolve_config(
        command[4:-1] + create_sweep_command_args({"args": last_point})["args"]
    )
    assert agent_config == resolve_config(trials[-1].args) != resolve_config(trials[0].args)
    assert content["metric"] == {"name": "best/val_accuracy", "goal": "maximize"}


def test_a_recipe_replaces_the_sweep_files_config_and_an_overlay_is_appended():
    Path("short.yaml").write_text("trainer: {max_epochs: 1}")
    sweep_file = SweepFile.read(Path("configs/sweeps/tsdcfn_ablation.yaml"))
    for config_name, expected_recipe in (
        ("configs/tsdcfn_small.yaml", "tsdcfn_small+densenet"),
        ("short.yaml", "tsdcfn+short+densenet"),
    ):
        trials = sweep_file.list_trials([config_name], [], None, None)
        assert (len(trials), trials[0].name) == (18, "densenet_seed0")
        assert Invocation.read("fit", trials[0].args).recipe == expected_recipe


def test_an_interrupted_sweep_over_folds_resumes_and_is_compared(
    clips, fit_calls, monkeypatch, capsys
):
    args = (*create_sweep_args(clips), "--folds", 2, "--trainer.enable_progress_bar", "false")
    original_hook = MetricsHistory.on_train_epoch_end

    def interrupt_second_run(self, trainer, module):
        # Before the run's first checkpoint, and then after it.
        if (len(fit_calls), trainer.current_epoch) in {(2, 0), (3, 1)}:
            raise KeyboardInterrupt
        original_hook(self, trainer, module)

    monkeypatch.setattr(MetricsHistory, "on_train_epoch_end", interrupt_second_run)
    for _ in range(2):
        assert run_cli(*args) == 130
        assert "To resume the sweep" in capsys.readouterr().out
    assert run_cli(*args) == 0
    resume_flags = [call[-1].startswith("--ckpt_path") for call in fit_calls]
    assert resume_flags == [False, False, False, True, False, False]

    (compare_command,) = re.findall(r"Next:\n.* (compare .*)", capsys.readouterr().out)
    assert run_cli(*shlex.split(compare_command), "--no_test") == 0
    recipes = read_csv_rows("my study/comparison/recipes.csv")
    cells = {(row["model.optimizer.lr"], row["tested_runs"], row["test_set"]) for row in recipes}
    assert cells == {("0.1", "2", "1"), ("0.01", "2", "1")}
    splits = [read_csv_rows(f"my study/lr=0.1_fold{fold}/split.csv") for fold in (0, 1)]
    val_groups = [{row["group"] for row in rows if row["split"] == "val"} for rows in splits]
    assert all(val_groups) and set.isdisjoint(*val_groups)

    assert run_cli(*args) == 0
    assert (len(fit_calls), len(list(Path("my study").glob("*/test*")))) == (6, 4)
    assert "data.size" in run_cli_expecting_error(capsys, *args, "--data.size", 24)


@pytest.fixture
def stored_sweep_args(clips):
    """A sweep of 0.2.0 whose run lr=0.1 is finished and tested; lr=0.01 has one of two epochs."""
    shutil.copytree(ROOT / "tests/stored/sweep_0_2_0", ".", dirs_exist_ok=True)
    for path in Path("study").glob("*/*.*"):
        path.write_text(path.read_text().replace("/moved/away/clips", clips.as_posix()))
    return "sweep", "rates.yaml", "--config", "recipe.yaml", "--data.root", clips, "--output=study"


def test_a_sweep_of_release_0_2_0_resumes_and_pools_with_a_new_run(stored_sweep_args, fit_calls):
    assert run_cli(*stored_sweep_args) == 0

    assert [call[-1] for call in fit_calls] == ["--ckpt_path=study/lr=0.01/checkpoints/last.ckpt"]
    history = read_csv_rows("study/lr=0.01/metrics.csv")
    assert [row["epoch"] for row in history] == ["0", "1"] and history[0]["val/loss"] == "1.11402"
    assert len(list(Path("study").glob("*/test*"))) == 2
    new_flags = ("--config", "study/lr=0.1/config.yaml", "--seed_everything", 1)
    assert run_cli("fit", *new_flags, "--run_dir", "new") == 0
    comparison = compare_runs(["study", "new"])
    assert comparison["ranked"] and comparison["settings"] == ["model.optimizer.lr"]
    counts = {
        recipe["settings"]["model.optimizer.lr"]: (recipe["runs"], recipe["tested_runs"])
        for recipe in comparison["recipes"]
    }
    assert counts == {0.1: (2, 1), 0.01: (1, 1)}


def test_a_sweep_of_release_0_2_0_keeps_its_defaults_and_resumes_a_terminated_run(
    stored_sweep_args, monkeypatch, capsys
):
    # After SIGTERM, 0.2.0 listed the incomplete run as finished.
    state = read_json("study/sweep.json")
    Path("study/sweep.json").write_text(json.dumps(state | {"finished": state["started"]}))
    calls = []
    monkeypatch.setattr(sweep, "launch_fit", lambda args: calls.append(args) or 143)
    content = {"model.optimizer.lr": {"values": [0.1, 0.01, 0.001]}}
    Path("rates.yaml").write_text(yaml.safe_dump(LEARNING_RATE_SWEEP | {"parameters": content}))
    for _ in range(2):
        stderr = run_cli_expecting_error(capsys, *stored_sweep_args)
        assert "lr=0.01 (exit status 143)" in stderr
    assert read_json("study/sweep.json")["finished"] == ["lr=0.1"]
    assert ["--model.network.checkpointed=true" in call for call in calls] == [True] * 4
    flag = "--model.network.checkpointed=false"
    stderr = run_cli_expecting_error(capsys, *stored_sweep_args, flag)
    assert "other values for:\n  model.network.checkpointed" in stderr


def test_the_selection_metric_and_extra_metrics_reach_the_comparison(clips, fit_calls):
    metrics = "{ece: {class_path: torchmetrics.classification.MulticlassCalibrationError}}"
    flags = ("--model.metrics", metrics, "--model.selection_metric", "ece")
    assert run_cli(*create_sweep_args(clips), *flags) == 0
    comparison = compare_runs(["my study"])
    assert comparison["selection_metrics"] == [{"name": "ece", "mode": "min"}]
    assert comparison["settings"] == ["model.optimizer.lr"]
    for row in comparison["runs"]:
        run_path = Path("my study", row["run"])
        history = read_csv_rows(run_path / "metrics.csv")
        assert row["metrics"]["val_ece"] == min(float(epoch["val/ece"]) for epoch in history)
        assert row["metrics"]["test_ece"] == read_json(run_path / "test/metrics.json")["ece"]
    first_recipe, second_recipe = comparison["recipes"]
    assert (
        first_recipe["rank"] == 1
        and first_recipe["metrics"]["val_ece"] < second_recipe["metrics"]["val_ece"]
    )


def test_a_failed_run_does_not_stop_the_other_runs(clips, fit_calls, capsys):
    parameters = {"model.optimizer.lr": {"values": [1e30, 0.01]}}
    args = create_sweep_args(clips, LEARNING_RATE_SWEEP | {"parameters": parameters})
    stderr = run_cli_expecting_error(capsys, *args, "--trainer.precision", "32-true")
    assert "for the reasons above:\n  lr=1e+30 (exit status 2)\nTo retry" in stderr
    assert Path("my study/lr=0.01/test/metrics.json").is_file()


def test_sigterm_exits_with_143_and_records_no_finished_run(clips, monkeypatch, capsys):
    monkeypatch.setattr(sweep, "launch_fit", lambda _: signal.raise_signal(signal.SIGTERM))
    with pytest.raises(SystemExit, match="143"):
        sys.exit(run_cli(*create_sweep_args(clips)))
    assert "To resume the sweep" in capsys.readouterr().out
    assert read_json("my study/sweep.json")["finished"] == []


@pytest.mark.parametrize(
    ("overrides", "flags", "expected_cause"),
    [
        ({"method": "bayes"}, [], "use wandb agent"),
        ({"parameters": None}, [], "not a sweep file"),
        ({"parameters": {"model.optimizer.lr": {"min": 0}}}, [], "'model.optimizer.lr' needs"),
        ({"parameters": {"model.optimizer.lr": {"values": [1, 1]}}}, [], "duplicate"),
        ({"parameters": {"model.optimizer.lr": {"values": [1, "fast"]}}}, [], "fast"),
        ({"command": ["fit", "--model.weights", "${envvar:NOT_SET}"]}, [], "NOT_SET"),
        ({}, ["--model.optimizer.init_args.lr=1"], "varies"),
        ({}, ["--data.framez", "3"], "framez"),
        ({}, ["--data.root", "missing"], "no such file"),
        ({}, ["--folds", "1"], "at least 2"),
        ({}, ["--seeds", "a"], "--seeds"),
        ({}, ["--run_dir", "x"], "--output"),
    ],
)
def test_invalid_input_gives_one_message_and_no_output(
    clips, overrides, flags, expected_cause, capsys
):
    args = create_sweep_args(clips, LEARNING_RATE_SWEEP | overrides)
    assert expected_cause in run_cli_expecting_error(capsys, *args, *flags)
    assert not Path("my study").exists()


def test_a_directory_that_the_sweep_did_not_create_is_not_modified(clips, trained_run, capsys):
    shutil.copytree(trained_run, "my study/lr=0.1", ignore=shutil.ignore_patterns("*.ckpt"))
    args = create_sweep_args(clips)
    assert "not listed in sweep.json" in run_cli_expecting_error(capsys, *args)
    assert Path("my study/lr=0.1/metrics.csv").is_file()
    assert "already holds" in run_cli_expecting_error(capsys, *args, "--output", trained_run)


def test_a_sweep_uses_a_network_from_a_project_with_generic_module_names(clips):
    Path("analysis").mkdir()
    for name in ("main.py", "analysis/__init__.py"):
        Path(name).write_text("raise SystemExit('the wrong module was imported')")
    Path("networks.py").write_text(USER_NETWORK_SOURCE)
    Path("recipe.yaml").write_text(USER_RECIPE)
    content = {"method": "grid", "parameters": {"model.network.bias": {"value": False}}}
    Path("one.yaml").write_text(yaml.safe_dump(content))
    # With -P, the working directory is not on sys.path, as for the `kinelens` executable.
    command = [sys.executable, "-P", "-m", "kinelens_app", "sweep", "one.yaml", "--seeds=7,"]
    flags = ["--config=recipe.yaml", f"--data.root={clips}"]
    subprocess.run(command + flags, env=os.environ | {"PYTHONPATH": str(ROOT)}, check=True)
    (run_path,) = Path("runs/one").glob("*/seed7")
    network = read_yaml(run_path / "config.yaml")["model"]["init_args"]["network"]
    assert network == {"class_path": "networks.MeanColor", "init_args": {"bias": False}}
    assert read_json(run_path / "test/metrics.json")["as_trained"]


def test_the_documented_sweep_file_and_python_example_run(clips, fit_calls, capsys):
    page = (ROOT / "docs/studies.md").read_text("utf-8")
    blocks = dict(re.findall(r"```(yaml|python)\n(.*?)```", page, re.DOTALL))
    Path("rates.yaml").write_text(blocks["yaml"])
    flags = ("--data.size", 8, "--data.frames", 2, "--trainer.max_epochs", 1, "--seeds", 1)
    assert run_cli("sweep", "rates.yaml", "--data.root", clips, *flags, "--output", "study") == 0
    exec(blocks["python"])
    assert re.fullmatch(r"drill_rod lr=0.0+1 [\d.]+", capsys.readouterr().out.splitlines()[-1])
