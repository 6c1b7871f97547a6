"""The S-T section of a lesson's report and workbook."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import accumulate

from kinelens.analysis.lesson.results import LessonSummary
from kinelens.analysis.lesson.st_analysis import (
    MAX_PRACTICE_RT,
    MIN_DIALOGUE_CH,
    MIN_LECTURE_RT,
    UNKNOWN,
    TeachingMode,
)
from kinelens.formats.times import format_duration
from kinelens.formats.workbook import Workbook
from kinelens.reports.page import Language, Page, translate_message

_SIDE_CH = 2 * MAX_PRACTICE_RT  # Ch is at most twice the smaller of Rt and 1 - Rt.
MODE_BOUNDARIES = [
    *((1, 0), (0, 0), (0.5, 1), (1, 0), (MIN_LECTURE_RT, 0), (MIN_LECTURE_RT, _SIDE_CH)),
    *((MIN_LECTURE_RT, MIN_DIALOGUE_CH), (MAX_PRACTICE_RT, MIN_DIALOGUE_CH)),
    *((MAX_PRACTICE_RT, _SIDE_CH), (MAX_PRACTICE_RT, 0)),
]
"""One polyline of (Rt, Ch) that outlines the four modes."""
_MODE_LABEL_POINTS = {
    "practice": (0.18, 0.03),
    "lecture": (0.82, 0.03),
    "mixed": (0.5, 0.03),
    "dialogue": (0.5, 0.68),
}
CHART_SIZE = {"width": 430, "height": 430}


class STSection:
    def __init__(self, page: Page, summary: LessonSummary) -> None:
        self._page, self._translate = page, page.translate
        self.analysis, self._source = summary["teacher_st"], summary["teacher_source"]
        self.boundaries = MODE_BOUNDARIES

    def format_headline(self) -> str:
        if not (modes := self.analysis["possible_modes"]):
            return self._translate("st_no_samples")
        key = "st_mode_line" if self.analysis["mode"] else "st_undecided_line"
        return self._translate(key, mode=format_modes(modes, self._page.language))

    def describe_source(self) -> str:
        return self._translate(f"st_source_{self._source}")

    def list_rates(self) -> list[tuple[str, float | None, str]]:
        """Return the title, the value and the range of Rt and of Ch. An exact one has no range."""
        analysis, rates = self.analysis, []
        for key, value, bounds in (
            ("st_rt", analysis["rt"], analysis["rt_range"]),
            ("st_ch", analysis["ch"], analysis["ch_range"]),
        ):
            if bounds:
                low, high = (f"{bound:.2f}" for bound in bounds)
                text = self._translate("st_range", low=low, high=high) * (low != high)
                rates.append((self._translate(key), value, text))
        return rates

    def describe_method(self) -> list[str]:
        sequence, translate = self.analysis["sequence"], self._translate
        counts = {"teacher": sequence.count("T"), "student": sequence.count("S")}
        seconds = f"{self.analysis['sample_seconds']:g}"
        lines = [translate("st_samples_line", count=len(sequence), seconds=seconds, **counts)]
        if UNKNOWN in sequence:
            lines.append(translate("st_unknown_line", count=sequence.count(UNKNOWN)))
        separator = "、" if self._page.language == "zh" else ", "
        for activity in ("T", "S", UNKNOWN):
            labels = [name for name, value in self.analysis["mapping"].items() if value == activity]
            if text := separator.join(map(self._page.translate_label, labels)):
                title = translate(f"st_{activity}")
                lines.append(translate("st_mapping_line", activity=title, labels=text))
        return [*lines, translate("st_method")]

    def compute_curve(self) -> list[tuple[float, float]]:
        """Return the origin, then the minutes of T and of S after each sample."""
        sequence, minutes = self.analysis["sequence"], self.analysis["sample_seconds"] / 60
        prefixes = accumulate(sequence, initial="")
        return [(prefix.count("T") * minutes, prefix.count("S") * minutes) for prefix in prefixes]

    def compute_axis_minutes(self) -> float:
        """Return an axis length that five round steps divide."""
        minutes = max(*self.compute_curve()[-1], 0.5)
        unit = 10 ** math.floor(math.log10(minutes / 5))
        return next(5 * unit * n for n in (1, 2, 3, 4, 5, 6, 8, 10) if 5 * unit * n >= minutes)

    def add_worksheet(self, workbook: Workbook) -> None:
        translate, analysis = self._translate, self.analysis
        workbook.add_worksheet(translate("st_title"), first_column_width=26)
        workbook.add_row(self.format_headline(), bold=True)
        for line in (self.describe_source(), *self.describe_method()):
            workbook.add_row(line)
        workbook.add_row()
        rt_row = workbook.row_index
        for title, value, range_text in self.list_rates():
            workbook.add_aligned_row(title, value and round(value, 3), range_text)
        if not analysis["possible_modes"]:
            return
        chart_row = workbook.row_index + 1
        workbook.skip_image_rows(CHART_SIZE["height"])
        keys = "st_sample_time", "st_activity", "st_teacher_minutes", "st_student_minutes"
        workbook.add_aligned_row(*map(translate, keys), bold=True)
        first_row, curve = workbook.row_index, self.compute_curve()
        for index, (activity, point) in enumerate(
            zip(["", *analysis["sequence"]], curve, strict=True)
        ):
            time = format_duration(max(index - 0.5, 0) * analysis["sample_seconds"])
            workbook.add_aligned_row(time, activity, *(round(value, 3) for value in point))
        get_column = partial(workbook.get_range, first_row, workbook.row_index - 1)
        axis = {"min": 0, "max": self.compute_axis_minutes(), "major_gridlines": {"visible": False}}
        workbook.add_chart(
            {"type": "scatter", "subtype": "straight"},
            [{"categories": get_column(2), "values": get_column(3), "line": {"color": "#0072b2"}}],
            (chart_row, 0),
            title={"name": translate("st_curve"), "name_font": {"size": 12}},
            x_axis={"name": translate("st_teacher_minutes"), **axis},
            y_axis={"name": translate("st_student_minutes"), **axis},
            legend={"none": True},
            size=CHART_SIZE,
        )
        rt, ch = (workbook.get_range(row, row, 1) for row in (rt_row, rt_row + 1))
        add_rt_ch_chart(workbook, rt, ch, (chart_row, 3), self._page.language)


def format_modes(modes: Sequence[TeachingMode], language: Language) -> str:
    names = (translate_message(f"st_{mode}", language) for mode in modes)
    return translate_message("st_or", language).join(names)


def add_rt_ch_chart(
    workbook: Workbook,
    rt_range: Sequence[object],
    ch_range: Sequence[object],
    anchor: tuple[int, int],
    language: Language,
) -> None:
    """Plot the cells of the two ranges."""

    def translate(key: str) -> str:
        return translate_message(key, language)

    def store_points(points: Iterable[tuple[float, float]]) -> dict[str, object]:
        x_range, y_range = map(workbook.store_chart_values, zip(*points, strict=True))
        return {"categories": x_range, "values": y_range}

    names = [{"value": translate(f"st_{mode}")} for mode in _MODE_LABEL_POINTS]
    marker = {"type": "circle", "size": 9, "fill": {"color": "#0072b2"}, "border": {"none": True}}
    axis = {"min": 0, "max": 1, "major_gridlines": {"visible": False}, "num_format": "0.0"}
    no_marker = {"marker": {"type": "none"}}
    workbook.add_chart(
        {"type": "scatter", "subtype": "straight_with_markers"},
        [
            store_points(MODE_BOUNDARIES) | {"line": {"color": "#8d949b", "width": 1}, **no_marker},
            store_points(_MODE_LABEL_POINTS.values())
            | {"data_labels": {"value": True, "position": "center", "custom": names}}
            | {"line": {"none": True}, **no_marker},
            {"categories": rt_range, "values": ch_range, "line": {"none": True}, "marker": marker},
        ],
        anchor,
        title={"name": translate("st_chart"), "name_font": {"size": 12}},
        x_axis={"name": translate("st_rt"), **axis},
        y_axis={"name": translate("st_ch"), **axis},
        legend={"none": True},
        size=CHART_SIZE,
    )
