"""A comparison as runs.csv, recipes.csv, table.md, table.tex and report.html."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kinelens.comparison.ranking import flatten_row
from kinelens.comparison.recipes import format_setting, format_short_setting
from kinelens.comparison.schema import Comparison, Curve, SharedColumns
from kinelens.formats.table import write_table
from kinelens.reports.comparison_text import MISSING_VALUE, ComparisonText
from kinelens.reports.page import Language, write_page
from kinelens.reports.paper_tables import format_latex_table, format_markdown_table

_CHART_WIDTH, _CHART_HEIGHT = 440, 200
# The Okabe-Ito palette without yellow, which has too little contrast on white.
_COLORS = "#0072b2 #e69f00 #009e73 #cc79a7 #56b4e9 #d55e00 #333333".split()
_DASH_PATTERNS = ("none", "6 3", "2 3", "8 3 2 3")


@dataclass(frozen=True)
class _Chart:
    """In SVG coordinates. `lines` and `bands` hold a `points` attribute per recipe."""

    x_ticks: dict[str, float]
    y_ticks: dict[str, float]
    lines: list[str]
    bands: list[str]


def write_comparison(comparison: Comparison, directory: Path, language: Language = "en") -> None:
    text = ComparisonText(comparison, language)
    _write_rows(directory / "runs.csv", comparison["runs"])
    _write_rows(directory / "recipes.csv", comparison["recipes"])
    _write_paper_tables(text, directory)
    _write_report(text, directory / "report.html")


def _write_rows(path: Path, rows: Sequence[SharedColumns]) -> None:
    flat_rows = [flatten_row(row) for row in rows]
    cells = [
        [format_setting(cell) if isinstance(cell, bool | list) else cell for cell in row.values()]
        for row in flat_rows
    ]
    write_table(path, list(flat_rows[0]), cells)


def _write_paper_tables(text: ComparisonText, directory: Path) -> None:
    columns, findings = text.build_recipe_table(), text.list_findings()
    rows = [[text.format_heading(key) for key in columns], *zip(*columns.values(), strict=True)]
    notes = findings[1:2] if text.comparison["ranked"] else findings
    notes.append(text.translate("scores_method"))
    notes += [text.translate("paired_test_method")] * ("p_groups" in columns)
    formatters = {"table.md": format_markdown_table, "table.tex": format_latex_table}
    for file_name, format_table in formatters.items():
        content = format_table(rows, [key == "recipe" for key in columns], notes)
        (directory / file_name).write_text(content, encoding="utf-8")


def _write_report(text: ComparisonText, path: Path) -> None:
    curves = [recipe["curves"] for recipe in text.comparison["recipes"]]
    write_page(
        path,
        "comparison.html",
        text.language,
        **text.comparison,
        format_setting=lambda value: (
            MISSING_VALUE if value is None else format_short_setting(value)
        ),
        text=text,
        translate=text.translate,
        strokes=[_get_stroke(index) for index in range(len(curves))],
        charts={key: _build_chart([by_key[key] for by_key in curves]) for key in curves[0]},
        width=_CHART_WIDTH,
        height=_CHART_HEIGHT,
    )


def _get_stroke(recipe_index: int) -> dict[str, str]:
    dash_index, color_index = divmod(recipe_index, len(_COLORS))
    dash_pattern = _DASH_PATTERNS[dash_index % len(_DASH_PATTERNS)]
    return {"stroke": _COLORS[color_index], "stroke-dasharray": dash_pattern}


def _build_chart(curves: Sequence[Curve]) -> _Chart | None:
    from matplotlib.ticker import MaxNLocator

    if not (points := [point for curve in curves for point in curve]):
        return None
    epochs, _, minima, maxima = zip(*points, strict=True)
    tick_steps = [1, 2, 5, 10]
    x_ticks = MaxNLocator(6, steps=tick_steps, integer=True).tick_values(0, max(*epochs, 1))
    y_range = min(minima), max(*maxima, min(minima) + 0.01)
    y_ticks = MaxNLocator(5, steps=tick_steps).tick_values(*y_range)

    def scale_x(epoch: float) -> float:
        return round(_CHART_WIDTH * epoch / x_ticks[-1], 1)

    def scale_y(value: float) -> float:
        return round(_CHART_HEIGHT * (y_ticks[-1] - value) / (y_ticks[-1] - y_ticks[0]), 1)

    def format_points(curve: Curve, column_index: int) -> str:
        return " ".join(f"{scale_x(point[0])},{scale_y(point[column_index])}" for point in curve)

    return _Chart(
        x_ticks={f"{tick:g}": scale_x(tick) for tick in x_ticks},
        y_ticks={f"{round(tick, 9):g}": scale_y(tick) for tick in y_ticks},
        # The last point is repeated, so that a curve of one epoch renders as a dot.
        lines=[format_points(curve + curve[-1:], 1) for curve in curves],
        bands=[f"{format_points(curve, 2)} {format_points(curve[::-1], 3)}" for curve in curves],
    )
