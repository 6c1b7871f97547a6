"""lessons.xlsx: worksheets of the lessons, of the trends, and of the teachers' time."""

from collections.abc import Sequence
from datetime import date
from functools import partial
from pathlib import Path

from kinelens.analysis.term.records import LessonRecord
from kinelens.analysis.term.term import Term, TimeBudget
from kinelens.analysis.term.trends import MEASURES, IntervalEstimate, Trend, get_estimate
from kinelens.formats.workbook import Percentage, Workbook
from kinelens.reports.st_analysis import CHART_SIZE, add_rt_ch_chart, format_modes
from kinelens.reports.term_text import TermText

_CHECKED_COLOR, _FAILED_COLOR = "#d9f2e7", "#e2e6e9"
_TREND_CHART_SIZE = {"width": 620, "height": 280}


def write_term_workbook(
    path: Path, term: Term, text: TermText, issue_text: str, detail_names: Sequence[str]
) -> None:
    translate = text.translate
    with Workbook(path) as workbook:
        workbook.add_worksheet(translate("term_lessons"))
        workbook.write_title(translate("term_title"))
        workbook.add_row(issue_text)
        workbook.add_row(translate("term_caution"))
        if any(record.demo for record in term.records):
            workbook.add_row(translate("demo"), bold=True)
        _write_lessons(workbook, term.records, text, detail_names)
        if term.trends:
            workbook.add_worksheet(translate("term_trends"))
            _write_trends(workbook, term.trends, text)
            workbook.add_worksheet(translate("term_charts"), first_column_width=24)
        records = {record.lesson: record for record in term.records}
        for trend in term.trends:
            _write_trend_chart(workbook, trend, [records[name] for name in trend.lessons], text)
        if term.teachers:
            workbook.add_worksheet(translate("term_budgets"), first_column_width=28)
            workbook.add_row(translate("term_budget_note"))
        for budget in term.teachers:
            _write_budget(workbook, budget, text)


def _write_lessons(
    workbook: Workbook, records: Sequence[LessonRecord], text: TermText, detail_names: Sequence[str]
) -> None:
    translate = text.translate
    widths = {translate("term_lesson"): 18}
    widths |= {translate(f"term_{name}"): 12 for name in detail_names}
    widths |= {translate("term_minutes"): 9, translate("term_seats"): 7}
    for measure in MEASURES:
        widths |= dict.fromkeys(_list_estimate_titles(translate(f"term_{measure}"), text), 10)
    check_column = len(widths)
    widths |= {translate(f"term_{key}"): 12 for key in ("spot_check", "grade", "grade_range")}
    widths |= {"Rt": 6, "Ch": 6, translate("term_mode"): 18, translate("term_note"): 34}
    widths |= {translate("register_model_digest"): 18, translate("register_kinelens_version"): 9}
    rows = []
    for record in records:
        details = vars(record) | {"date": _parse_date(record)}
        cells = [record.lesson, *(details[name] for name in detail_names)]
        cells += [record.seconds and round(record.seconds / 60, 1), record.seats]
        for measure in MEASURES:
            cells += _to_cells(get_estimate(record, measure))
        cells += [text.format_checks(record), record.grade, text.format_grade_range(record)]
        cells += [rate and round(rate, 2) for rate in (record.rt, record.ch)]
        cells += [text.format_mode(record), text.format_note(record)]
        rows.append([*cells, record.model_digest, record.kinelens_version])
    colors = [_CHECKED_COLOR if r.grade else _FAILED_COLOR if r.error else None for r in records]
    workbook.write_printable_table(widths, rows, colors, check_column)


def _write_trends(workbook: Workbook, trends: Sequence[Trend], text: TermText) -> None:
    translate = text.translate
    workbook.add_row(translate("term_trend_method"))
    keys = "group", "name", "measure", "lesson_count", "checked_count"
    titles = [translate(f"term_{key}") for key in keys]
    for key in ("term_mean", "term_change"):
        titles += _list_estimate_titles(translate(key), text)
    rows = [
        [
            *(translate(f"term_by_{trend.kind}"), trend.name, translate(f"term_{trend.measure}")),
            *(len(trend.lessons), trend.checked_count),
            *_to_cells(trend.mean),
            *_to_cells(trend.change),
            text.format_direction(trend),
        ]
        for trend in trends
    ]
    widths = dict.fromkeys(titles, 13) | {translate("term_direction"): 22}
    workbook.write_printable_table(widths, rows, [None] * len(rows), 0)


