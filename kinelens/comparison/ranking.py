"""Ranking recipes on validation, and testing each against the first on the test set."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

import numpy as np

from kinelens.comparison.paired_test import apply_holm_correction, compute_paired_p_value
from kinelens.comparison.recipes import find_differing_settings, get_setting, group_recipes
from kinelens.comparison.run_results import RunResults
from kinelens.comparison.schema import Comparison, Curve, Note, RecipeRow, RunRow, SharedColumns
from kinelens.runs.metadata import KINELENS_VERSION, SelectionMetric

_SCORE_KEYS = ("val_accuracy", "test_accuracy", "test_macro_f1")
_COST_KEYS = ("parameters", "flops_per_item", "ms_per_item")
_Recipes = Mapping[str, Sequence[RunResults]]


def rank_runs(runs: Sequence[RunResults]) -> Comparison:
    """Runs that differ only in seed or fold are one recipe.

    Recipes are ranked only if all runs have the same test set and the same selection metric.
    """
    test_set_ids = _assign_test_set_ids(runs)
    recipes = group_recipes(runs, test_set_ids)
    setting_keys = find_differing_settings([group[0] for group in recipes.values()])
    extra_metrics = sorted({name for run in runs for name in run.extra_metrics})
    selections = list(dict.fromkeys(run.selection for run in runs))
    ambiguous_metrics = _find_ambiguous_metrics(runs)
    metric_names = ["macro_f1", "loss", *extra_metrics]
    curve_names = dict.fromkeys([*(s.name for s in selections), "accuracy", "loss", *extra_metrics])
    curve_keys = [*(f"val/{name}" for name in curve_names), "train/accuracy", "train/loss"]
    run_rows = {
        name: [
            _build_run_row(run, name, test_set_ids[run.name], setting_keys, metric_names)
            for run in group
        ]
        for name, group in recipes.items()
    }
    recipe_rows = [
        _build_recipe_row(run_rows[name], {key: _compute_curve(group, key) for key in curve_keys})
        for name, group in recipes.items()
    ]
    test_set_count = max(test_set_ids.values())
    is_ranked = test_set_count == len(selections) == 1
    is_ranked &= selections[0].name not in ambiguous_metrics
    notes = _collect_notes(runs, recipes, is_ranked)
    notes += [{"kind": "other_definition", "metric": name} for name in ambiguous_metrics]
    if is_ranked:
        _assign_ranks(recipe_rows, selections[0])
        _run_paired_tests(recipe_rows, recipes)
    return {
        "ranked": is_ranked,
        "test_sets": test_set_count,
        "selection_metrics": [{"name": s.name, "mode": s.mode} for s in selections],
        "extra_metrics": extra_metrics,
        "demo": any(run.demo for run in runs),
        "settings": setting_keys,
        "recipes": recipe_rows,
        "runs": [row for recipe_row in recipe_rows for row in run_rows[recipe_row["recipe"]]],
        "notes": notes,
        "kinelens_version": KINELENS_VERSION,
    }


def flatten_row(row: SharedColumns) -> dict[str, Any]:
    """Return a row's CSV columns: `metrics` and `settings` are expanded, `curves` omitted."""
    columns: dict[str, Any] = {}
    for key, value in row.items():
        if key != "curves":
            columns |= value if isinstance(value, dict) else {key: value}
    return columns


def _find_ambiguous_metrics(runs: Sequence[RunResults]) -> list[str]:
    """Return the names that denote different metrics or losses in different runs."""
    definitions = {pair for run in runs for pair in run.metric_definitions.items()}
    counts = Counter(name for name, _ in definitions)
    return sorted(name for name, count in counts.items() if count > 1)


def _assign_test_set_ids(runs: Sequence[RunResults]) -> dict[str, int]:
    groups: list[list[RunResults]] = []
    # Runs without known test items go last, so that they cannot join two different test sets.
    for run in sorted(runs, key=lambda run: not run.test_items):
        group = next((group for group in groups if any(map(run.shares_test_set, group))), [])
        if not group:
            groups.append(group)
        group.append(run)
    return {run.name: index + 1 for index, group in enumerate(groups) for run in group}


def _collect_notes(runs: Sequence[RunResults], recipes: _Recipes, is_ranked: bool) -> list[Note]:
    notes: list[Note] = [
        {"kind": "repeated", "run": run.name}
        for group in recipes.values()
        for index, run in enumerate(group)
        if any((run.seed, run.fold) == (other.seed, other.fold) for other in group[:index])
    ]
    # A standalone checkpoint has the validation items of a run with the same training items.
    inferred_digests = {r.training_digest: r.validation_digest for r in runs if r.validation_digest}
    validation_sets = {
        frozenset(
            run.validation_digest or inferred_digests.get(run.training_digest, run.training_digest)
            for run in group
        )
        for group in recipes.values()
    }
    if is_ranked and len(validation_sets) > 1:
        notes.append({"kind": "other_validation"})
    if is_ranked and len(recipes) > 1 and runs[0].is_segmentation:
        notes.append({"kind": "no_paired_test"})
    if any(run.is_detection for run in runs):
        notes.append({"kind": "detection"})
    return notes


