"""The confusion matrix, the per-class table and, on request, examples in W&B."""

import math
from collections.abc import Sequence
from typing import Any

import wandb
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import WandbLogger
from PIL import Image
from torch import Tensor

from callbacks.wandb_logger import RunLogger
from kinelens.data.samples import Batch
from kinelens.metrics import compute_per_class_metrics
from kinelens.predictions import Predictions
from lightning_modules.classification import SELECTION_METRIC, ClassificationModule

_MAX_EXAMPLE_COUNT = 16


class WandbTables(Callback):
    """Logs the tables of the best validation epoch when training ends, and those of a test."""

    def __init__(self) -> None:
        self._best_score = -math.inf
        self._best_predictions: Predictions | None = None
        self._example_inputs: dict[int, Tensor] = {}

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if isinstance(trainer.logger, RunLogger):
            parameter_count = sum(parameter.numel() for parameter in pl_module.parameters())
            trainer.logger.experiment.summary["parameters"] = parameter_count

    on_test_start = on_fit_start

    def on_validation_batch_end(
        self,
        trainer: Trainer,
        pl_module: LightningModule,
        outputs: Any,
        batch: Batch,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        is_requested = isinstance(trainer.logger, RunLogger) and trainer.logger.uploads_examples
        if not (is_requested and isinstance(pl_module, ClassificationModule)):
            return
        datamodule = trainer.datamodule  # type: ignore[attr-defined]
        if not datamodule.yields_pixels:
            return
        item_count = len(datamodule.items("test" if trainer.testing else "val"))
        # A stride covers all classes, because items are usually sorted by class.
        stride = math.ceil(item_count / _MAX_EXAMPLE_COUNT)
        for inputs, item_id in zip(batch[0], batch[2].tolist(), strict=True):
            if item_id % stride == 0:
                self._example_inputs[item_id] = inputs.cpu().clone()

    on_test_batch_end = on_validation_batch_end

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if isinstance(pl_module, ClassificationModule) and not trainer.sanity_checking:
            score = float(trainer.callback_metrics.get(SELECTION_METRIC, -math.inf))
            if score > self._best_score:
                self._best_score, self._best_predictions = score, pl_module.predictions

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._best_predictions and isinstance(pl_module, ClassificationModule):
            # The best epoch can precede a resume, and its predictions are then unavailable.
            saved_score = getattr(trainer.checkpoint_callback, "best_model_score", None)
            is_best = saved_score is None or self._best_score >= float(saved_score)
            prefix = "val" if is_best else "val_since_resume"
            self._log_predictions(trainer, prefix, self._best_predictions, pl_module.class_names)

    def on_test_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if isinstance(pl_module, ClassificationModule) and pl_module.predictions:
            self._log_predictions(trainer, "test", pl_module.predictions, pl_module.class_names)

    def _log_predictions(
        self, trainer: Trainer, prefix: str, predictions: Predictions, class_names: Sequence[str]
    ) -> None:
        for logger in trainer.loggers:
            if trainer.is_global_zero and isinstance(logger, WandbLogger):
                _log_tables(
                    logger.experiment, prefix, predictions, class_names, trainer.global_step
                )
        if not (self._example_inputs and isinstance(trainer.logger, RunLogger)):
            return
        columns = (predictions.ids, predictions.labels, predictions.predicted)
        images = [
            wandb.Image(
                _render_image(self._example_inputs[item_id]),
                caption=f"{class_names[true_index]} → {class_names[predicted_index]}",
            )
            for item_id, true_index, predicted_index in zip(
                *map(Tensor.tolist, columns), strict=True
            )
            if item_id in self._example_inputs
        ]
        trainer.logger.experiment.log({f"{prefix}/examples": images})


def _render_image(inputs: Tensor) -> Image.Image:
    """Render a face (C, H, W), or a clip (C, T, H, W) with its frames tiled horizontally."""
    pixels = inputs.transpose(1, 2).flatten(2) if inputs.dim() == 4 else inputs
    return Image.fromarray((pixels * 255).round().byte().movedim(0, -1).squeeze(-1).numpy())


def _log_tables(
    run: wandb.Run, prefix: str, predictions: Predictions, class_names: Sequence[str], step: int
) -> None:
    per_class_metrics = compute_per_class_metrics(predictions.confusion, class_names)
    per_class_table = wandb.Table(
        columns=["class", "precision", "recall", "f1", "n"],
        data=[[name, *metrics.values()] for name, metrics in per_class_metrics.items()],
    )
    confusion_chart = wandb.plot.confusion_matrix(
        y_true=predictions.labels.tolist(),
        preds=predictions.predicted.tolist(),
        class_names=class_names,
    )
    # A bound table is a file in the run's directory. W&B stages an unbound one in the user's
    # home directory, and writes that path into the run.
    per_class_table.bind_to_run(run, f"{prefix}/per_class", step)
    confusion_chart.table.bind_to_run(run, f"{prefix}/confusion_table", step)
    run.log({f"{prefix}/per_class": per_class_table, f"{prefix}/confusion": confusion_chart})
