import json
import shutil
from pathlib import Path

import torch
from lightning import Trainer
from torch import nn

from datamodules.teacher_action import TeacherActionDataModule
from kinelens import compare_runs
from kinelens.inference.profiling import profile_forward
from kinelens.networks.tsdcfn import TSDCFN
from kinelens.runs.checkpoint import Checkpoint
from lightning_modules.teacher_action import TeacherActionModule
from tests.support import (
    ROOT,
    TINY_FIT_ARGS,
    read_csv_rows,
    read_json,
    run_cli,
    run_cli_expecting_error,
)


def copy_run(source, name):
    return shutil.copytree(source, Path(name), ignore=shutil.ignore_patterns("test*", "wandb"))


def test_runs_on_one_split_are_tested_once_and_compared(trained_run, clips, tmp_path):
    first_run = copy_run(trained_run, "runs/first")
    same_split_args = ("--data.root", first_run / "split.csv", "--data.window_seconds", 0.5)
    assert run_cli("fit", *TINY_FIT_ARGS, *same_split_args, "--run_dir", "runs/第二") == 0
    assert run_cli("compare", "runs/*", "--output", "runs/one") == 0
    assert run_cli("compare", "runs/*", "--output", "two") == 0
    assert len(list(Path("runs").glob("*/test*"))) == 2
    for row in read_csv_rows("two/runs.csv"):
        run_path = Path("runs", row["run"])
        test_metrics = read_json(run_path / "test/metrics.json")
        assert float(row["test_accuracy"]) == test_metrics["accuracy"]
        assert row["checkpoint"] == test_metrics["checkpoint"]
        history = read_csv_rows(run_path / "metrics.csv")
        assert row["val_accuracy"] == max(epoch_row["val/accuracy"] for epoch_row in history)
        assert all(float(row[key]) > 0 for key in ("parameters", "flops_per_item", "ms_per_item"))
    assert list(row)[-2:] == ["unfinished", "data.window_seconds"]
    assert read_csv_rows("two/recipes.csv")[1]["p_items"]
    for path in Path("two").iterdir():
        assert str(tmp_path.parent) not in path.read_text("utf-8")


def test_a_plain_trainers_checkpoint_is_ranked_with_a_run_on_the_same_split(trained_run, clips):
    network = TSDCFN(3, block_layers=[1], growth=4, bottleneck=4, stem_channels=4)
    datamodule = TeacherActionDataModule(root=clips, frames=2, size=8, batch_size=8)
    trainer = Trainer(max_epochs=1, accelerator="cpu", logger=False, enable_progress_bar=False)
    trainer.fit(TeacherActionModule(network), datamodule)
    (checkpoint_path,) = Path("checkpoints").glob("*.ckpt")
    paths = [copy_run(trained_run, "run"), checkpoint_path.rename("plain.ckpt")]
    expected_accuracy = round(Checkpoint.read("plain.ckpt").metadata.metrics["val/accuracy"], 6)

    comparison = compare_runs(paths)
    assert comparison["ranked"] and {"kind": "other_validation"} not in comparison["notes"]
    assert not any(
        key.startswith("trainer.") and key != "trainer.max_epochs" for key in comparison["settings"]
    )

    assert run_cli("compare", *paths, "--data.root", clips, "--output", "tested") == 0
    row = next(row for row in read_csv_rows("tested/runs.csv") if row["run"] == "plain.ckpt")
    assert (float(row["val_accuracy"]), row["test_n"]) == (expected_accuracy, "3")
    assert row["test_groups"] == "1"  # The three test clips are in one group.
    assert int(row["parameters"]) == sum(parameter.numel() for parameter in network.parameters())
    assert read_csv_rows("tested/recipes.csv")[1]["p_items"]


def test_a_segmentation_run_is_compared_without_its_prediction_rows_or_timing(trained_run):
    run_path = copy_run(trained_run, "run")
    content = torch.load(run_path / "checkpoints/best.ckpt")
    content["kinelens"]["task"] = "segmentation"
    torch.save(content, run_path / "checkpoints/best.ckpt")
    digest = Checkpoint.read(run_path / "checkpoints/best.ckpt").digest
    metrics = {"accuracy": 0.75, "edit_score": 0.5, "extra_metrics": ["edit_score"]}
    metrics |= {"split": "test", "checkpoint": digest, "as_trained": True}
    (run_path / "test").mkdir()
    (run_path / "test/metrics.json").write_text(json.dumps(metrics))
    (row,) = compare_runs([run_path])["runs"]
    assert (row["test_accuracy"], row["metrics"]["test_edit_score"]) == (0.75, 0.5)
    assert row["parameters"] > 0 and row["ms_per_item"] is None


