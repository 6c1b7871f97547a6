"""The temporal model from `fit` to `count`, on one generated recording."""

import random
from functools import partial

import numpy as np
import pytest
import torch
from lightning import Trainer

from datamodules.segmentation import SegmentationDataModule
from kinelens.analysis.rods.count import count_rods
from kinelens.data.synthetic.drill_rod import DEMO_MOTIONS
from kinelens.data.synthetic.footage import RATE, write_footage, write_labels
from kinelens.inference.predictor import load_predictor
from kinelens.media.video import Video
from kinelens.media.writing import write_video
from kinelens.networks.segmentation import TemporalSegmenter
from lightning_modules.segmentation import SegmentationModule
from tests.support import (
    read_csv_rows,
    read_json,
    run_cli,
    run_cli_expecting_error,
    run_cli_process,
)

FIT_ARGS = ("fit", "--config", "configs/demo/segmentation.yaml", "--data.size", 32)


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    directory, rng = tmp_path_factory.mktemp("shift"), random.Random(0)
    script = [(name, rng.uniform(1.5, 2)) for name in [*DEMO_MOTIONS, "idle"] * 5]
    write_footage(directory / "shift.mp4", script, DEMO_MOTIONS, 0)
    write_labels(directory / "steps.csv", {"shift.mp4": script}, DEMO_MOTIONS)
    return directory / "steps.csv"


@pytest.fixture(scope="module")
def checkpoint(sheet):
    run_directory = sheet.with_name("run")
    assert run_cli(*FIT_ARGS, "--data.root", sheet, "--run_dir", run_directory) == 0
    return run_directory / "checkpoints/best.ckpt"


def test_one_recording_is_split_by_time_and_scored(checkpoint, capsys):
    assert run_cli("test", "--ckpt_path", checkpoint) == 0
    run_directory = checkpoint.parents[1]
    metrics = read_json(run_directory / "test/metrics.json")
    assert metrics["clip_level_split"]
    assert metrics["as_trained"]
    assert min(metrics[name] for name in ("accuracy", "edit_score", "f1_10", "f1_50")) > 0.7
    assert metrics["accuracy_ci95"][0] < 0.6  # Of four segments, not of their frames.
    assert run_cli("validate", "--ckpt_path", checkpoint, "--output", "val") == 0
    logged_accuracy = float(read_csv_rows(run_directory / "metrics.csv")[-1]["val/accuracy"])
    assert read_json("val/metrics.json")["accuracy"] == pytest.approx(logged_accuracy, abs=1e-4)
    assert run_cli("compare", run_directory, "--output", "comparison") == 0
    assert f"{metrics['accuracy']:.3f}"[2:4] in capsys.readouterr().out


def test_commands_take_the_checkpoint(checkpoint, sheet, capsys):
    video, model = sheet.with_name("shift.mp4"), ("--ckpt_path", checkpoint)
    assert run_cli("count", video, *model, "--truth", sheet, "--output", "count") == 0
    scores = read_json("count/summary.json")["truth"]
    assert (scores["confirmed"], scores["false"]) == (5, 0)
    assert run_cli("timeline", video, *model, "--truth", sheet, "--output", "timeline") == 0
    summary = read_json("timeline/summary.json")
    assert summary["truth"]["frame_accuracy"] > 0.85
    assert run_cli("predict", *model, "--data.root", video, "--output", "frames.csv") == 0
    assert len(read_csv_rows("frames.csv")) == pytest.approx(5 * summary["seconds"], abs=1)
    assert run_cli("check", *FIT_ARGS[1:], "--data.root", sheet) == 0
    args = ("count", video, *model, "--stride", 1, "--output", "strided")
    assert "--stride is for clip models" in run_cli_expecting_error(capsys, *args)


