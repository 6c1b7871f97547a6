"""Temporal action segmentation: training, cross-validation and calibration of the ensemble."""

import math
from collections.abc import Callable
from typing import Any, Literal

import torch
from jsonargparse.typing import NonNegativeInt
from torch import Tensor, nn
from torch.nn import functional as F

from kinelens.analysis.recording.viterbi import run_length_encode
from kinelens.analysis.rods.step_limits import fit_step_limits
from kinelens.analysis.segment_metrics import F1_NAMES, compute_segment_metrics
from kinelens.data.datasets.sequences import SequenceBatch
from kinelens.errors import InputError, require_fraction
from kinelens.inference.encoder_tuning import tune_encoder
from kinelens.losses import compute_smoothing_loss
from kinelens.networks.calibration import fit_temperature
from kinelens.networks.frame_encoder import reverse_motion
from kinelens.networks.segmentation import TemporalSegmenter
from kinelens.predictions import PredictionCollector, Predictions
from kinelens.runs.metadata import SelectionMetric
from lightning_modules.classification import ClassificationModule

_MAX_STATISTICS_FRAMES = 20_000
_STILL_FRACTION = 0.25
_FAMILIAR_QUANTILE = 0.98
_DISTANCE_MARGIN = 2.0


class SegmentationModule(ClassificationModule):
    """Trains a `TemporalSegmenter` on the batches of `SegmentationDataModule`.

    Each validation during `fit` also fits the network's temperature, novelty thresholds and step
    limits, on frames that the scoring members were not trained on.

    Args:
        selection_metric: Also edit_score, f1_10, f1_25 or f1_50.
        smoothing_weight: The weight of the loss on changes between consecutive frames.
        negative_fraction: The fraction of training sequences that are reversed or frozen, to
            train the rejection of unfamiliar motion.
        tuning_steps: First tune the encoder on single frames for this many steps, at
            `backbone_rate`. It then holds out the first fold, and only that fold validates.
    """

    task = "segmentation"
    analysis_command = "timeline"
    network: TemporalSegmenter

    def __init__(
        self,
        network: Callable[[int], nn.Module],
        class_names: list[str] | None = None,
        selection_metric: str = "accuracy",
        class_weighting: Literal["balanced", "none"] = "none",
        smoothing_weight: float = 0.15,
        negative_fraction: float = 0.15,
        tuning_steps: NonNegativeInt = 0,
        **kwargs: Any,
    ) -> None:
        is_segmental = selection_metric in {"edit_score", *F1_NAMES}
        super().__init__(
            network,
            class_names,
            selection_metric="accuracy" if is_segmental else selection_metric,
            class_weighting=class_weighting,
            **kwargs,
        )
        if is_segmental:
            self.selection = SelectionMetric(selection_metric)
        self.hparams["selection_metric"] = selection_metric
        require_fraction(negative_fraction, "model.negative_fraction")
        self.smoothing_weight, self.negative_fraction = smoothing_weight, negative_fraction
        self.tuning_steps = int(tuning_steps)
        self.novelty_collector = PredictionCollector()
        self._novelty = torch.zeros(0, 2)
        self._sequence_starts = [0]

    def setup(self, stage: str) -> None:
        if not hasattr(self._get_datamodule(), "get_training_table"):
            raise InputError("SegmentationModule needs a SegmentationDataModule as `datamodule`.")
        super().setup(stage)

    def on_fit_start(self) -> None:
        super().on_fit_start()
        trainer, encoder, state = self.trainer, self.network.encoder, dict[str, Tensor]()
        if not self.tuning_steps or trainer.ckpt_path:  # A resumed run's encoder is already tuned.
            return
        if trainer.is_global_zero:
            images, labels = self._get_datamodule().read_tuning_images()
            state = tune_encoder(
                encoder,
                images,
                labels,
                self._get_datamodule().augmentation,
                step_count=self.tuning_steps,
                learning_rate=trainer.optimizers[0].defaults["lr"] * self.backbone_rate,
            )
        encoder.load_state_dict(trainer.strategy.broadcast(state))

    def on_train_start(self) -> None:
        super().on_train_start()
        table = self._get_datamodule().get_training_table()
        rows = (table.labels >= 0).nonzero()[:, 0]
        rows = rows[:: math.ceil(len(rows) * len(table.features) / _MAX_STATISTICS_FRAMES)]
        features = table.features[:, rows].flatten(0, 1).to(self.device, torch.float32)
        folds = table.folds[rows].repeat(len(table.features)).to(self.device)
        self.network.fit_statistics(features, folds)

    def forward_training(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        return self.network.run_members(self.network.standardize(inputs))

    def training_step(self, batch: SequenceBatch) -> Tensor:
        features, labels = batch.features.float(), batch.labels.clone()
        is_negative = self._insert_negatives(features, labels)
        logits, novelty_logits = self.run_training_forward(features)
        is_labelled = labels >= 0
        is_target = is_labelled & ~is_negative
        frame_logits = logits[is_target]
        targets = F.one_hot(labels[is_target], len(self.class_names)).float()
        novelty_loss = F.binary_cross_entropy_with_logits(
            novelty_logits.float(), is_negative.float(), is_labelled.float()
        )
        loss = novelty_loss / 2 + self.smoothing_weight * compute_smoothing_loss(logits, is_target)
        if len(targets):
            loss = loss + self.compute_loss(frame_logits, targets) * is_target.float().mean()
        else:  # The logged accuracy needs a row.
            frame_logits = targets = logits.new_ones(1, 1)
        self.log_training_step(loss, frame_logits, targets, {"train/novelty_loss": novelty_loss})
        return loss

    def predict_step(
        self, batch: SequenceBatch, batch_idx: int, dataloader_idx: int = 0
    ) -> Predictions:
        with torch.autocast(self.device.type, enabled=False):
            member_scores = self.network.score_members(batch.features[None])
        # A training frame is scored by the member that held it out, any other by all members.
        rows = (batch.ids >= 0).nonzero()[:, 0]
        folds, labels = batch.folds[rows], batch.labels[rows]
        logits, novelty = (
            scores[folds, 0, rows].where(folds[:, None] >= 0, scores[:, 0, rows].mean(dim=0))
            for scores in member_scores
        )
        targets = F.one_hot(labels + 1, len(self.class_names) + 1)[:, 1:].float()
        ids, temperature = batch.ids[rows], self.network.temperature
        predictions = Predictions(ids, logits / temperature, targets, self.class_names)
        self.collector.update(predictions)
        self.novelty_collector.update(Predictions(ids, novelty, targets, ()))
        return predictions

    def compute_metrics(self, predictions: Predictions) -> dict[str, float]:
        is_rejected = (self._novelty > self.network.novelty_thresholds.cpu()).any(dim=1)
        return {
            **super().compute_metrics(predictions),
            **compute_segment_metrics(
                predictions.predicted.numpy(), predictions.labels.numpy(), self._sequence_starts
            ),
            "rejected_fraction": is_rejected.double().mean().item(),
        }

    def count_independent_items(self, predictions: Predictions) -> int:
        """Return the number of labelled segments, since the frames of one are correlated."""
        return len(list(run_length_encode(predictions.labels.numpy())))

    def _get_datamodule(self) -> Any:
        return self.trainer.datamodule  # type: ignore[attr-defined]

    def _insert_negatives(self, features: Tensor, labels: Tensor) -> Tensor:
        """Reverse or freeze random sequences in place, and return a mask of their frames.

        Idle frames look the same either way, so in those sequences they become unlabelled.
        """
        is_negative = torch.rand(labels.shape[:2]) < self.negative_fraction
        idle_label = self._get_datamodule().idle_label
        for member_index, index in is_negative.nonzero().tolist():
            sequence, sequence_labels = features[member_index, index], labels[member_index, index]
            appearance, motion = self.network.split_features(sequence)
            if not idle_label and torch.rand(()) < _STILL_FRACTION:
                appearance[:] = appearance[len(appearance) // 2].clone()
                motion.lerp_(motion.amin(), 1 - torch.rand(()).item() / 4)
                continue
            appearance[:], motion[:] = appearance.flip(0), reverse_motion(motion.flip(0))
            sequence_labels[:] = sequence_labels.flip(0)
            if idle_label in self.class_names:
                sequence_labels[sequence_labels == self.class_names.index(idle_label)] = -1
        return is_negative.to(labels.device)[..., None].expand_as(labels)

    def _gather_predictions(self) -> Predictions:
        predictions = super()._gather_predictions()
        self._novelty = self.novelty_collector.gather(()).logits
        trainer = self.trainer
        split = "predict" if trainer.predicting else "test" if trainer.testing else "val"
        items = self._get_datamodule().items(split)
        paths = [items[index].path for index in predictions.ids.tolist()]
        self._sequence_starts = [i for i, path in enumerate(paths) if not i or path != paths[i - 1]]
        if trainer.state.fn == "fit" and not trainer.sanity_checking:
            self._calibrate(predictions)
        return predictions

    def _calibrate(self, predictions: Predictions) -> None:
        """Fit the network's calibration, and rescale the logits of `predictions` to match."""
        network, labels = self.network, predictions.labels
        raw_logits = predictions.logits * network.temperature.item()
        temperature = fit_temperature(raw_logits, labels)
        network.temperature.fill_(temperature)
        predictions.logits = raw_logits / temperature
        motion, log_distance = self._novelty.quantile(_FAMILIAR_QUANTILE, dim=0).tolist()
        # Below a logit of zero, the discriminator itself rates the motion as familiar.
        thresholds = [max(motion, 0), max(log_distance, 0) + math.log(_DISTANCE_MARGIN)]
        network.novelty_thresholds.copy_(torch.tensor(thresholds))
        probabilities, durations = (
            predictions.probabilities,
            self._get_datamodule().get_step_durations(),
        )
        peaks: list[list[float]] = [[] for _ in self.class_names]
        for class_index, start, stop in run_length_encode(labels.numpy()):
            peaks[class_index].append(probabilities[start:stop, class_index].max().item())
        for class_index, name in enumerate(self.class_names):
            limits = fit_step_limits(peaks[class_index], durations[name])
            network.step_limits[class_index] = torch.tensor(limits[:3])