def _write_trend_chart(
    workbook: Workbook, trend: Trend, records: Sequence[LessonRecord], text: TermText
) -> None:
    """Write the trend's lessons, and beside them a chart with their intervals as error bars."""
    translate, title_row = text.translate, workbook.row_index
    measure_title = translate(f"term_{trend.measure}")
    workbook.add_row(f"{trend.name or translate('term_by_all')} · {measure_title}", bold=True)
    keys = "term_lesson", "term_date", "term_below", "term_above"
    titles = list(map(translate, keys))
    workbook.add_aligned_row(*titles[:2], measure_title, *titles[2:], bold=True)
    first_row, has_dates = workbook.row_index, bool(trend.first_date)
    records = sorted(records, key=lambda record: record.date or "~")
    for record in records:
        value, low, high = get_estimate(record, trend.measure) or (0, 0, 0)
        fractions = map(Percentage, (value, value - low, high - value))
        workbook.add_row(record.lesson, _parse_date(record), *fractions)
    last_row = first_row + sum(bool(record.date) or not has_dates for record in records) - 1
    get_column = partial(workbook.get_range, first_row, last_row)
    error_bars = {"type": "custom", "line": {"color": "#8d949b"}}
    error_bars |= {"minus_values": workbook.get_formula(first_row, last_row, 3)}
    error_bars |= {"plus_values": workbook.get_formula(first_row, last_row, 4)}
    marker = {"type": "circle", "size": 7, "fill": {"color": "#0072b2"}, "border": {"none": True}}
    series: dict[str, object] = {
        "categories": get_column(1 if has_dates else 0),
        "values": get_column(2),
    }
    series |= {"marker": marker, "line": {"none": True}, "y_error_bars": error_bars}
    workbook.add_chart(
        {"type": "scatter" if has_dates else "line"},
        [series],
        (title_row, 5),
        title={"name": workbook.get_range(title_row, title_row, 0), "name_font": {"size": 11}},
        x_axis={"num_format": "mm-dd"} if has_dates else {},
        y_axis={"min": 0, "max": 1, "major_unit": 0.25, "num_format": "0%"},
        legend={"none": True},
        size=_TREND_CHART_SIZE,
    )
    workbook.skip_image_rows(_TREND_CHART_SIZE["height"], title_row)


def _write_budget(workbook: Workbook, budget: TimeBudget, text: TermText) -> None:
    translate = text.translate
    workbook.add_row()
    title_row = workbook.row_index
    workbook.add_row(budget.teacher or translate("term_no_teacher"), bold=True)
    if budget.is_unchecked:
        workbook.add_row(translate("st_source_prompts"))
    workbook.add_aligned_row(
        *map(translate, ("term_action", "term_minutes", "term_share")), bold=True
    )
    for _, title, minutes, fraction in text.list_budget_rows(budget):
        workbook.add_row(title, minutes, Percentage(fraction))
    workbook.add_row()
    workbook.add_aligned_row(
        translate("term_lesson"), "Rt", "Ch", translate("term_mode"), bold=True
    )
    first_row = workbook.row_index
    for lesson, analysis in budget.analyses.items():
        # A lesson with no Ch has no point in the chart.
        rates = [] if analysis["ch"] is None else [analysis["rt"], analysis["ch"]]
        cells = [rate and round(rate, 3) for rate in rates] or [None, None]
        workbook.add_aligned_row(
            lesson, *cells, format_modes(analysis["possible_modes"], text.language)
        )
    rt, ch = (workbook.get_range(first_row, workbook.row_index - 1, column) for column in (1, 2))
    add_rt_ch_chart(workbook, rt, ch, (title_row + 2, 5), text.language)
    workbook.skip_image_rows(CHART_SIZE["height"], title_row + 2)


def _list_estimate_titles(name: str, text: TermText) -> list[str]:
    return [name, *(text.translate(key, name=name) for key in ("term_low", "term_high"))]


def _to_cells(estimate: IntervalEstimate | None) -> list[Percentage | None]:
    return [*map(Percentage, estimate)] if estimate else [None] * 3


def _parse_date(record: LessonRecord) -> date | None:
    return date.fromisoformat(record.date) if record.date else None
