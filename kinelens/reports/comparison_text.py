"""A comparison's findings and tables as localized text, for the report, console and papers."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from kinelens.comparison.ranking import flatten_row
from kinelens.comparison.schema import Comparison, RecipeRow, SharedColumns
from kinelens.reports.page import Language

MISSING_VALUE = "–"
_SIGNIFICANCE_LEVEL = 0.05
_FLAG_KEYS = ("demo", "clip_level_split", "unfinished")
_PERCENT_METRICS = ("accuracy", "macro_f1", "top5_accuracy")
_COST_DIVISORS = {"parameters": 1e6, "flops_per_item": 1e9}


@cache
def _load_messages() -> dict[str, list[str]]:
    return yaml.safe_load(Path(__file__).with_name("comparison_messages.yaml").read_bytes())


class ComparisonText:
    def __init__(self, comparison: Comparison, language: Language) -> None:
        self.comparison, self.language = comparison, language
        self._selection_names = [metric["name"] for metric in comparison["selection_metrics"]]
        metric_names = [*self._selection_names, "accuracy", *comparison["extra_metrics"]]
        self._score_keys = [
            *(f"val_{name}" for name in metric_names),
            *(f"test_{name}" for name in ("accuracy", "macro_f1", *metric_names)),
        ]

    def translate(self, message_id: str, **values: object) -> str:
        return _load_messages()[message_id][self.language == "zh"].format(**values)

    def format_heading(self, key: str) -> str:
        """`key` is a column such as `test_top2`, or a curve such as `val/top2`."""
        if key in _load_messages():
            return self.translate(key)
        split = "val" if key.startswith("val") else "test"
        return self.translate(f"{split}_metric", metric=key[len(split) + 1 :])

    def list_findings(self) -> list[str]:
        """The headline, followed by its evidence."""
        comparison, recipes = self.comparison, self.comparison["recipes"]
        if comparison["test_sets"] > 1:
            headline = self.translate("not_ranked", count=comparison["test_sets"])
            return [headline, self.translate("not_ranked_reason")]
        if not comparison["ranked"]:
            headline = self.translate("mixed_selection", metrics=", ".join(self._selection_names))
            return [headline, self.translate("mixed_selection_reason")]
        if not (best_recipes := [recipe for recipe in recipes if recipe["rank"] == 1]):
            return [self.translate("no_validation")]
        (selection,), first_row = comparison["selection_metrics"], flatten_row(recipes[0])
        headline_id = "best" if len(best_recipes) == 1 else "tied"
        findings = [
            self.translate(headline_id, recipe=self._join_names(best_recipes)),
            self.translate(f"ranked_by_{selection['mode']}", metric=selection["name"]),
        ]
        if first_row["tested_runs"]:
            accuracy = self._format_cell(first_row, "test_accuracy") + "%"
            findings.append(self.translate("scores", **first_row, accuracy=accuracy))
        return findings + self._describe_paired_tests()

    def list_notes(self) -> list[str]:
        return [self.translate(note["kind"], **note) for note in self.comparison["notes"]]

    def build_recipe_table(self) -> dict[str, list[str]]:
        """Return the cells of each column by its key, without empty columns."""
        keys = [
            *("rank", "recipe", "runs"),
            *["test_set", "test_n"] * (self.comparison["test_sets"] > 1),
            *["selection_metric"] * (len(self._selection_names) > 1),
            *self._score_keys,
            *("test_difference", "p_items", "p_groups", *_COST_DIVISORS, "ms_per_item"),
        ]
        return self._build_table(self.comparison["recipes"], keys)

    def build_run_table(self) -> dict[str, list[str]]:
        keys = ["run", "recipe", "seed", "fold", "epochs", "best_epoch", *self._score_keys]
        keys.insert(keys.index("test_accuracy") + 1, "test_ci95")
        return self._build_table(self.comparison["runs"], keys)

    def format_console_summary(self) -> str:
        table = self.build_recipe_table()
        validation_keys = [f"val_{name}" for name in self._selection_names]
        columns = [
            [self.format_heading(key), *table[key]]
            for key in dict.fromkeys(("rank", "runs", *validation_keys, "test_accuracy"))
            if key in table
        ]
        widths = [max(map(len, column)) + 2 for column in columns]
        lines = [
            "".join(map(str.rjust, cells, widths, strict=True)) + f"  {name}"
            for name, *cells in zip(["Recipe", *table["recipe"]], *columns, strict=True)
        ]
        return "\n".join([*lines, *self.list_findings(), *self.list_notes()])

    def _describe_paired_tests(self) -> list[str]:
        recipes = self.comparison["recipes"]
        p_values = [(row, row["p_groups"]) for row in recipes if row["p_groups"] is not None]
        significant_rows = [row for row, p_value in p_values if p_value < _SIGNIFICANCE_LEVEL]
        if p_values and not significant_rows:
            # The minimum attainable p is 2 / 2^groups, multiplied by the number of comparisons.
            min_p_value = len(p_values) * 2.0 ** (1 - recipes[0]["test_groups"])
            is_underpowered = min_p_value >= _SIGNIFICANCE_LEVEL
            return [self.translate("too_few_groups" if is_underpowered else "no_difference")]
        return [
            self.translate(message_id, recipes=self._join_names(rows))
            for message_id, sign in (("higher_than", -1), ("lower_than", 1))
            if (rows := [r for r in significant_rows if (r["test_difference"] or 0) * sign > 0])
        ]

    def _build_table(
        self, rows: Sequence[SharedColumns], keys: Sequence[str]
    ) -> dict[str, list[str]]:
        flat_rows = [flatten_row(row) for row in rows]
        columns = {key: [self._format_cell(row, key) for row in flat_rows] for key in keys}
        return {key: cells for key, cells in columns.items() if set(cells) != {MISSING_VALUE}}

    def _join_names(self, recipes: Sequence[RecipeRow]) -> str:
        separator = "、" if self.language == "zh" else "; "
        return separator.join(self._format_cell(recipe, "recipe") for recipe in recipes)

    def _format_cell(self, row: Mapping[str, Any], key: str) -> str:
        if (value := row["test_ci95_low" if key == "test_ci95" else key]) is None:
            return MISSING_VALUE
        match key:
            case "recipe":
                flags = (self.translate(flag) for flag in _FLAG_KEYS if row[flag])
                return value + "".join(f" ({flag})" for flag in flags)
            case "test_ci95":
                return f"{100 * value:.1f}–{100 * row['test_ci95_high']:.1f}"
            case "test_difference":
                return f"{100 * value:+.1f}"
            case "p_items" | "p_groups":
                return "<0.001" if value < 0.001 else f"{value:.3f}"
            case "ms_per_item":
                return f"{value:.1f}"
            case _ if key in _COST_DIVISORS:
                return f"{float(f'{value / _COST_DIVISORS[key]:.3g}'):g}"
            case _ if key in self._score_keys:
                scale, decimals = (100, 1) if key.partition("_")[2] in _PERCENT_METRICS else (1, 3)
                numbers = (number for number in (value, row.get(f"{key}_sd")) if number is not None)
                return " ± ".join(f"{scale * number:.{decimals}f}" for number in numbers)
        return str(value)
