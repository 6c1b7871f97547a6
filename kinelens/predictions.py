"""Per-item predictions, and their collection across processes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F
from torchmetrics import Metric
from torchmetrics.functional.classification import multiclass_calibration_error
from torchmetrics.utilities import dim_zero_cat

from kinelens.metrics import compute_confusion_matrix, compute_macro_f1


@dataclass
class Predictions:
    """A classifier's outputs, one row per item.

    Attributes:
        ids: Each item's index in the DataModule's `items(split)`.
        logits: Shape (items, classes). NaN for a rejected item, such as an image without a face.
        targets: True class probabilities, shape (items, classes). All zero without a label.
        class_names: The classes in the order of the columns.
    """

    ids: Tensor
    logits: Tensor
    targets: Tensor
    class_names: Sequence[str]

    def select(self, mask: Tensor) -> Predictions:
        return Predictions(self.ids[mask], self.logits[mask], self.targets[mask], self.class_names)

    @property
    def probabilities(self) -> Tensor:
        return self.logits.softmax(dim=1)

    @property
    def predicted(self) -> Tensor:
        """The predicted class indices."""
        return self.logits.argmax(dim=1)

    @property
    def predicted_names(self) -> list[str]:
        """The predicted class names, with an empty string for a rejected item."""
        rows = zip(self.predicted.tolist(), self.is_rejected.tolist(), strict=True)
        return ["" if is_rejected else self.class_names[index] for index, is_rejected in rows]

    @property
    def is_rejected(self) -> Tensor:
        return self.logits.isnan().any(dim=1)

    @property
    def labels(self) -> Tensor:
        """The true class indices."""
        return self.targets.argmax(dim=1)

    @property
    def accuracy(self) -> float:
        """Micro-averaged, as the papers report it."""
        return (self.predicted == self.labels).double().mean().item()

    def compute_top_k_accuracy(self, k: int) -> float:
        return (self.logits.topk(k).indices == self.labels[:, None]).any(1).double().mean().item()

    @property
    def log_loss(self) -> float:
        return F.cross_entropy(self.logits, self.targets).item()

    @property
    def macro_f1(self) -> float:
        return compute_macro_f1(self.confusion)

    @property
    def calibration_error(self) -> float:
        """The expected calibration error over 15 confidence bins."""
        class_count = len(self.class_names)
        return multiclass_calibration_error(self.probabilities, self.labels, class_count).item()

    @property
    def confusion(self) -> NDArray[np.int64]:
        return compute_confusion_matrix(
            self.labels.tolist(), self.predicted.tolist(), len(self.class_names)
        )


class PredictionCollector(Metric):
    """Gathers predictions by item id, dropping the duplicates that pad a distributed epoch."""

    ids: list[Tensor]
    logits: list[Tensor]
    targets: list[Tensor]

    def __init__(self) -> None:
        super().__init__()
        for name in ("ids", "logits", "targets"):
            self.add_state(name, default=[], dist_reduce_fx="cat")

    def update(self, predictions: Predictions) -> None:
        self.ids.append(predictions.ids)
        self.logits.append(predictions.logits)
        self.targets.append(predictions.targets)

    def compute(self) -> list[Tensor]:
        sorted_ids, order = dim_zero_cat(self.ids).sort(stable=True)
        unique_rows = order[torch.diff(sorted_ids, prepend=sorted_ids[:1] - 1) != 0]
        return [dim_zero_cat(state)[unique_rows] for state in (self.ids, self.logits, self.targets)]

    def gather(self, class_names: Sequence[str]) -> Predictions:
        """Return all rows on the CPU, sorted by id, and reset. Every process must call this."""
        ids, logits, targets = (state.cpu() for state in self.compute())
        self.reset()
        # torchmetrics squeezes a one-element result to a scalar.
        return Predictions(ids.view(-1), logits, targets, class_names)
