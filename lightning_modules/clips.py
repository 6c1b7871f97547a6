"""What the tasks on video clips share: calibrating the model for long recordings."""

import itertools
import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from kinelens.inference.clip_calibration import ClipCalibration
from kinelens.networks.embeddings import record_embeddings
from kinelens.predictions import PredictionCollector, Predictions
from kinelens.runs.checkpoint import CALIBRATION_KEY, Checkpoint
from lightning_modules.classification import ClassificationModule

# Each validation embeds this many training clips, or one epoch if that has fewer.
_MIN_REFERENCE_CLIPS, _MIN_REFERENCE_CLIPS_PER_CLASS = 256, 8
_MAX_REFERENCE_BATCHES = 1000


class ClipModule(ClassificationModule):
    """Fits a `ClipCalibration` in each validation of `fit`, and stores it in checkpoints.

    Only `timeline` and `count` apply it. A checkpoint saved between two validations has none,
    because the previous one does not describe its weights.
    """

    def __init__(
        self,
        network: Callable[[int], nn.Module],
        class_names: list[str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(network, class_names, **kwargs)
        self.calibration_state: dict[str, Tensor] | None = None
        self.embedding_collector = PredictionCollector()
        self._reference: Predictions | None = None  # Training embeddings, during a validation.

    def forward(self, inputs: Tensor) -> Tensor:
        """For `data.test_views`, (B, views, 3, T, H, W), return the mean probabilities' log."""
        if inputs.ndim < 6:
            return self.network(inputs)
        logits = torch.stack([self.network(view) for view in inputs.unbind(dim=1)])
        return logits.log_softmax(dim=-1).logsumexp(dim=0) - math.log(len(logits))

    def restore_weights(self, checkpoint: Checkpoint) -> None:
        super().restore_weights(checkpoint)
        self.calibration_state = checkpoint.calibration

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        self.calibration_state = checkpoint.get(CALIBRATION_KEY)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        checkpoint[CALIBRATION_KEY] = self.calibration_state

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        super().on_train_batch_start(batch, batch_idx)
        self.calibration_state = None

    def on_validation_epoch_start(self) -> None:
        is_training = self.trainer.state.fn == "fit" and not self.trainer.sanity_checking
        is_analyzable = self.metadata and self.metadata.data.clip_seconds
        self._reference = self._embed_training_clips() if is_training and is_analyzable else None

    def validation_step(self, batch: Any, batch_idx: int) -> None:
        if self._reference is None:
            super().validation_step(batch, batch_idx)
            return
        with record_embeddings(self.network, len(self.class_names)) as get_embeddings:
            predictions = self.predict_step(batch, batch_idx)
        embeddings = get_embeddings(predictions.logits)
        self.embedding_collector.update(replace(predictions, logits=embeddings))

    def on_validation_epoch_end(self) -> None:
        super().on_validation_epoch_end()
        if self._reference is None or self.predictions is None:
            return
        datamodule = self.trainer.datamodule  # type: ignore[attr-defined]
        calibration = ClipCalibration.fit(
            training_embeddings=self._reference.logits,
            training_labels=self._reference.labels,
            held_out=self.predictions,
            held_out_embeddings=self.embedding_collector.gather(()).logits,
            durations=getattr(datamodule, "get_step_durations", dict)(),
        )
        self.calibration_state = dict(vars(calibration))
        self._reference = None

    def _embed_training_clips(self) -> Predictions:
        """Return the embeddings of all processes as `logits`. The global RNG does not advance."""
        trainer, class_counts = self.trainer, torch.zeros(len(self.class_names))
        # On a GPU, float32 attention would take about as long as the epoch.
        set_precision = trainer.precision_plugin.forward_context if self.on_gpu else nullcontext
        with torch.random.fork_rng(devices=[]), torch.autocast(self.device.type, enabled=False):
            loader = trainer.datamodule.train_dataloader()  # type: ignore[attr-defined]
            batch_limit = min(trainer.num_training_batches, _MAX_REFERENCE_BATCHES)
            for batch in itertools.islice(loader, int(batch_limit)):
                batch = trainer.precision_plugin.convert_input(batch)
                inputs, targets, *_ = trainer.strategy.batch_to_device(batch)
                with (
                    set_precision(),
                    record_embeddings(self.network, len(self.class_names)) as get_embeddings,
                ):
                    logits = self(inputs)
                indices = int(class_counts.sum()) + torch.arange(len(logits), device=self.device)
                ids = indices * trainer.world_size + self.global_rank
                targets = self._to_probabilities(targets, logits)
                rows = Predictions(ids, get_embeddings(logits), targets, ())
                self.embedding_collector.update(rows)
                class_counts += rows.labels.cpu().bincount(minlength=len(class_counts))
                total_counts = class_counts * trainer.world_size
                if (
                    total_counts.sum() >= _MIN_REFERENCE_CLIPS
                    and total_counts.min() >= _MIN_REFERENCE_CLIPS_PER_CLASS
                ):
                    break
        return self.embedding_collector.gather(())