def test_a_checkpoint_other_than_the_selected_one_is_scored_itself(trained_run):
    paths = [trained_run / "checkpoints" / name for name in ("best.ckpt", "last.ckpt")]
    digests = {run["checkpoint"] for run in compare_runs(paths)["runs"]}
    assert digests == {Checkpoint.read(path).digest for path in paths} and len(digests) == 2


def test_flops_count_two_per_multiply_add_of_one_item():
    network = nn.Sequential(nn.Conv2d(3, 4, 3), nn.Flatten(), nn.Linear(4 * 6 * 6, 5))
    expected = 2 * (4 * 6 * 6 * 3 * 3 * 3 + 4 * 6 * 6 * 5)
    assert profile_forward(network, (3, 8, 8)).flop_count == expected


def test_runs_on_different_splits_are_not_ranked(trained_run, clips):
    flags = ("--data.root", clips, "--data.split_seed", 1, "--trainer.max_epochs", 1)
    assert run_cli("fit", *TINY_FIT_ARGS, *flags, "--run_dir", "other") == 0
    comparison = compare_runs([trained_run, "other"])
    assert (comparison["ranked"], comparison["test_sets"]) == (False, 2)
    assert not Path("other/test").exists()
    assert json.loads(json.dumps(comparison)) == comparison


def test_only_the_selected_checkpoints_unmodified_test_counts(trained_run):
    run_path = copy_run(trained_run, "run")
    best_path, last_path = (run_path / f"checkpoints/{name}.ckpt" for name in ("best", "last"))
    assert run_cli("test", "--ckpt_path", best_path, "--data.size", 24) == 0
    assert compare_runs([run_path])["notes"] == [{"kind": "not_tested", "run": "run"}]
    assert run_cli("test", "--ckpt_path", best_path) == 0
    assert compare_runs([best_path])["notes"] == []
    assert run_cli("fit", "--ckpt_path", last_path, "--trainer.max_epochs", 3) == 0
    best_path.unlink()
    assert compare_runs([run_path])["runs"][0]["test_accuracy"] is None


def test_a_format_1_run_is_compared_without_its_data(capsys):
    run_path = shutil.copytree(ROOT / "tests/stored/format_1", Path("old"))
    assert run_cli("compare", run_path, "--output", "untested") == 0
    assert "cannot be tested" in capsys.readouterr().out
    (run_path / "test").mkdir()
    (run_path / "test/metrics.json").write_text('{"accuracy": 0.333333, "split": "test"}')
    lines = ["path,start,end,label,predicted"]
    lines += [f"{label}/v_g05_c1.mp4,0.0,1.0,{label},up" for label in ("left", "right", "up")]
    (run_path / "test/predictions.csv").write_text("\n".join(lines))
    comparison = compare_runs([run_path])
    assert comparison["runs"][0]["test_accuracy"] == 0.333333
    assert comparison["notes"] == [{"kind": "old_test", "run": "old"}]


def test_unfinished_runs_are_not_pooled_and_paths_are_redacted(trained_run):
    copy_run(trained_run, "runs/finished")
    (copy_run(trained_run, "runs/empty") / "metrics.csv").unlink()
    config_path = copy_run(trained_run, "runs/stopped") / "config.yaml"
    config = config_path.read_text().replace("max_epochs: 2", "max_epochs: 9")
    config_path.write_text(config.replace("weights: null", r"weights: C:\li\w.pth"))
    comparison = compare_runs(["runs"])
    flags = {row["run"]: row["unfinished"] for row in comparison["runs"]}
    assert flags == {"stopped": True, "finished": False}
    assert {"kind": "no_epoch", "run": "empty"} in comparison["notes"]
    assert "w.pth" in str(comparison) and "C:" not in str(comparison)


def test_invalid_input_gives_one_message_and_no_output(trained_run, clips, capsys):
    def get_error(*args):
        return run_cli_expecting_error(capsys, "compare", *args)

    assert "no such directory" in get_error(trained_run, "missing")
    assert "holds no run" in get_error(trained_run, clips)
    assert "already holds" in get_error(trained_run, "--output", trained_run)
    assert "--data.root only applies" in get_error(trained_run, "--data.root", clips)
    torch.save({"state_dict": {}}, "foreign.ckpt")
    assert "foreign.ckpt: not a Kinelens checkpoint" in get_error("foreign.ckpt")
    run_path = copy_run(trained_run, "run")
    with (run_path / "metrics.csv").open("a") as file:
        file.write("two,8\n")
    assert "metrics.csv, row 4" in get_error(run_path)
    shutil.copy(trained_run / "metrics.csv", run_path)
    (run_path / "run.json").write_text("{")
    assert "run.json: damaged" in get_error(run_path)
    assert not Path("runs").exists()
