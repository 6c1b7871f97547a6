"""The DataModules in a plain Trainer, and with checkpoints that have no run directory."""

import io
import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from lightning import LightningModule, Trainer, seed_everything
from lightning.pytorch.tuner import Tuner
from PIL import Image
from torch import nn
from torch.nn import functional as F

from datamodules.classroom import ClassroomDataModule
from datamodules.drill_rod import DrillRodDataModule
from datamodules.expression import ExpressionDataModule
from datamodules.teacher_action import TeacherActionDataModule
from kinelens.data.splits.leaks import WHOLE_FILE
from kinelens.data.transforms.clips import Augmentation
from kinelens.errors import InputError
from kinelens.inference.finders import StarterFinder
from kinelens.media.files import compute_fingerprint
from kinelens.media.writing import write_video
from tests.data.helpers import create_clip_data, create_source_run, set_up_clips
from tests.support import remux_video, write_class_directories


class RecordingModule(LightningModule):
    """A linear classifier of mean colours that records its batches."""

    def __init__(self, source_run=None):
        super().__init__()
        self.linear, self.lr, self.source_run = nn.Linear(3, 3), 0.1, source_run
        self.training_batches, self.evaluated_ids = [], []

    def training_step(self, batch):
        self.training_batches.append(batch)
        return F.cross_entropy(self.linear(batch.inputs.mean(dim=(2, 3, 4))), batch.targets)

    def validation_step(self, batch):
        self.evaluated_ids += batch.ids.tolist()

    test_step = validation_step

    def predict_step(self, batch):
        return batch.ids

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), self.lr)


def create_trainer(**options):
    defaults = dict.fromkeys(
        ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False
    )
    return Trainer(**defaults | {"accelerator": "cpu", "max_epochs": 1} | options)


def list_trainer_items(data, stage, source_run=None):
    getattr(create_trainer(), stage)(RecordingModule(source_run), datamodule=data, verbose=False)
    return data.items({"validate": "val"}.get(stage, stage))


def test_hparams_are_plain_data_that_rebuild_the_data_module(tmp_path):
    for data in (
        create_clip_data(tmp_path, augmentation=Augmentation(flip=0.5), video_dir=tmp_path),
        ExpressionDataModule(str(tmp_path), label_map={1: "surprise"}),
        ClassroomDataModule(tmp_path, finder=StarterFinder(threshold=0.25)),
    ):
        torch.save(dict(data.hparams), buffer := io.BytesIO())
        hparams = torch.load(io.BytesIO(buffer.getvalue()), weights_only=True)
        assert hparams["root"] == str(tmp_path)
        assert type(data)(**hparams).hparams == data.hparams == data.hparams_initial
    assert type(data)(**hparams).finder.threshold == 0.25
    with pytest.raises(InputError, match="not part of Kinelens"):
        ClassroomDataModule(tmp_path, finder={"class_path": "collections.Counter"})


def test_hparams_omit_arguments_that_a_subclass_fixes(tmp_path):
    class FixedSizeData(TeacherActionDataModule):
        def __init__(self, room: str, **kwargs):
            super().__init__(size=8, **kwargs)

    hparams = FixedSizeData("a", root=tmp_path, frames=2).hparams
    assert (hparams.room, hparams.frames, "size" in hparams) == ("a", 2, False)


def test_the_constructor_writes_nothing(tmp_path):
    DrillRodDataModule(generated=True, cache_dir=tmp_path / "cache")
    assert not list(tmp_path.iterdir())


def test_overfit_batches_repeats_the_same_batches(clips):
    module = RecordingModule()
    data = create_clip_data(str(clips), batch_size=4, augmentation={"min_area": 0.5})
    create_trainer(overfit_batches=2, max_epochs=2).fit(module, data)
    first, second, third, fourth = (batch.inputs for batch in module.training_batches)
    assert torch.equal(first, third)
    assert torch.equal(second, fourth)
    assert not torch.equal(first, second)


def test_the_tuner_scales_the_batch_size_and_finds_a_learning_rate(clips):
    module, data = RecordingModule(), create_clip_data(clips)
    trainer = create_trainer(max_epochs=5)
    tuner = Tuner(trainer)
    batch_size = tuner.scale_batch_size(module, datamodule=data, init_val=3, steps_per_trial=1)
    assert batch_size == data.batch_size == data.hparams.batch_size == 24
    assert {len(batch.ids) for batch in module.training_batches} >= {6, 12, 24}
    assert len(tuner.lr_find(module, datamodule=data, num_training=5).results["lr"]) == 5
    trainer.fit(module, data)
    assert len(module.training_batches[-1].ids) == 24


