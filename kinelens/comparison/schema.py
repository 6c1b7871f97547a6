"""The result of a comparison, as JSON-serializable data. docs/studies.md describes each key."""

from typing import Any, Literal, NotRequired, TypedDict

NoteKind = Literal[
    "no_epoch",
    "not_tested",
    "old_test",
    "not_timed",
    "repeated",
    "standalone",
    "other_validation",
    "other_definition",
    "no_paired_test",
    "detection",
]
Curve = list[list[float]]
"""A point per epoch: the epoch, then the mean, minimum and maximum over a recipe's runs."""


class Note(TypedDict):
    kind: NoteKind
    run: NotRequired[str]
    metric: NotRequired[str]


class SharedColumns(TypedDict):
    """`metrics` holds `val_NAME` and `test_NAME` of the metrics that have no key of their own."""

    recipe: str
    selection_metric: str
    val_accuracy: float | None
    test_accuracy: float | None
    test_macro_f1: float | None
    metrics: dict[str, float | None]
    test_n: int
    test_groups: int
    test_set: int
    parameters: int | None
    flops_per_item: int | None
    ms_per_item: float | None
    demo: bool
    clip_level_split: bool
    unfinished: bool
    settings: dict[str, Any]


class RunRow(SharedColumns):
    run: str
    seed: int | None
    fold: int | None
    epochs: int | None
    best_epoch: int
    test_ci95_low: float | None
    test_ci95_high: float | None
    checkpoint: str | None
    kinelens_version: str | None


class RecipeRow(SharedColumns):
    """Scores are means over the recipe's runs. `metrics` also has a `_sd` key for each."""

    rank: int | None
    runs: int
    tested_runs: int
    val_accuracy_sd: float | None
    test_accuracy_sd: float | None
    test_macro_f1_sd: float | None
    test_difference: float | None
    p_items: float | None
    p_groups: float | None
    curves: dict[str, Curve]


class Selection(TypedDict):
    name: str
    mode: Literal["min", "max"]


class Comparison(TypedDict):
    ranked: bool
    test_sets: int
    selection_metrics: list[Selection]
    extra_metrics: list[str]
    demo: bool
    settings: list[str]
    recipes: list[RecipeRow]
    runs: list[RunRow]
    notes: list[Note]
    kinelens_version: str
