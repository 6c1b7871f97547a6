import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest

from kinelens.comparison.paired_test import apply_holm_correction, compute_paired_p_value
from kinelens.comparison.ranking import rank_runs
from kinelens.comparison.run_results import HeldOutItem, RunResults
from kinelens.reports.comparison import write_comparison
from kinelens.runs.metadata import SelectionMetric
from tests.reports.test_reports import page  # noqa: F401
from tests.support import read_csv_rows

TEST_ITEMS = [HeldOutItem(f"{index:02}.mp4", 0.5, "a", f"g{index // 2}") for index in range(20)]
HTML_PAYLOAD = "<img src=x onerror=alert(1)>"


def create_run(
    name, learning_rate, seed, val_accuracy, correct_count, logged_metrics=None, **fields
):
    """A run that classifies the first `correct_count` test items correctly."""
    row = {"epoch": 0, "val/accuracy": val_accuracy, "train/loss": 1.0, **(logged_metrics or {})}
    run = RunResults(
        name,
        "rods",
        {"model.optimizer.lr": learning_rate, "data.size": 32},
        row,
        [row],
        seed,
        data_origins={"site"},
        validation_digest="v",
        test_items=TEST_ITEMS,
        correct_mask=[index < correct_count for index in range(len(TEST_ITEMS))],
        test_metrics={"accuracy": correct_count / len(TEST_ITEMS)},
    )
    return replace(run, **fields)


def read_reports(comparison):
    write_comparison(comparison, Path())
    return [Path(name).read_text("utf-8") for name in ("report.html", "table.md", "table.tex")]


def test_the_paired_test_of_single_runs_equals_mcnemars_test():
    mask_a, mask_b = np.random.default_rng(0).random((2, 1, 300)) < [[[0.8]], [[0.7]]]
    expected = binomtest(int((mask_a & ~mask_b).sum()), int((mask_a != mask_b).sum())).pvalue
    assert compute_paired_p_value(mask_a, mask_b, range(300)) == pytest.approx(expected)
    assert compute_paired_p_value(mask_a, mask_a, range(300)) == 1


