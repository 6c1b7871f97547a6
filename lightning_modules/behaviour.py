"""Student behaviour recognition."""

import copy
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any

import torch
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn
from torch.nn import functional as F

from kinelens.data.datasets.crops import YawBatch
from kinelens.losses import compute_retention_loss
from kinelens.predictions import PredictionCollector, Predictions
from lightning_modules.classification import ClassificationModule

SOURCE_ACCURACY = "val/source_accuracy"
"""The accuracy of the checkpoint that is being fine-tuned, if it has the same classes."""
_YAW_LOSS_WEIGHT = 2.0


class BehaviourModule(ClassificationModule):
    """Classifies the behaviour of the student at the center of a crop, or the seat as empty.

    A target with several ones is a partial label: any of those classes is correct.

    Args:
        frozen_parameters: Glob patterns for the names of network parameters that are not trained.
    """

    task = "behaviour"
    analysis_command = "lesson"
    # Fully balanced weights would inflate the rates of rare behaviours in a report.
    class_weight_exponent = 0.3

    def __init__(
        self,
        network: Callable[[int], nn.Module],
        class_names: list[str] | None = None,
        frozen_parameters: list[str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(network, class_names, **kwargs)
        self.frozen_parameters = frozen_parameters or []
        # Not a submodule, which keeps it out of the state dict, the optimizer and `train()`.
        self._source_networks: list[nn.Module] = []
        self._source_collector = PredictionCollector()

    def configure_optimizers(self) -> OptimizerLRScheduler:
        for name, parameter in self.network.named_parameters():
            if any(fnmatchcase(name, pattern) for pattern in self.frozen_parameters):
                parameter.requires_grad_(False)
        return super().configure_optimizers()

    def on_fit_start(self) -> None:
        super().on_fit_start()
        run = self.source_run
        if run and run.is_parent and set(run.metadata.class_names) == set(self.class_names):
            self._source_networks = [copy.deepcopy(self.network).eval()]

    def teardown(self, stage: str) -> None:
        super().teardown(stage)
        self._source_networks = []

    def forward_training(self, inputs: Tensor) -> Tensor:
        network: Any = self.network
        has_yaw_head = getattr(network, "yaw_head", None) is not None
        return network.forward_with_yaw(inputs) if has_yaw_head else network(inputs)

    def training_step(self, batch: Any) -> Tensor:
        outputs = self.run_training_forward(batch[0])
        logits, yaws = outputs[:, : len(self.class_names)], outputs[:, len(self.class_names) :]
        targets = self._to_probabilities(batch[1], logits)
        loss, extra_values = self.compute_loss(logits, targets), {}
        if isinstance(batch, YawBatch) and yaws.numel():
            errors = (yaws[:, 0] - batch.yaws.nan_to_num()) * batch.yaws.isfinite()
            yaw_loss = F.huber_loss(errors.float(), torch.zeros_like(errors).float(), delta=0.5)
            loss, extra_values = loss + _YAW_LOSS_WEIGHT * yaw_loss, {"train/yaw_loss": yaw_loss}
        if self._source_networks and (is_absent := self.absent_class_mask) is not None:
            with torch.no_grad():
                source_logits = self._source_networks[0](batch[0])
            loss = loss + compute_retention_loss(logits, source_logits, is_absent)
        self.log_training_step(loss, logits, targets, extra_values)
        return loss

    def validation_step(self, batch: Any, batch_idx: int) -> None:
        ids = self.predict_step(batch, batch_idx).ids
        for network in self._source_networks:
            logits = network(batch[0]).float()
            targets = self._to_probabilities(batch[1], logits)
            self._source_collector.update(Predictions(ids, logits, targets, self.class_names))

    def on_validation_epoch_end(self) -> None:
        super().on_validation_epoch_end()
        if self._source_networks:
            predictions = self._source_collector.gather(self.class_names)
            self.log(SOURCE_ACCURACY, predictions.accuracy, sync_dist=True)

    def _to_probabilities(self, targets: Tensor, logits: Tensor) -> Tensor:
        """Share a partial label by the model's own probabilities.

        Cross-entropy then has the gradient of -log(sum of the candidates' probabilities).
        """
        targets = super()._to_probabilities(targets, logits)
        posterior = logits.detach().float().masked_fill(targets == 0, -1e4).softmax(dim=1)
        return torch.where(targets.sum(dim=1, keepdim=True) > 1.5, posterior, targets)
