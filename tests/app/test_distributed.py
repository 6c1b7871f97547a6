import os
import socket
import subprocess
import sys

import pytest

from kinelens import Checkpoint
from tests.support import (
    ROOT,
    TINY_FIT_ARGS,
    read_csv_rows,
    read_json,
    run_cli,
    run_cli_process,
    write_class_directories,
)

TWO_PROCESSES = ("--trainer.devices", 2, "--trainer.accelerator", "cpu")
ONE_PROCESS = ("--trainer.accelerator", "cpu")


def test_two_processes_train_into_one_run_directory(clips, tmp_path):
    run_cli_process(
        "fit",
        *TINY_FIT_ARGS,
        *TWO_PROCESSES,
        "--data.root",
        clips,
        "--data.cache_dir",
        tmp_path / "empty_cache",
    )
    (run,) = tmp_path.glob("runs/*/*")
    # 15 clips in batches of 4 are four steps for one process, and two for two.
    assert [row["step"] for row in read_csv_rows(run / "metrics.csv")] == ["2", "4"]
    assert sorted(path.name for path in tmp_path.rglob("*.ckpt")) == ["best.ckpt", "last.ckpt"]
    calibration = Checkpoint.read(run / "checkpoints/best.ckpt").calibration
    assert calibration["prototypes"].any(dim=1).tolist() == [True] * 3
    run_cli_process("fit", "--ckpt_path", run / "checkpoints/last.ckpt", "--trainer.max_epochs", 3)
    assert [row["step"] for row in read_csv_rows(run / "metrics.csv")] == ["2", "4", "6"]


def test_two_processes_and_one_process_give_equal_scores(trained_run, tmp_path):
    data_root = write_class_directories(
        tmp_path / "data", ["left", "right", "up"], 3, first_group=50
    )
    args = ("test", "--ckpt_path", trained_run / "checkpoints/best.ckpt", "--data.root", data_root)
    assert run_cli(*args, *ONE_PROCESS, "--output", "one") == 0
    run_cli_process(*args, *TWO_PROCESSES, "--output", "two")
    assert read_json("two/metrics.json") == read_json("one/metrics.json")
    assert read_json("two/metrics.json")["n"] == 9
    assert read_csv_rows("two/predictions.csv") == read_csv_rows("one/predictions.csv")


@pytest.mark.parametrize("relative_path", ["", "up/v_g01_c1.mp4"], ids=["21 clips", "one clip"])
def test_two_processes_and_one_process_give_equal_predictions(trained_run, clips, relative_path):
    args = (
        "predict",
        "--ckpt_path",
        trained_run / "checkpoints/best.ckpt",
        "--data.root",
        clips / relative_path,
    )
    assert run_cli(*args, *ONE_PROCESS, "--output", "one.csv") == 0
    run_cli_process(*args, *TWO_PROCESSES, "--output", "two.csv")
    assert read_csv_rows("two.csv") == read_csv_rows("one.csv")


def test_two_processes_train_the_detector_and_score_each_image_once():
    args = ("--config", "configs/finder.yaml", "--run_dir", "run", "--trainer.max_epochs", 3)
    run_cli_process("fit", *args, *TWO_PROCESSES)
    last_row = read_csv_rows("run/metrics.csv")[-1]
    assert last_row["step"] == "30"
    args = ("--ckpt_path", "run/checkpoints/last.ckpt", "--output", "scores")
    assert run_cli("validate", *args, *ONE_PROCESS) == 0
    metrics = read_json("scores/metrics.json")
    assert metrics["n"] == 9
    assert 0 < metrics["f1"] == pytest.approx(float(last_row["val/f1"]), abs=1e-5)


def start_torchrun_node(rank, port, *args):
    rendezvous = ("--master-addr=127.0.0.1", f"--master-port={port}", f"--node-rank={rank}")
    launcher = (sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--nproc-per-node=1")
    return subprocess.Popen(
        [*launcher, *rendezvous, "-m", "main", *map(str, args)],
        env={**os.environ, "PYTHONPATH": str(ROOT), "GLOO_SOCKET_IFNAME": "lo"},
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_nodes_on_loopback_train_one_run(clips, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server_socket:
        port = server_socket.getsockname()[1]
    args = (
        "fit",
        *TINY_FIT_ARGS,
        *ONE_PROCESS,
        "--data.root",
        clips,
        "--trainer.num_nodes",
        2,
        "--run_dir",
        "run",
    )
    nodes = [start_torchrun_node(rank, port, *args) for rank in (0, 1)]
    try:
        stdout = [process.communicate(timeout=400)[0] for process in nodes]
    finally:
        for process in nodes:
            process.terminate()
    assert [process.returncode for process in nodes] == [0, 0], stdout
    assert ["Best val/accuracy" in text for text in stdout] == [True, False]
    assert [row["step"] for row in read_csv_rows("run/metrics.csv")] == ["2", "4"]
    assert sorted(path.name for path in tmp_path.rglob("*.ckpt")) == ["best.ckpt", "last.ckpt"]
