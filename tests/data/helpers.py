"""Small DataModules, and the source runs that their checkpoints would give."""

from datamodules.teacher_action import TeacherActionDataModule
from kinelens.runs.metadata import CheckpointMetadata
from kinelens.runs.source_run import SourceRun


def create_clip_data(root, **options):
    return TeacherActionDataModule(root, **{"frames": 4, "size": 16, **options})


def set_up_clips(root, stage="fit", source_run=None, **options):
    data = create_clip_data(root, **options)
    data.source_run = source_run
    data.setup(stage)
    return data


def create_source_run(data, is_parent=False):
    """Return the source run of a plain Trainer's checkpoint, which has no run directory."""
    config = {"data": {"init_args": dict(data.hparams)}}
    metadata = CheckpointMetadata("classification", data.classes, config, data.get_metadata())
    return SourceRun(metadata, is_parent=is_parent)
