"""The README's demos, start to finish."""

import os
import subprocess
import sys

from tests.support import read_csv_rows, read_json, run_cli, run_cli_expecting_error


def test_the_teacher_demo_learns_motion_from_a_wheel_and_makes_a_timeline(wheel_directory):
    def run_installed_cli(command_line):
        environment = {**os.environ, "PYTHONPATH": str(wheel_directory)}
        command = [sys.executable, "-m", "kinelens_app", *command_line.split()]
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    stdout = run_installed_cli("fit --config configs/tsdcfn.yaml --run_dir run")
    assert "DEMO" in stdout
    assert "--data.root" in stdout
    assert max(float(row["val/accuracy"]) for row in read_csv_rows("run/metrics.csv")) >= 0.9

    model_flag = "--ckpt_path run/checkpoints/best.ckpt"
    assert run_cli(*f"test {model_flag} --output scores".split()) == 0
    assert read_json("scores/metrics.json")["demo"] is True
    assert run_cli("generate", "lesson", "--output", ".") == 0
    run_installed_cli(f"timeline lesson.mp4 {model_flag} --truth truth.csv --output timeline")
    summary = read_json("timeline/summary.json")
    assert summary["truth"]["frame_accuracy"] > 0.9
    assert summary["demo"] is True

    # Resuming also works with the original --config.
    resume_command = "fit --config configs/tsdcfn.yaml --ckpt_path run/checkpoints/last.ckpt"
    assert (
        run_cli(
            *resume_command.split(),
            "--trainer.max_epochs",
            len(read_csv_rows("run/metrics.csv")) + 1,
        )
        == 0
    )


def test_the_drill_demo_counts_rods_and_applies_a_review(tmp_path, capsys):
    assert run_cli("fit", "--config", "configs/drill_rod_count.yaml", "--run_dir", "run") == 0
    assert "idle" in read_json("run/run.json")["class_names"]
    assert run_cli("generate", "shift", "--output", ".") == 0
    count_args = "count shift.mp4 --ckpt_path run/checkpoints/best.ckpt --rod_length 1.5"
    count_args = [*count_args.split(), "--claimed_depth", 10, "--truth", "truth.csv"]

    assert run_cli(*count_args, "--output", "first") == 0
    first_summary = read_json("first/summary.json")
    assert (first_summary["confirmed"], first_summary["doubtful"], first_summary["verdict"]) == (
        6,
        1,
        "needs review",
    )
    assert (
        first_summary["gaps"],
        first_summary["truth"]["false"],
        first_summary["truth"]["missed"],
    ) == ([], 0, 0)

    sheet = tmp_path / "first/rods.csv"
    lines = sheet.read_text().splitlines()
    sheet.write_text(
        "\n".join(command_line + "reject" * ("doubtful" in command_line) for command_line in lines)
    )
    assert "already holds" in run_cli_expecting_error(
        capsys, *count_args, "--reviewed", sheet, "--output", "first"
    )
    assert run_cli(*count_args, "--reviewed", sheet, "--output", "final") == 0
    final_summary = read_json("final/summary.json")
    assert (final_summary["confirmed"], final_summary["doubtful"], final_summary["verdict"]) == (
        6,
        0,
        "short",
    )