def test_the_paired_test_of_seeds_and_groups_equals_exhaustive_enumeration():
    rng = np.random.default_rng(1)
    mask_a, mask_b = rng.random((3, 24)) < 0.8, rng.random((2, 24)) < 0.5
    differences = (mask_a.mean(axis=0) - mask_b.mean(axis=0)).reshape(8, 3).sum(axis=1)
    statistics = np.abs(np.array(list(itertools.product([1, -1], repeat=8))) @ differences)
    expected = (statistics >= abs(differences.sum()) - 1e-9).mean()
    assert compute_paired_p_value(mask_a, mask_b, np.arange(24) // 3) == pytest.approx(expected)
    assert apply_holm_correction([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_seeds_are_pooled_and_only_validation_ranks():
    runs = [
        create_run("a", 0.1, 0, 0.7, 20),
        create_run("b", 0.2, 0, 0.8, 4),
        create_run("c", 0.2, 1, 0.9, 6),
    ]
    comparison = rank_runs(runs)
    first_recipe, second_recipe = comparison["recipes"]
    assert comparison["settings"] == ["model.optimizer.lr"]
    assert (first_recipe["recipe"], first_recipe["rank"], first_recipe["runs"]) == (
        "rods lr=0.2",
        1,
        2,
    )
    assert (first_recipe["test_accuracy"], first_recipe["test_accuracy_sd"]) == (0.25, 0.070711)
    assert first_recipe["curves"]["val/accuracy"] == [[0, pytest.approx(0.85), 0.8, 0.9]]
    assert (second_recipe["rank"], second_recipe["test_difference"]) == (2, 0.75)
    assert second_recipe["test_accuracy_sd"] is None
    assert [second_recipe["p_items"], second_recipe["p_groups"]] == pytest.approx(
        [2**-15, 2**-7], rel=1e-3
    )
    assert "is lower than that of: rods lr=0.1" in read_reports(comparison)[0]


@pytest.mark.parametrize(("mode", "expected_order"), [("min", "bca"), ("max", "acb")])
def test_the_selection_metric_ranks_in_its_direction(mode, expected_order):
    fields = {"selection": SelectionMetric("ece", mode)}
    fields["test_metrics"] = {"accuracy": 0.5, "ece": 0.125, "extra_metrics": ["ece"]}
    runs = [
        create_run(name, ece, 0, val_accuracy, 10, {"val/ece": ece}, **fields)
        for name, ece, val_accuracy in (("a", 0.3, 0.8), ("b", 0.0, 0.7), ("c", 0.2, 0.9))
    ]
    comparison = rank_runs(runs)
    assert [row["run"] for row in comparison["runs"]] == list(expected_order)
    for report in read_reports(comparison):
        assert all(text in report for text in ("Validation ece", "Test ece", "0.125"))
        assert ("lower is better" in report) == (mode == "min")
    for file_name in ("runs.csv", "recipes.csv"):
        row = read_csv_rows(file_name)[1]
        assert (row["selection_metric"], row["val_ece"], row["test_ece"]) == ("ece", "0.2", "0.125")


@pytest.mark.parametrize(
    "fields", [{"selection": SelectionMetric()}, {"metric_definitions": {"loss": "focal"}}]
)
def test_different_selection_metrics_are_not_ranked(fields):
    defaults = {"selection": SelectionMetric("loss", "min"), "metric_definitions": {"loss": "null"}}
    run_a = create_run("a", 0.1, 0, 0.7, 9, {"val/loss": 1.0}, **defaults)
    run_b = create_run("b", 0.2, 0, 0.8, 9, {"val/loss": 0.5}, **defaults | fields)
    comparison = rank_runs([run_a, run_b])
    assert [(row["rank"], row["p_items"]) for row in comparison["recipes"]] == [(None, None)] * 2
    for report in read_reports(comparison):
        assert "do not share one selection metric" in report


def test_a_setting_that_an_earlier_release_lacks_equals_its_default():
    old_run = create_run("old", 0.1, 0, 0.7, 9)
    defaults = {"model.selection_metric": "accuracy", "model.compile": False, "model.loss": None}
    new_run = replace(old_run, name="new", seed=1, settings=old_run.settings | defaults)
    other_run = replace(new_run, name="other", settings=new_run.settings | {"data.test_views": 3})
    recipes = rank_runs([old_run, new_run, other_run])["recipes"]
    run_counts = {recipe["recipe"]: recipe["runs"] for recipe in recipes}
    assert run_counts == {"rods test_views=1": 2, "rods test_views=3": 1}


@pytest.mark.parametrize(
    "fields",
    [
        {"data_origins": {"another site"}},
        {"test_items": TEST_ITEMS[1:]},
        {"test_items": [TEST_ITEMS[0]._replace(label="b"), *TEST_ITEMS[1:]]},
        {"test_items": [TEST_ITEMS[0]._replace(midpoint_seconds=9), *TEST_ITEMS[1:]]},
        {"is_segmentation": True},
    ],
)
def test_different_test_sets_are_neither_ranked_nor_pooled(fields):
    runs = [create_run("a", 0.1, 0, 0.7, 9), create_run("b", 0.1, 1, 0.8, 9, **fields)]
    comparison = rank_runs(runs)
    assert [(row["rank"], row["p_items"]) for row in comparison["recipes"]] == [(None, None)] * 2
    for report in read_reports(comparison):
        assert "Not ranked" in report


def test_segmentation_runs_are_ranked_without_a_paired_test():
    fields = {"is_segmentation": True, "correct_mask": []}
    runs = [create_run("a", 0.1, 0, 0.7, 9, **fields), create_run("b", 0.2, 0, 0.8, 4, **fields)]
    comparison = rank_runs(runs)
    second_recipe = comparison["recipes"][1]
    assert (second_recipe["rank"], second_recipe["test_difference"], second_recipe["p_groups"]) == (
        2,
        0.25,
        None,
    )
    assert "no paired test" in read_reports(comparison)[0]


def test_a_repeated_seed_and_different_validation_items_are_noted():
    runs = [create_run(name, 0.1, 0, 0.7, 9) for name in "ab"]
    notes = rank_runs([*runs, create_run("c", 0.2, 0, 0.7, 9, validation_digest="w")])["notes"]
    assert notes == [{"kind": "repeated", "run": "b"}, {"kind": "other_validation"}]


@pytest.mark.parametrize(("language", "demo_label"), [("en", "(demo)"), ("zh", "(演示)")])
def test_names_are_escaped_and_demos_are_labelled(page, language, demo_label):  # noqa: F811
    runs = [
        create_run("=1+1", HTML_PAYLOAD, 0, 0.9, 9, config_name=HTML_PAYLOAD, demo=True),
        create_run("b", 0.1, 0, 0.5, 9, config_name=r"[a]|50%_\input{x}"),
    ]
    write_comparison(rank_runs(runs), Path(), language)
    page.goto(Path("report.html").resolve().as_uri())
    assert page.inner_text("h1").endswith(f"{HTML_PAYLOAD} {demo_label}")
    assert (page.locator("img").count(), page.locator(".demo").count()) == (0, 1)
    assert page.locator("polyline").count() == 4
    cells = [(row["run"], row["demo"]) for row in read_csv_rows("runs.csv")]
    assert cells == [("'=1+1", "true"), ("b", "false")]
    markdown, latex = (Path(name).read_text("utf-8") for name in ("table.md", "table.tex"))
    assert r"\[a\]\|50%\_\\input{x}" in markdown
    assert r"{[}a{]}\textbar{}50\%\_\textbackslash{}input\{x\}" in latex
    assert demo_label in markdown and demo_label in latex
