"""best.ckpt and last.ckpt."""

from pathlib import Path
from typing import Any

from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint

from kinelens.runs.run_directory import RunDirectory
from lightning_modules.classification import SELECTION_METRIC


class BestCheckpoint(ModelCheckpoint):
    """Saves the best validation epoch. Its state holds no path, so a run directory can move."""

    def __init__(self, run: RunDirectory) -> None:
        super().__init__(
            run.checkpoints,
            "best",
            monitor=SELECTION_METRIC,
            mode="max",
            save_on_train_epoch_end=True,
            enable_version_counter=False,
        )

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        """Validate the final epoch whatever `check_val_every_n_epoch` is: it is often the best."""
        trainer.should_stop |= trainer.global_step == trainer.max_steps
        is_final_epoch = trainer.should_stop or trainer.current_epoch + 1 == trainer.max_epochs
        if is_final_epoch and trainer.check_val_every_n_epoch:
            trainer.check_val_every_n_epoch = 1

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if SELECTION_METRIC in trainer.callback_metrics:
            super().on_train_epoch_end(trainer, pl_module)

    def state_dict(self) -> dict[str, Any]:
        return {"best_model_score": self.best_model_score}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        path = Path(str(self.dirpath), "best.ckpt")
        if (score := state_dict["best_model_score"]) is not None and path.is_file():
            self.best_model_score = self.kth_value = score
            self.best_model_path = self.kth_best_model_path = str(path)
            self.best_k_models = {str(path): score}


class LastCheckpoint(ModelCheckpoint):
    """Saves every finished epoch. `save_last` with a monitor would leave a stale file."""

    def __init__(self, run: RunDirectory) -> None:
        super().__init__(
            run.checkpoints, "last", save_on_train_epoch_end=True, enable_version_counter=False
        )
        self._run = run

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        super().on_train_epoch_end(trainer, pl_module)
        if trainer.is_global_zero:
            self._run.first_epoch_marker.unlink(missing_ok=True)

    def state_dict(self) -> dict[str, Any]:
        return {}
