"""Configured optimizers, losses, metrics and Trainer settings take effect."""

import os
import signal
from pathlib import Path

import pytest
import timm
import torch
import yaml
from timm.layers import SyncBatchNormAct

from kinelens.inference import hardware
from kinelens.runs.checkpoint import Checkpoint
from kinelens_app.training.invocation import Invocation
from kinelens_app.training.lightning_cli import KinelensCLI
from lightning_modules.teacher_action import TeacherActionModule
from tests.support import TINY_FIT_ARGS, read_csv_rows, read_json, run_cli, run_cli_expecting_error

METRICS_OVERLAY = """
model:
  init_args:
    loss: {class_path: torch.nn.MultiMarginLoss, init_args: {margin: 2.0}}
    loss_targets: indices
    label_smoothing: 0
    metrics:
      top2:
        class_path: torchmetrics.classification.MulticlassAccuracy
        init_args: {top_k: 2, average: micro}
      error:
        class_path: torchmetrics.classification.MulticlassHammingDistance
        init_args: {num_classes: 3, average: micro}
    selection_metric: error
trainer:
  callbacks:
    - class_path: lightning.pytorch.callbacks.ModelCheckpoint
      init_args: {monitor: val/top2, mode: max, filename: mine}
"""


def get_optimizer_args(*args):
    config = KinelensCLI(Invocation.read("fit", [*args, "--data.root", "."])).get_resolved_config()
    return config["model"]["init_args"]["optimizer"]["init_args"]


def test_an_optimizer_inherits_nothing_from_another_class():
    recipe = ("--config", "configs/drill_rod.yaml")
    assert get_optimizer_args(*recipe)["weight_decay"] == 0
    assert get_optimizer_args(*recipe, "--model.optimizer=torch.optim.Adam")["lr"] == 1e-4
    args = get_optimizer_args(*recipe, "--model.optimizer.momentum=0.5", "--model.optimizer", "SGD")
    assert (args["lr"], args["momentum"], args["weight_decay"]) == (1e-3, 0.5, 0)
    Path("adam.yaml").write_text("model: {init_args: {optimizer: {class_path: torch.optim.Adam}}}")
    args = get_optimizer_args("-c", "configs/tsdcfn.yaml", "-c", "adam.yaml")
    assert (args["lr"], args["weight_decay"]) == (1e-3, 0)


def test_the_loss_and_metrics_come_from_yaml(clips):
    Path("mine.yaml").write_text(METRICS_OVERLAY)
    args = (*TINY_FIT_ARGS, "-c", "mine.yaml", "--data.root", clips, "--trainer.max_epochs", 3)
    assert run_cli("fit", *args, "--run_dir", "run") == 0
    history = read_csv_rows("run/metrics.csv")
    best_row = min(history, key=lambda row: (float(row["val/error"]), float(row["val/loss"])))
    assert Checkpoint.read("run/checkpoints/best.ckpt").epoch == int(best_row["epoch"])
    assert run_cli("test", "--ckpt_path", "run/checkpoints/mine.ckpt", "--output", "a") == 0
    metrics = read_json("a/metrics.json")
    assert (metrics["extra_metrics"], metrics["selection_metric"]) == (["top2", "error"], "error")
    assert metrics["error"] == pytest.approx(1 - metrics["accuracy"], abs=1e-5)
    assert metrics["top2"] >= metrics["accuracy"]
    assert metrics["loss"] != pytest.approx(metrics["calibration"]["log_loss"])
    assert run_cli("validate", "-c", "mine.yaml", "--ckpt_path", "run/checkpoints/best.ckpt") == 0


def test_an_unknown_selection_metric_is_refused(clips, capsys):
    args = (*TINY_FIT_ARGS, "--data.root", clips, "--model.selection_metric", "f1")
    assert "expected accuracy, macro_f1, loss" in run_cli_expecting_error(capsys, "fit", *args)