def _build_run_row(
    run: RunResults, recipe: str, test_set: int, setting_keys: list[str], metric_names: list[str]
) -> RunRow:
    ci_low, ci_high = run.test_metrics.get("accuracy_ci95") or (None, None)
    metrics = {}
    for name in metric_names:
        metrics[f"val_{name}"] = run.best_row.get(f"val/{name}")
        metrics[f"test_{name}"] = run.test_metrics.get(name)
    return {
        "run": run.name,
        "recipe": recipe,
        "seed": run.seed,
        "fold": run.fold,
        "epochs": len(run.history) or None,
        "best_epoch": int(run.best_row["epoch"]),
        "selection_metric": run.selection.name,
        "val_accuracy": run.best_row.get("val/accuracy"),
        "test_accuracy": run.test_metrics.get("accuracy"),
        "test_ci95_low": ci_low,
        "test_ci95_high": ci_high,
        "test_macro_f1": metrics.pop("test_macro_f1"),
        "metrics": metrics,
        "test_n": len(run.test_items),
        "test_groups": len({item.group for item in run.test_items}),
        "test_set": test_set,
        "parameters": run.parameter_count,
        "flops_per_item": run.flop_count,
        "ms_per_item": run.latency_ms,
        "checkpoint": run.checkpoint_digest,
        "kinelens_version": run.kinelens_version,
        "demo": run.demo,
        "clip_level_split": run.clip_level_split,
        "unfinished": run.unfinished,
        "settings": {key: get_setting(run, key) for key in setting_keys},
    }


def _build_recipe_row(run_rows: list[RunRow], curves: dict[str, Curve]) -> RecipeRow:
    first_row: Mapping[str, Any] = run_rows[0]
    flat_rows = [flatten_row(row) for row in run_rows]

    def collect_values(key: str) -> list[float]:
        return [row[key] for row in flat_rows if row[key] is not None]

    def aggregate_scores(keys: Iterable[str]) -> dict[str, float | None]:
        scores = {}
        for key in keys:
            values = collect_values(key)
            scores[key] = round(statistics.fmean(values), 6) if values else None
            scores[f"{key}_sd"] = round(statistics.stdev(values), 6) if len(values) > 1 else None
        return scores

    row = {
        "rank": None,
        "recipe": first_row["recipe"],
        "runs": len(run_rows),
        "tested_runs": len(collect_values("test_accuracy")),
        "selection_metric": first_row["selection_metric"],
        **aggregate_scores(_SCORE_KEYS),
        "metrics": aggregate_scores(first_row["metrics"]),
        **dict.fromkeys(("test_difference", "p_items", "p_groups")),
        **{key: min(collect_values(key), default=None) for key in _COST_KEYS},
        **{key: first_row[key] for key in ("test_n", "test_groups", "test_set")},
        **{key: first_row[key] for key in ("demo", "clip_level_split", "unfinished", "settings")},
        "curves": curves,
    }
    return cast(RecipeRow, row)


def _compute_curve(runs: Sequence[RunResults], metric_key: str) -> Curve:
    values_by_epoch = defaultdict(list)
    for row in (row for run in runs for row in run.history if metric_key in row):
        values_by_epoch[row["epoch"]].append(row[metric_key])
    return [
        [epoch, statistics.fmean(values), min(values), max(values)]
        for epoch, values in sorted(values_by_epoch.items())
    ]


def _assign_ranks(rows: list[RecipeRow], selection: SelectionMetric) -> None:
    """Sort by validation alone, so that the test scores stay unbiased. Ties share a rank."""

    def get_score(row: RecipeRow) -> float:
        value = flatten_row(row).get(f"val_{selection.name}")
        return -np.inf if value is None else selection.sign * value

    rows.sort(key=get_score, reverse=True)
    scores = [get_score(row) for row in rows]
    for row, score in zip(rows, scores, strict=True):
        row["rank"] = None if score == -np.inf else scores.index(score) + 1


def _run_paired_tests(rows: list[RecipeRow], recipes: _Recipes) -> None:
    """Compare each recipe's test accuracy with that of the first."""
    first_row, *other_rows = rows
    masks = {
        name: np.array([run.correct_mask for run in group if run.correct_mask])
        for name, group in recipes.items()
    }
    for row in other_rows:
        if row["test_accuracy"] is not None and first_row["test_accuracy"] is not None:
            row["test_difference"] = round(row["test_accuracy"] - first_row["test_accuracy"], 6)
    first_mask, items = masks[first_row["recipe"]], recipes[first_row["recipe"]][0].test_items
    paired_rows = [row for row in other_rows if first_mask.size and masks[row["recipe"]].size]

    def compute_p_values(cluster_ids: Sequence[int | str]) -> list[float]:
        p_values = [
            compute_paired_p_value(first_mask, masks[row["recipe"]], cluster_ids)
            for row in paired_rows
        ]
        return [float(f"{p_value:.4g}") for p_value in apply_holm_correction(p_values)]

    item_p_values = compute_p_values(range(len(items)))
    group_p_values = compute_p_values([item.group for item in items])
    for row, p_items, p_groups in zip(paired_rows, item_p_values, group_p_values, strict=True):
        row["p_items"], row["p_groups"] = p_items, p_groups
