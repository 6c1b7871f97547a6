"""Accuracy on named subsets and under input corruptions."""

from typing import TypedDict

import torch
from lightning import Trainer

from datamodules.base import ClassificationData
from kinelens.metrics import compute_accuracy_interval
from kinelens.predictions import Predictions
from lightning_modules.classification import ClassificationModule


class SubsetAccuracy(TypedDict):
    accuracy: float
    accuracy_ci95: list[float]
    n: int


class Breakdown(TypedDict):
    subsets: dict[str, SubsetAccuracy]
    conditions: dict[str, SubsetAccuracy]


def compute_breakdown(
    trainer: Trainer,
    model: ClassificationModule,
    datamodule: ClassificationData,
    split: str,
    predictions: Predictions,
) -> Breakdown:
    """Every process must call this."""
    subsets = {
        name: predictions.select(torch.isin(predictions.ids, torch.tensor(indices)))
        for name, indices in datamodule.subsets(split).items()
    }
    conditions, model.rejects_unknown_inputs = {}, False
    for name, loader in datamodule.get_condition_loaders(split).items():
        # `predict`, because it does not overwrite the logged test metrics.
        trainer.predict(model, loader, return_predictions=False)
        assert model.predictions is not None
        conditions[name] = model.predictions
    return {"subsets": _compute_accuracies(subsets), "conditions": _compute_accuracies(conditions)}


def _compute_accuracies(subsets: dict[str, Predictions]) -> dict[str, SubsetAccuracy]:
    return {
        name: {
            "accuracy": round(predictions.accuracy, 6),
            "accuracy_ci95": compute_accuracy_interval(predictions.confusion),
            "n": len(predictions.ids),
        }
        for name, predictions in subsets.items()
        if len(predictions.ids)
    }
