"""The calibration that clip modules store, and its effect on analyses."""

import math
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from lightning import seed_everything
from lightning.pytorch.callbacks import ModelCheckpoint
from torch import nn

from datamodules.drill_rod import DrillRodDataModule
from kinelens import Checkpoint, DrillRodCNN, count_rods, load_predictor, make_timeline
from kinelens.formats.table import write_table
from kinelens.inference.clip_calibration import ClipCalibration
from kinelens.networks.embeddings import MAX_EMBEDDING_WIDTH, record_embeddings
from kinelens.predictions import Predictions
from kinelens.runs.checkpoint import CALIBRATION_KEY
from lightning_modules.classification import ClassificationModule
from lightning_modules.drill_rod import DrillRodModule
from tests.fakes import write_color_video
from tests.lightning_modules.test_plain_trainer import create_trainer
from tests.support import read_json, run_cli

NO_COLOR_CHANGE = {"colour": 0, "grey": 0, "dark": 0, "dust": 0, "erase": 0}


class MeanColorNetwork(nn.Sequential):
    def __init__(self, num_classes: int):
        super().__init__(
            *(nn.AdaptiveAvgPool3d(1), nn.Flatten(), nn.BatchNorm1d(3), nn.Linear(3, num_classes))
        )


def fit_module(sheet, module_class=DrillRodModule, network=MeanColorNetwork, **trainer_args):
    seed_everything(0)
    module = module_class(network, optimizer=partial(torch.optim.Adam, lr=0.1))
    options = {"frames": 4, "size": 8, "window_seconds": 1, "min_clips_per_epoch": 120}
    trainer = create_trainer(**{"enable_checkpointing": False} | trainer_args)
    trainer.fit(module, DrillRodDataModule(sheet, augmentation=NO_COLOR_CHANGE, **options))
    return module, trainer


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    """Four recordings of the steps a and b and of idle time, in segments of 2 s."""
    directory, rows, labels = tmp_path_factory.mktemp("steps"), [], ["a", "b", "idle"] * 3
    for index, split in enumerate(["train", "train", "val", "test"]):
        write_color_video(directory / f"{index}.mp4", " ".join(f"{n}:2" for n in labels), index)
        rows += [(f"{index}.mp4", name, 2 * i, 2 * i + 2, split) for i, name in enumerate(labels)]
    write_table(directory / "steps.csv", ("path", "label", "start", "end", "split"), rows)
    return directory / "steps.csv"


@pytest.fixture(scope="module")
def checkpoint_path(sheet):
    fit_module(sheet)[1].save_checkpoint(path := sheet.with_name("plain.ckpt"))
    return path


@pytest.fixture
def config_path():
    Path("trusted.yaml").write_text(f"model: {{class_path: {__name__}.MeanColorNetwork}}")
    return Path("trusted.yaml")


def test_unfamiliar_footage_is_uncertain_unless_it_is_kept(checkpoint_path, config_path):
    write_color_video(Path("v.mp4"), "a:3 c:4 b:3", seed=9)
    command = ("timeline", "v.mp4", "--ckpt_path", checkpoint_path, "--config", config_path)
    assert run_cli(*command, "--output", "default") == 0
    summary = read_json("default/summary.json")
    expected = {"a": 0.3, "b": 0.3, "idle": 0, "uncertain": 0.4}
    assert summary["shares"] == pytest.approx(expected, abs=0.05)
    assert "unfamiliar footage" in summary["limitations"]

    assert run_cli(*command, "--keep_unfamiliar", "--output", "kept") == 0
    assert read_json("kept/summary.json")["unfamiliar_seconds"] == 0


def test_a_step_far_longer_than_the_labelled_ones_confirms_no_rod(checkpoint_path, config_path):
    predictor = load_predictor(checkpoint_path, configs=[config_path])
    assert predictor.step_limits["a"][1:3] == pytest.approx((2 / 3, 6))
    video = write_color_video(Path("v.mp4"), "a:2 b:2 idle:2 a:9 b:2", seed=9)
    rods = count_rods(video, predictor, ["a", "b"]).rods
    assert [rod.status for rod in rods] == ["confirmed", "doubtful"]


def test_a_checkpoint_without_calibration_gives_the_softmax(checkpoint_path, config_path, caplog):
    content = torch.load(checkpoint_path)
    del content[CALIBRATION_KEY]
    torch.save(content, "old.ckpt")
    predictor = load_predictor("old.ckpt", configs=[config_path])
    assert "has no calibration" in caplog.text
    timeline = make_timeline(write_color_video(Path("v.mp4"), "c:3"), predictor)
    assert timeline.recording.segments[0].probabilities.sum(axis=1) == pytest.approx(1)


def test_calibrating_changes_no_weight_and_is_never_stale(sheet):
    network = partial(DrillRodCNN, frames=4, size=8)
    callback = ModelCheckpoint("saved", "{epoch}", save_top_k=-1, save_on_train_epoch_end=True)
    options = {"max_epochs": 3, "check_val_every_n_epoch": 2, "limit_train_batches": 2}
    expected, _ = fit_module(sheet, ClassificationModule, network, **options)
    module, _ = fit_module(
        sheet, network=network, callbacks=[callback], enable_checkpointing=True, **options
    )
    torch.testing.assert_close(module.state_dict(), expected.state_dict(), rtol=0, atol=0)
    paths = sorted(Path("saved").iterdir())
    assert [bool(Checkpoint.read(path).calibration) for path in paths] == [False, True, False]
    assert DrillRodModule.load_from_checkpoint(paths[1]).calibration_state


def test_whole_files_set_no_maximum_duration(trained_run):
    limits = load_predictor(trained_run / "checkpoints/best.ckpt").step_limits
    assert {limit.max_seconds for limit in limits.values()} == {math.inf}


@pytest.mark.parametrize(
    ("layers", "expected_width"),
    [
        ([nn.Flatten(), nn.Linear(3 * 4 * 16**2, 2)], MAX_EMBEDDING_WIDTH),
        ([nn.Conv3d(3, 7, 1), nn.Conv3d(7, 2, 1), nn.AdaptiveAvgPool3d(1), nn.Flatten()], 7),
        ([nn.AdaptiveAvgPool3d(1), nn.Flatten(), nn.AdaptiveAvgPool1d(2)], 2),
    ],
)
def test_any_network_has_a_bounded_embedding(layers, expected_width):
    network = nn.Sequential(*layers)
    with record_embeddings(network, 2) as get_embeddings:
        logits = network(torch.rand(5, 3, 4, 16, 16))
    assert get_embeddings(logits).shape == (5, expected_width)


def test_the_temperature_matches_confidence_to_held_out_accuracy():
    labels = torch.arange(200) % 2
    predicted = torch.where(torch.arange(200) < 150, labels, 1 - labels)
    logits, embeddings = torch.eye(2)[predicted] * 6, torch.eye(2)[predicted]
    held_out = Predictions(torch.arange(200), logits, torch.eye(2)[labels], ["a", "b"])
    calibration = ClipCalibration.fit(embeddings, predicted, held_out, embeddings, {})
    confidences = calibration.compute_probabilities(logits, embeddings).amax(dim=1)
    np.testing.assert_allclose(confidences, 0.75, atol=0.02)
