"""The steps, loss and metrics that every classification task shares."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from kinelens.errors import InputError, require_fraction
from kinelens.losses import compute_weighted_loss, mask_absent_classes
from kinelens.metric_set import MetricSet, MetricSpec
from kinelens.networks.short_clips import guard_short_clips
from kinelens.predictions import PredictionCollector, Predictions
from lightning_modules.base import KinelensModule

SELECTION_METRIC = "val/selection"
"""The selection metric, signed so that higher is better, with ties broken by the loss."""
STEP_LOSS = "train/loss_step"


class ClassificationModule(KinelensModule):
    """Trains a network that maps inputs to class logits.

    A batch is `(inputs, targets)` or `(inputs, targets, ids)`, with class indices or class
    probabilities as targets. For prediction, inputs alone suffice.

    Args:
        loss: Called as `loss(logits, targets)`, and returns the batch mean or one value per item.
            Default: cross-entropy.
        loss_targets: What `loss` takes: class probabilities (B, classes) or class indices (B,).
        metrics: More torchmetrics to log as `val/<name>` and `test/<name>`.
        selection_metric: Selects `best.ckpt` and ranks in `compare`: accuracy, macro_f1, loss, or
            a name in `metrics`.
        label_smoothing: The fraction of each target that is spread over all classes.
        class_weighting: `balanced` weights each class by the inverse of its training count.
    """

    class_weights: Tensor | None
    absent_class_mask: Tensor | None
    class_weight_exponent = 1.0
    rejects_unknown_inputs = True
    """Whether prediction may reject inputs. Validation and testing never do."""

    def __init__(
        self,
        network: Callable[[int], nn.Module],
        class_names: list[str] | None = None,
        loss: nn.Module | None = None,
        loss_targets: Literal["probabilities", "indices"] = "probabilities",
        metrics: dict[str, MetricSpec] | list[MetricSpec] | None = None,
        selection_metric: str = "accuracy",
        label_smoothing: float = 0.0,
        class_weighting: Literal["balanced", "none"] = "balanced",
        **kwargs: Any,
    ) -> None:
        super().__init__(network, class_names, **kwargs)
        require_fraction(label_smoothing, "model.label_smoothing")
        if loss_targets == "indices" and label_smoothing:
            raise InputError("model.loss_targets is indices, so model.label_smoothing must be 0.")
        self.loss_function, self.loss_targets = loss, loss_targets
        self.label_smoothing, self.class_weighting = label_smoothing, class_weighting
        self.metric_set = MetricSet(metrics or {})
        self.selection = self.metric_set.resolve_selection(selection_metric)
        self.register_buffer("class_weights", None, persistent=False)
        self.register_buffer("absent_class_mask", None, persistent=False)
        self.collector = PredictionCollector()
        self.predictions: Predictions | None = None
        """The predictions of the latest validation, test or prediction pass."""
        self.metric_values: dict[str, float] = {}
        """The metrics of the latest validation or test pass."""
        self._item_count = 0

    def setup(self, stage: str) -> None:
        datamodule = self.trainer.datamodule  # type: ignore[attr-defined]
        has_items = stage == "fit" and hasattr(datamodule, "classes")
        if stage == "fit" and not has_items:
            self._scan_training_loader()
        super().setup(stage)
        if has_items:
            counts = Counter(item.label for item in datamodule.items("train"))
            self.set_class_weights([counts[name] for name in self.class_names])

    def set_class_weights(self, class_counts: Sequence[float]) -> None:
        """Apply `class_weighting`, given each class's number of training items."""
        counts = torch.tensor(class_counts, dtype=torch.float32)
        self.absent_class_mask = None if counts.all() else counts == 0
        if self.class_weighting == "balanced":
            weights = counts.sum() / (counts.count_nonzero() * counts)
            self.class_weights = weights.nan_to_num(posinf=1) ** self.class_weight_exponent

    def compute_loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Return the training loss, with label smoothing and class weights."""
        item_weights = None
        if self.class_weights is not None:
            item_weights = (targets * self.class_weights).sum(dim=1)
        smoothed = targets * (1 - self.label_smoothing) + self.label_smoothing / targets.shape[1]
        logits = logits.float()
        if self.absent_class_mask is not None and self.loss_function is None:
            logits, smoothed = mask_absent_classes(logits, smoothed, self.absent_class_mask)
        return self._apply_loss(logits, smoothed, item_weights)

    def training_step(self, batch: Any) -> Tensor:
        with guard_short_clips():
            outputs = self.run_training_forward(batch[0])
        targets = self._to_probabilities(batch[1], outputs)
        # A multi-stream network returns (streams, B, classes), and each stream has its own loss.
        streams = outputs.view(-1, *targets.shape)
        loss = torch.stack([self.compute_loss(logits, targets) for logits in streams]).mean()
        self.log_training_step(loss, streams.mean(dim=0), targets, {})
        return loss

    def log_training_step(
        self, loss: Tensor, logits: Tensor, targets: Tensor, extra_values: dict[str, Tensor]
    ) -> None:
        accuracy = (logits.argmax(dim=1) == targets.argmax(dim=1)).float().mean()
        self.log(STEP_LOSS, loss, batch_size=len(targets))
        self.log_dict(
            {"train/loss": loss, "train/accuracy": accuracy, **extra_values},
            on_step=False,
            on_epoch=True,
            sync_dist=True,
            batch_size=len(targets),
        )

    def compute_prediction_logits(self, inputs: Tensor) -> Tensor:
        """Return the logits for prediction. A subclass may set NaN for inputs that it rejects."""
        return self(inputs)

    def predict_step(self, batch: Any, batch_idx: int, dataloader_idx: int = 0) -> Predictions:
        inputs, *columns = [batch] if isinstance(batch, Tensor) else batch
        # float32, so that a checkpoint scores the same on every machine.
        with torch.autocast(self.device.type, enabled=False):
            should_reject = self.trainer.predicting and self.rejects_unknown_inputs
            logits = self.compute_prediction_logits(inputs) if should_reject else self(inputs)
        targets = self._to_probabilities(
            columns[0] if columns else torch.zeros_like(logits), logits
        )
        if len(columns) > 1:
            ids = columns[1]
        else:
            local_ids = self._item_count + torch.arange(len(logits), device=logits.device)
            ids = local_ids * self.trainer.world_size + self.global_rank
            self._item_count += len(logits)
        predictions = Predictions(ids, logits, targets, self.class_names)
        self.collector.update(predictions)
        return predictions

    def validation_step(self, batch: Any, batch_idx: int) -> None:
        self.predict_step(batch, batch_idx)

    def test_step(self, batch: Any, batch_idx: int) -> None:
        self.predict_step(batch, batch_idx)

    def on_validation_epoch_end(self) -> None:
        predictions = self._log_metrics("val")
        is_accuracy = self.selection.name == "accuracy"
        max_tie_break = 1 / (2 * len(predictions.ids)) if is_accuracy else 1e-5
        # float64, because float32 would round a small tie-break away.
        loss = torch.tensor(self.metric_values["loss"], dtype=torch.float64, device=self.device)
        tie_break = max_tie_break * loss.tanh()
        value = self.selection.sign * self.metric_values[self.selection.name] - tie_break
        self.log(SELECTION_METRIC, value, logger=False, sync_dist=True)

    def on_test_epoch_end(self) -> None:
        self._log_metrics("test")

    def on_predict_epoch_end(self) -> None:
        self._gather_predictions()

    def compute_metrics(self, predictions: Predictions) -> dict[str, float]:
        """Return the values to log for a whole split. The loss is unweighted and unsmoothed."""
        logits, targets = predictions.logits.to(self.device), predictions.targets.to(self.device)
        has_top5 = len(predictions.class_names) > 5
        return {
            "accuracy": predictions.accuracy,
            "loss": self._apply_loss(logits, targets, None).item(),
            "macro_f1": predictions.macro_f1,
            **({"top5_accuracy": predictions.compute_top_k_accuracy(5)} if has_top5 else {}),
            **self.metric_set.compute(predictions),
        }

    def count_independent_items(self, predictions: Predictions) -> int:
        """Return the sample size for the confidence interval of the accuracy."""
        return len(predictions.ids)

    def _apply_loss(self, logits: Tensor, targets: Tensor, item_weights: Tensor | None) -> Tensor:
        labels = targets.argmax(dim=1)
        loss_function = self.loss_function or _compute_cross_entropy
        loss_targets = labels if self.loss_targets == "indices" else targets
        return compute_weighted_loss(loss_function, logits, loss_targets, labels, item_weights)

    def _gather_predictions(self) -> Predictions:
        self.predictions, self._item_count = self.collector.gather(self.class_names), 0
        return self.predictions

    def _log_metrics(self, split: str) -> Predictions:
        predictions = self._gather_predictions()
        self.metric_values = self.compute_metrics(predictions)
        for name, value in self.metric_values.items():
            self.log(f"{split}/{name}", value, prog_bar=name == self.selection.name, sync_dist=True)
        return predictions

    def _to_probabilities(self, targets: Tensor, logits: Tensor) -> Tensor:
        class_count = logits.shape[-1]
        if not self.class_names:
            self.set_class_names([str(class_index) for class_index in range(class_count)])
        if class_count != len(self.class_names):
            raise InputError(
                f"The network returns {class_count} logits, but there are "
                f"{len(self.class_names)} classes: {self.class_names}. Check class_names."
            )
        return targets if targets.ndim > 1 else F.one_hot(targets.long(), class_count).float()

    def _scan_training_loader(self) -> None:
        """Count the classes of a plain DataLoader in one pass, for class names and weights."""
        if self.class_names and self.class_weighting == "none":
            return
        counts: Counter[int] = Counter()
        with torch.random.fork_rng(devices=[]):
            loader: Any = self.trainer.fit_loop._data_source.dataloader()
            if not hasattr(loader, "__len__") or not hasattr(
                getattr(loader, "dataset", loader), "__len__"
            ):
                raise InputError(
                    "The classes of a training loader without a length cannot be counted. "
                    "Pass class_names and class_weighting='none'."
                )
            for _, targets, *_ in loader:
                counts.update((targets.argmax(dim=1) if targets.ndim > 1 else targets).tolist())
        if not self.class_names:
            self.set_class_names([str(class_index) for class_index in range(max(counts) + 1)])
        self.set_class_weights([counts[index] for index in range(len(self.class_names))])


def _compute_cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    return F.cross_entropy(logits, targets, reduction="none")
