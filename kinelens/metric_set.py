"""The torchmetrics that a config adds, and the choice of the selection metric."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric, MetricCollection

from kinelens.errors import InputError
from kinelens.predictions import Predictions
from kinelens.runs.class_specs import get_factory_class
from kinelens.runs.metadata import SelectionMetric

# `Callable[[], Metric]` admits task wrappers such as `F1Score`, whose first argument is `task`.
MetricSpec = Callable[[int], Metric] | Callable[[], Metric] | Metric

_PROBE_CLASS_COUNT = 100  # Above any usual `top_k`.
_HIGHER_IS_BETTER = {"accuracy": True, "macro_f1": True, "loss": False}
_RESERVED_NAMES = {
    *_HIGHER_IS_BETTER,
    *("selection", "n", "per_class", "calibration", "subsets", "conditions", "split", "demo"),
    *("checkpoint", "as_trained", "clip_level_split", "accuracy_ci95", "extra_metrics"),
}


class MetricSet:
    """Metrics computed on a whole split, after the distributed padding is dropped.

    Each is a `Metric`, or a factory that takes the number of classes. A list is named by class.
    """

    def __init__(self, metrics: Mapping[str, Any] | Sequence[Any] | MetricCollection) -> None:
        if isinstance(metrics, MetricCollection):
            metrics = dict(metrics.items())
        if not isinstance(metrics, Mapping):
            names = [_get_class(metric).__name__ for metric in metrics]
            if len(set(names)) < len(names):
                raise InputError("model.metrics lists one class twice. Give a name to each.")
            metrics = dict(zip(names, metrics, strict=True))
        for name in metrics:
            if name in _RESERVED_NAMES or not re.fullmatch(r"[\w-]+", name):
                raise InputError(
                    f"model.metrics: the name '{name}' is reserved, or has characters other "
                    "than letters, digits, _ and -."
                )
        self._metrics = dict(metrics)

    def resolve_selection(self, name: str) -> SelectionMetric:
        name = name.removeprefix("val/")
        if name in self._metrics:
            # An instance, because a factory or a task wrapper does not state the direction.
            with _explain_failure(name):
                metric = _instantiate_metric(self._metrics[name], _PROBE_CLASS_COUNT)
            higher_is_better = metric.higher_is_better
        elif name in _HIGHER_IS_BETTER:
            higher_is_better = _HIGHER_IS_BETTER[name]
        else:
            names = ", ".join([*_HIGHER_IS_BETTER, *self._metrics])
            raise InputError(f"model.selection_metric is '{name}'; expected {names}.")
        if higher_is_better is None:
            raise InputError(
                f"model.selection_metric '{name}' needs higher_is_better set on its class."
            )
        return SelectionMetric(name, "max" if higher_is_better else "min")

    def compute(self, predictions: Predictions) -> dict[str, float]:
        values = {}
        for name, metric in self._metrics.items():
            with _explain_failure(name):
                # `forward` scores only its arguments, without synchronizing processes.
                instance = _instantiate_metric(metric, len(predictions.class_names))
                value = instance(predictions.probabilities, predictions.labels)
            if not isinstance(value, Tensor | float | int) or torch.as_tensor(value).ndim:
                raise InputError(f"model.metrics.{name} must return a scalar. Set its average.")
            values[name] = float(value)
        return values


@contextmanager
def _explain_failure(name: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, RuntimeError, TypeError) as error:
        raise InputError(f"model.metrics.{name} cannot be computed: {error}") from error


def _get_class(metric: Any) -> type:
    return get_factory_class(metric) or type(metric)


def _instantiate_metric(metric: Any, class_count: int) -> Metric:
    if isinstance(metric, Metric):
        return metric.clone()
    if inspect.isfunction(metric):
        return metric(class_count)
    parameters = inspect.signature(_get_class(metric)).parameters
    return metric(num_classes=class_count) if "num_classes" in parameters else metric()