def test_unrelated_footage_is_rejected_and_needs_review(checkpoint, tmp_path):
    rng = np.random.default_rng(0)
    stripes = np.tile(np.uint8([[0, 0, 255], [255, 255, 0]]).repeat(4, 0), (48, 8, 1))
    images = (np.roll(stripes, rng.integers(8), axis=1) for _ in range(10 * RATE))
    write_video(tmp_path / "stripes.mp4", images, RATE)
    summary = count_rods("stripes.mp4", load_predictor(checkpoint)).summary(1, 5)
    assert summary["unfamiliar_seconds"] > 9
    assert (summary["confirmed"], summary["verdict"]) == (0, "needs review")


def test_reversed_footage_confirms_nothing(checkpoint, sheet, tmp_path):
    with Video(sheet.with_name("shift.mp4")) as video:
        images = [frame.to_rgb(*frame.display_size) for frame in video.read_frames()]
    write_video(tmp_path / "reversed.mp4", images[::-1], RATE)
    assert count_rods("reversed.mp4", load_predictor(checkpoint)).summary()["confirmed"] == 0


def test_export_takes_any_number_of_frames(checkpoint, capsys):
    pytest.importorskip("onnxruntime")
    assert run_cli("export", "--ckpt_path", checkpoint, "--output", "model.onnx") == 0
    assert "frames" in capsys.readouterr().out


def test_two_processes_tune_train_and_cross_validate(sheet, tmp_path):
    args = ("--data.root", sheet, "--data.cache_dir", "cache", "--data.sequences_per_epoch", 16)
    tuning = ("--model.tuning_steps", 2)
    devices = ("--trainer.devices", 2, "--trainer.accelerator", "cpu")
    run_cli_process(*FIT_ARGS, *args, *devices, "--data.views", 2, *tuning, "--run_dir", "run")
    last_row = read_csv_rows("run/metrics.csv")[-1]
    assert last_row["step"] == "6"
    assert run_cli("validate", "--ckpt_path", "run/checkpoints/last.ckpt", "--output", "val") == 0
    accuracy = read_json("val/metrics.json")["accuracy"]
    assert accuracy == pytest.approx(float(last_row["val/accuracy"]), abs=1e-4)


def test_plain_trainer_ignores_unlabelled_time_and_calibrates(sheet):
    network = partial(TemporalSegmenter, backbone="test_resnet", grid=1, motion_grid=1, layers=2)
    module = SegmentationModule(network, selection_metric="f1_50")
    datamodule = SegmentationDataModule(sheet, size=32, sequences_per_epoch=4)
    trainer = Trainer(max_epochs=1, logger=False, enable_checkpointing=False, accelerator="cpu")
    trainer.fit(module, datamodule)
    trainer.save_checkpoint("plain.ckpt")
    loaded = SegmentationModule.load_from_checkpoint("plain.ckpt")
    assert loaded.class_names == sorted(DEMO_MOTIONS)
    assert loaded.selection.name == "f1_50"
    torch.testing.assert_close(loaded.state_dict(), module.state_dict())
    limits = load_predictor("plain.ckpt").step_limits["pull_rod"]
    assert 0.4 < limits.min_seconds < 0.7
    assert 4.5 < limits.max_seconds < 6.1
    (metrics,) = trainer.test(loaded, SegmentationDataModule(sheet, size=32), verbose=False)
    assert {"test/edit_score", "test/f1_25"} <= metrics.keys()


def test_tuned_encoder_is_validated_only_on_frames_that_it_has_not_seen(sheet):
    network = partial(TemporalSegmenter, backbone="test_resnet", grid=1, motion_grid=1, layers=2)
    datamodule = SegmentationDataModule(sheet, size=32, sequences_per_epoch=4)
    module = SegmentationModule(network, sorted(DEMO_MOTIONS), tuning_steps=3)
    initial_weight = next(module.network.encoder.parameters()).clone()
    trainer = Trainer(max_epochs=1, logger=False, enable_checkpointing=False, accelerator="cpu")
    trainer.fit(module, datamodule)
    assert not torch.equal(next(module.network.encoder.parameters()), initial_weight)
    _, labels = datamodule.read_tuning_images()
    assert 0 < len(module.predictions.ids) == len(datamodule.items("train")) - len(labels)
