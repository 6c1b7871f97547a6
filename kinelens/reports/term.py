"""Writing a term as lessons.csv, lessons.xlsx and report.html."""

from collections import defaultdict
from dataclasses import asdict, fields
from datetime import date, datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from kinelens.analysis.term.records import LessonRecord
from kinelens.analysis.term.term import Term
from kinelens.analysis.term.trends import IntervalEstimate, Trend, get_estimate
from kinelens.formats.lessons import LessonDetails
from kinelens.formats.table import write_table
from kinelens.reports.page import Language, write_page
from kinelens.reports.st_analysis import MODE_BOUNDARIES
from kinelens.reports.term_text import TermText
from kinelens.reports.term_workbook import write_term_workbook
from kinelens.reports.timeline import assign_colors
from kinelens.reports.translation import format_error_cell

_MAX_TICK_COUNT = 5
_POINT_SPACING = 0.022  # Between lessons on one date, as a fraction of the axis.


class _Point(NamedTuple):
    """`x` is a fraction of the axis."""

    x: float
    estimate: IntervalEstimate
    record: LessonRecord


class _TimeAxis:
    """One axis for all charts: the term's dates or, if it has none, the order of its lessons."""

    def __init__(self, records: list[LessonRecord]) -> None:
        self._records = {record.lesson: record for record in records}
        days = {r.lesson: date.fromisoformat(r.date).toordinal() for r in records if r.date}
        self.has_dates = bool(days)
        self._values = days or {record.lesson: n for n, record in enumerate(records, start=1)}
        values = self._values.values() or [1]
        self._first, self._last = min(values), max(values)

    def list_ticks(self) -> list[tuple[float, str]]:
        step = (self._last - self._first) / (_MAX_TICK_COUNT - 1)
        values = sorted({round(self._first + index * step) for index in range(_MAX_TICK_COUNT)})
        pattern = "%m-%d" if self._last - self._first < 300 else "%Y-%m"
        return [
            (self._scale(v), date.fromordinal(v).strftime(pattern) if self.has_dates else str(v))
            for v in values
        ]

    def list_points(self, trend: Trend) -> list[_Point]:
        records_by_value = defaultdict(list)
        for name in filter(self._values.__contains__, trend.lessons):
            records_by_value[self._values[name]].append(self._records[name])
        points = []
        for value, records in records_by_value.items():
            spacing = min(_POINT_SPACING, 0.08 / len(records))
            for index, record in enumerate(records):
                x = self._scale(value) + spacing * (index - (len(records) - 1) / 2)
                if estimate := get_estimate(record, trend.measure):
                    points.append(_Point(x, estimate, record))
        return points

    def compute_fit_line(self, trend: Trend) -> list[tuple[float, float]]:
        """Return the ends of the fitted line, which passes through the mean of the points."""
        if not trend.change:
            return []
        points = self.list_points(trend)
        xs = [self._scale(self._values[point.record.lesson]) for point in points]
        mean_x, mean_y = sum(xs) / len(xs), sum(p.estimate.value for p in points) / len(xs)
        slope = trend.change.value / (max(xs) - min(xs))
        return [(x, mean_y + slope * (x - mean_x)) for x in (min(xs), max(xs))]

    def _scale(self, value: int) -> float:
        return (
            (value - self._first) / (self._last - self._first) if self._last > self._first else 0.5
        )


def write_term(term: Term, output_directory: Path, language: Language = "en") -> None:
    records, text = term.records, TermText(language)
    names = list(dict.fromkeys(["lesson", *(field.name for field in fields(LessonRecord))]))
    rows = [
        asdict(r) | {"unused_edits": "; ".join(r.unused_edits), "error": format_error_cell(r.error)}
        for r in records
    ]
    write_table(
        output_directory / "lessons.csv",
        ["class" if name == "class_name" else name for name in names],
        [[row[name] for name in names] for row in rows],
    )
    time = f"{datetime.now():%Y-%m-%d %H:%M}"
    issue_text = text.translate("register_issued", sheet=term.sheet.name, time=time)
    detail_names = [
        field.name for field in fields(LessonDetails) if any(row[field.name] for row in rows)
    ]
    write_term_workbook(output_directory / "lessons.xlsx", term, text, issue_text, detail_names)
    labels = dict.fromkeys(label for budget in term.teachers for label in budget.action_seconds)
    write_page(
        output_directory / "report.html",
        "term.html",
        language,
        term=term,
        text=text,
        issue_text=issue_text,
        detail_names=detail_names,
        axis=_TimeAxis(records),
        get_estimate=get_estimate,
        report_urls={r.lesson: quote(f"{r.directory}/report.html") for r in records},
        action_colors=assign_colors(list(labels)),
        mode_boundaries=MODE_BOUNDARIES,
    )