def test_sigterm_exits_with_143_and_the_resumed_run_equals_an_uninterrupted_one(clips, monkeypatch):
    args = ("fit", *TINY_FIT_ARGS, "--data.root", clips, "--model.network.dropout", 0.3)
    assert run_cli(*args, "--run_dir", "whole") == 0

    def terminate_in_second_epoch(module, *_):
        if module.current_epoch == 1:
            signal.raise_signal(signal.SIGTERM)

    with monkeypatch.context() as patch, pytest.raises(SystemExit) as exit_info:
        patch.setattr(TeacherActionModule, "on_before_backward", terminate_in_second_epoch)
        run_cli(*args, "--run_dir", "resumed")
    assert exit_info.value.code == 143
    assert run_cli("fit", "--ckpt_path", "resumed/checkpoints/last.ckpt") == 0
    weights = [
        Checkpoint.read(f"{run}/checkpoints/last.ckpt").weights for run in ("whole", "resumed")
    ]
    torch.testing.assert_close(*weights, rtol=0, atol=0)
    assert read_csv_rows("resumed/metrics.csv") == read_csv_rows("whole/metrics.csv")


def create_trainer(clips, *flags):
    args = [str(arg) for arg in (*TINY_FIT_ARGS, "--data.root", clips, *flags)]
    cli = KinelensCLI(Invocation.read("fit", args))
    cli.build()
    return cli.create_trainer(Path(), [], None)


def test_two_devices_in_one_slurm_task_are_two_processes(clips, monkeypatch):
    slurm_variables = {
        "NTASKS": "1",
        "JOB_NAME": "job",
        "PROCID": "0",
        "LOCALID": "0",
        "NODEID": "0",
    }
    monkeypatch.setattr(
        os, "environ", os.environ | {f"SLURM_{k}": v for k, v in slurm_variables.items()}
    )
    trainer = create_trainer(clips, "--trainer.devices=2", "--trainer.accelerator=cpu")
    assert not trainer.strategy.cluster_environment.creates_processes_externally
    assert trainer.world_size == 2


def test_sync_batchnorm_keeps_timms_activations(clips):
    trainer = create_trainer(clips, "--trainer.sync_batchnorm=true")
    network = timm.create_model("test_efficientnet").eval()
    inputs = torch.rand(1, 3, 32, 32)
    expected = network(inputs)
    converted_network = trainer._accelerator_connector._layer_sync.apply(network).eval()
    assert any(isinstance(layer, SyncBatchNormAct) for layer in converted_network.modules())
    torch.testing.assert_close(converted_network(inputs), expected)


@pytest.mark.parametrize(("capability", "expected"), [((6, 1), "cpu"), ((8, 9), "cuda")])
def test_a_gpu_without_kernels_falls_back_to_the_cpu(capability, expected, monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "GTX 1080")
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_86", "compute_120"])
    assert hardware.detect_accelerator.__wrapped__() == expected
    assert ("no kernels for GTX 1080" in capsys.readouterr().out) == (expected == "cpu")


def test_a_cpu_build_beside_an_nvidia_driver_logs_the_install_command(monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setattr("shutil.which", lambda name: name)
    assert hardware.detect_accelerator.__wrapped__() == "cpu"
    assert "pip install" in capsys.readouterr().out


def test_a_checkpoint_with_zeroed_bytes_is_refused(trained_run, capsys):
    content = bytearray((trained_run / "checkpoints/best.ckpt").read_bytes())
    byte_offset = len(content) // 2
    content[byte_offset : byte_offset + 96_000] = bytes(96_000)
    Path("damaged.ckpt").write_bytes(content)
    assert "damaged" in run_cli_expecting_error(capsys, "test", "--ckpt_path", "damaged.ckpt")


def test_class_help_takes_a_bare_class_name(capsys):
    with pytest.raises(SystemExit) as exit_info:
        run_cli("fit", "--data.help", "TeacherActionDataModule")
    assert not exit_info.value.code
    assert "--data.frames" in capsys.readouterr().out


def test_an_import_of_release_0_2_names_its_replacement(clips, capsys, monkeypatch, tmp_path):
    Path("old_data.py").write_text("from sheets.clips import Clip")
    Path("old.yaml").write_text(yaml.dump({"data": {"class_path": "old_data.Clips"}}))
    monkeypatch.syspath_prepend(tmp_path)
    message = run_cli_expecting_error(capsys, "fit", *TINY_FIT_ARGS, "-c", "old.yaml")
    assert "from kinelens import Clip" in message