def test_the_seed_determines_the_batches_with_or_without_a_trainer(clips, monkeypatch):
    monkeypatch.setenv("PL_GLOBAL_SEED", "0")  # Restored after the test.
    options = {"batch_size": 4, "augmentation": {"min_area": 0.5}}
    other_seed_batch = next(iter(set_up_clips(clips, **options).train_dataloader()))
    seed_everything(3)
    module = RecordingModule()
    create_trainer(limit_train_batches=2).fit(module, create_clip_data(clips, **options))
    expected = list(set_up_clips(clips, **options).train_dataloader())[:2]
    for actual_batch, expected_batch in zip(module.training_batches, expected, strict=True):
        assert torch.equal(actual_batch.inputs, expected_batch.inputs)
    assert not torch.equal(expected[0].inputs, other_seed_batch.inputs)


def test_a_data_module_can_be_pickled_after_setup(clips):
    data = set_up_clips(clips)
    assert len(next(iter(pickle.loads(pickle.dumps(data)).val_dataloader())).ids) == 3


def test_predict_takes_the_classes_of_the_module(clips):
    module = RecordingModule()
    module.class_names = ["a", "b", "c"]
    data = create_clip_data(clips / "up")
    assert torch.cat(create_trainer().predict(module, data)).tolist() == list(range(7))
    assert data.classes == module.class_names


def test_the_training_root_gives_the_same_split_again(clips, clips_copy):
    class_names = ["up", "left", "right"]
    training_data = set_up_clips(clips, split_seed=1, class_names=class_names)
    source_run, test_items = create_source_run(training_data), training_data.items("test")
    assert list_trainer_items(create_clip_data(clips, split_seed=1), "test") == test_items
    data = create_clip_data(clips_copy)
    assert list_trainer_items(data, "test") != test_items
    assert list_trainer_items(data, "test", source_run) == test_items
    assert list_trainer_items(data, "validate", source_run) == training_data.items("val")
    assert (data.classes, data.is_source_split) == (class_names, True)
    resumed_data = set_up_clips(clips, source_run=source_run)
    assert resumed_data.get_metadata() == training_data.get_metadata()


def test_fit_on_other_data_fine_tunes_and_its_split_can_be_drawn_again(clips, clips_copy):
    parent_data = set_up_clips(clips, split_seed=1)
    source_run = create_source_run(parent_data)
    write_class_directories(clips_copy, ["left", "right", "up"], 3, first_group=7)
    with pytest.raises(InputError, match="not the data that this run was trained on"):
        set_up_clips(clips_copy, source_run=source_run)
    data = create_clip_data(clips_copy)
    create_trainer().fit(RecordingModule(source_run), data)
    assert set(parent_data.items("train")) < set(data.items("train"))
    test_items = list_trainer_items(create_clip_data(clips_copy), "test", create_source_run(data))
    assert test_items == data.items("test")


def test_remuxed_training_clips_are_refused_as_test_data(clips, tmp_path):
    data = set_up_clips(clips)
    item = data.items("train")[0]
    remux_video(clips / item.path, tmp_path / "other" / item.label / "renamed.mkv")
    with pytest.raises(InputError, match=r"(?s)trained on these clips.*renamed\.mkv"):
        set_up_clips(tmp_path / "other", "test", create_source_run(data))


def test_file_fingerprints_of_format_version_1_are_recognised(clips, tmp_path):
    source_run = create_source_run(set_up_clips(clips))
    trained_on = {compute_fingerprint(clips / "up/v_g00_c1.mp4"): WHOLE_FILE}
    data_metadata = replace(source_run.metadata.data, trained_on=trained_on, dataset_digest=None)
    source_run = replace(source_run, metadata=replace(source_run.metadata, data=data_metadata))
    shutil.copytree(clips / "up", tmp_path / "other/up")
    with pytest.raises(InputError, match=r"score it:\n.*v_g00_c1\.mp4\nRemove"):
        set_up_clips(tmp_path / "other", "test", source_run)


def test_a_pixel_region_scales_to_another_resolution(clips, clips_copy, tmp_path):
    source_run = create_source_run(set_up_clips(clips, region="80,0,80,60"))
    assert source_run.metadata.data.preprocessing.region_frame_size == (160, 120)
    image = Image.new("RGB", (320, 240))
    image.paste("white", (160, 0, 320, 120))
    write_video(tmp_path / "large.mp4", iter([np.asarray(image)] * 12), 12)
    data = set_up_clips(tmp_path / "large.mp4", "predict", source_run, region="80,0,80,60")
    assert next(iter(data.predict_dataloader())).inputs.mean() > 0.9
    shutil.copy(tmp_path / "large.mp4", clips_copy / "up")
    with pytest.raises(InputError, match=r"different frame sizes: .*320×240 \(large\.mp4\)"):
        set_up_clips(clips_copy, region="80,0,80,60")
