"""The input of a comparison: one training run's settings and scores."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kinelens.runs.metadata import SelectionMetric

_MIDPOINT_TOLERANCE_SECONDS = 0.05
_BUILT_IN_METRICS = {"accuracy", "macro_f1", "loss", "selection"}


class HeldOutItem(NamedTuple):
    """A test item. A window cut from a clip has the same `midpoint_seconds` as the clip."""

    path: str
    midpoint_seconds: float
    label: str
    group: str


@dataclass
class RunResults:
    """Only `data_origins` can hold a local path, and it is never reported.

    Args:
        name: The shortest path suffix that is unique among the compared runs.
        config_name: The name of the config that the run was trained with.
        settings: All that can change the result, except the seed and the fold.
        best_row: The logged metrics of the epoch whose checkpoint is scored.
        history: A row per epoch. Empty for a checkpoint without a run directory.
        metric_definitions: The config of each configurable metric, as JSON.
        data_origins: Fingerprints and directories of the data. Runs on the same data share one.
        training_digest: A digest of the training items, if the checkpoint records them.
        validation_digest: A digest of the validation items, if the run directory records them.
        test_items: Sorted.
        correct_mask: Whether each of `test_items` was classified correctly.
        test_metrics: The content of the test's metrics.json.
    """

    name: str
    config_name: str
    settings: dict[str, Any]
    best_row: dict[str, float]
    history: list[dict[str, float]] = field(default_factory=list)
    seed: int | None = None
    fold: int | None = None
    selection: SelectionMetric = field(default_factory=SelectionMetric)
    metric_definitions: dict[str, str] = field(default_factory=dict)
    demo: bool = False
    clip_level_split: bool = False
    unfinished: bool = False
    is_segmentation: bool = False
    is_detection: bool = False
    checkpoint_digest: str | None = None
    kinelens_version: str | None = None
    data_origins: set[str] = field(default_factory=set)
    training_digest: str | None = None
    validation_digest: str | None = None
    test_items: list[HeldOutItem] = field(default_factory=list)
    correct_mask: list[bool] = field(default_factory=list)
    test_metrics: dict[str, Any] = field(default_factory=dict)
    parameter_count: int | None = None
    flop_count: int | None = None
    latency_ms: float | None = None

    @property
    def is_standalone(self) -> bool:
        """Whether this is a checkpoint without a run directory, so its Trainer is unknown."""
        return not self.history

    @property
    def extra_metrics(self) -> set[str]:
        """The names of the validation and test metrics that not every model logs."""
        names = {key.removeprefix("val/") for key in self.best_row if key.startswith("val/")}
        return names.union(self.test_metrics.get("extra_metrics", ())) - _BUILT_IN_METRICS

    def shares_test_set(self, other: RunResults) -> bool:
        """Equal file names are not sufficient: two data sets may both have a left/1.mp4."""
        if (self.is_segmentation, self.is_detection) != (other.is_segmentation, other.is_detection):
            return False
        if any(run.is_standalone and not run.test_items for run in (self, other)):
            is_recorded = self.training_digest is not None
            return is_recorded and self.training_digest == other.training_digest
        return (
            bool(self.data_origins & other.data_origins)
            and len(self.test_items) == len(other.test_items)
            and all(
                (item_a.path, item_a.label) == (item_b.path, item_b.label)
                and abs(item_a.midpoint_seconds - item_b.midpoint_seconds)
                < _MIDPOINT_TOLERANCE_SECONDS
                for item_a, item_b in zip(self.test_items, other.test_items, strict=True)
            )
        )
