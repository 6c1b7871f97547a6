"""What a resumed run may change, and what it must preserve."""

import logging
import shutil
from typing import Any

from lightning import Callback, LightningModule, Trainer

from kinelens.errors import InputError, raise_problems
from kinelens.runs import outputs
from kinelens.runs.checkpoint import Checkpoint
from kinelens.runs.metadata import CheckpointMetadata
from kinelens.runs.run_directory import RunDirectory
from kinelens.runs.settings import find_changed_settings, flatten_settings

logger = logging.getLogger(__name__)

_LEARNING_RATE = "model.optimizer.lr"


def require_resumable(checkpoint: Checkpoint, metadata: CheckpointMetadata) -> None:
    """Refuse settings that the restored state would silently override, or would not match."""
    raise_problems(
        "A resumed run cannot change these settings:",
        find_changed_settings(*map(_get_fixed_settings, (checkpoint.metadata, metadata))),
        "To continue with other settings, pass the checkpoint as --init_from.",
    )
    max_epochs = metadata.config["trainer"]["max_epochs"]
    if max_epochs is not None and 0 <= max_epochs <= checkpoint.epoch:
        raise InputError(
            f"{checkpoint.path} has finished {checkpoint.epoch + 1} epochs. "
            "To continue training, pass a higher --trainer.max_epochs."
        )


def back_up_later_epochs(run: RunDirectory, checkpoint: Checkpoint) -> None:
    """Resuming an earlier checkpoint replaces last.ckpt and the later rows of metrics.csv."""
    last_path = run.checkpoints / "last.ckpt"
    if not last_path.is_file() or last_path.samefile(checkpoint.path):
        return
    if Checkpoint.read(last_path).epoch > checkpoint.epoch:
        backup_directory = outputs.create_unique_directory(run.path, "before-resume")
        for path in (last_path, run.metrics_file):
            if path.is_file():
                shutil.copy2(path, backup_directory)
        logger.info(f"Resuming epoch {checkpoint.epoch}. Later results are in {backup_directory}")


class LearningRateOverride(Callback):
    """Scales the restored learning rates, so that a new --model.optimizer.lr takes effect."""

    def __init__(self, checkpoint: Checkpoint, metadata: CheckpointMetadata) -> None:
        old_rate = flatten_settings(checkpoint.config).get(_LEARNING_RATE)
        new_rate = flatten_settings(metadata.config).get(_LEARNING_RATE)
        self._factor = new_rate / old_rate if old_rate and new_rate is not None else 1.0

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        for group in trainer.optimizers[0].param_groups:
            for key in group.keys() & {"lr", "initial_lr"}:
                group[key] *= self._factor
        for config in trainer.lr_scheduler_configs:
            if base_rates := getattr(config.scheduler, "base_lrs", None):
                config.scheduler.base_lrs = [rate * self._factor for rate in base_rates]


class EpochBoundaryResume(Callback):
    """Hides `max_steps` while the loops are restored.

    With it set, Lightning resumes inside the finished epoch, and stops after one batch.
    """

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._max_steps, trainer.fit_loop.epoch_loop.max_steps = trainer.max_steps, -1

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        trainer.fit_loop.epoch_loop.max_steps = self._max_steps


def _get_fixed_settings(metadata: CheckpointMetadata) -> dict[str, Any]:
    preprocessing = metadata.data.preprocessing
    settings = {
        # A class has several valid paths, such as torch.optim.SGD and torch.optim.sgd.SGD.
        key: value.rpartition(".")[2] if isinstance(value, str) else value
        for key, value in flatten_settings(metadata.config).items()
        if key.startswith(("model.optimizer", "model.scheduler", "model.loss"))
        and key != _LEARNING_RATE
    }
    return settings | {
        "model.selection_metric": metadata.selection,
        "data.frames": preprocessing.frames,
        "data.size": preprocessing.size,
        "data.region": preprocessing.region,
    }
