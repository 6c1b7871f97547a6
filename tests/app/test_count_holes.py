"""`count --holes` on the command line."""

from pathlib import Path

import pytest
import torch

from kinelens.inference import hardware, predictor
from kinelens_app.cli import count_holes
from tests.fakes import create_color_predictor, write_color_video
from tests.support import read_csv_rows, read_json, run_cli, run_cli_expecting_error

ARGS = ("count", "--ckpt_path", "best.ckpt", "--cycle", "a,b,c,d", "--holes", "sheet.csv")


@pytest.fixture
def loaded_devices(monkeypatch):
    """The device of each call of `load_predictor`, for a sheet of two holes."""
    devices = []

    def load_predictor(ckpt_path, region, configs, device, keep_unfamiliar):
        devices.append(device)
        return create_color_predictor()

    monkeypatch.setattr(count_holes, "load_predictor", load_predictor)
    Path("sheet.csv").write_text("hole,path\nA,a.mp4\nB,b.mp4\n")
    write_color_video(Path("a.mp4"), "a:2 b:2 c:2 d:2")
    return devices


def test_failed_hole_sets_the_exit_status_and_is_retried(loaded_devices, capsys):
    Path("b.mp4").write_text("not a video")
    error = run_cli_expecting_error(capsys, *ARGS, "--rod_length", 2, "--reviewer", "Li")
    assert "1 of 2 hole(s) could not be counted:\n  B: " in error
    assert len(loaded_devices) == 1
    write_color_video(Path("b.mp4"), "idle:3", seed=1)
    assert run_cli(*ARGS, "--rod_length", 2, "--reviewer", "Li") == 0
    (register,) = Path("runs/count").glob("*/holes.csv")
    rows = read_csv_rows(register)
    assert [(row["depth_low"], row["reviewer"]) for row in rows] == [("2.0", "Li"), ("0.0", "Li")]


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({"RANK": "7", "WORLD_SIZE": "8", "LOCAL_RANK": "3", "SLURM_LOCALID": "0"}, "cuda:3"),
        ({"SLURM_PROCID": "5", "SLURM_NTASKS": "8", "SLURM_LOCALID": "1"}, "cuda:1"),
    ],
)
def test_rank_uses_its_local_gpu(loaded_devices, monkeypatch, environment, expected):
    monkeypatch.setattr(hardware, "detect_accelerator", lambda: "cuda")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert run_cli(*ARGS, "--output", "out") == 2
    assert loaded_devices == [expected]
    assert [row["confirmed"] for row in read_csv_rows("out/holes.csv")] == ["1", ""]


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        (ARGS[:-2], "Give either the videos"),
        ((*ARGS, "a.mp4"), "Give either the videos"),
        ((*ARGS, "--reviewed", "rods.csv"), "edit a hole's rods.csv"),
        ((*ARGS, "--rod_length", "0"), "must be a positive number"),
    ],
)
def test_invalid_flags_are_refused(loaded_devices, capsys, args, expected):
    assert expected in run_cli_expecting_error(capsys, *args)


def test_one_recording_records_its_reviewer(monkeypatch):
    monkeypatch.setattr(predictor, "load_predictor", lambda *_: create_color_predictor())
    write_color_video(Path("a.mp4"), "a:2 b:2 c:2 d:2")
    assert run_cli(*ARGS[:-2], "a.mp4", "--reviewer", "Li", "--output", "out") == 0
    assert read_json("out/summary.json")["inputs"]["reviewer"] == "Li"
    assert "Reviewer: Li" in Path("out/report.html").read_text("utf-8")
