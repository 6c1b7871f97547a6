"""Writes observations.csv, seats.csv, summary.json, report.html and report.xlsx."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

from PIL import Image

from kinelens.analysis.lesson.assessment import Lesson
from kinelens.analysis.lesson.results import LessonSummary
from kinelens.analysis.lesson.wca import GRADES
from kinelens.analysis.recording.model import Span
from kinelens.formats.observations import OBSERVATION_COLUMNS
from kinelens.formats.paths import get_relative_path
from kinelens.formats.seats import SeatRow, write_seat_sheet
from kinelens.formats.table import write_table
from kinelens.formats.workbook import Percentage, Workbook
from kinelens.reports.lesson_headline import LessonHeadline
from kinelens.reports.lesson_images import (
    HIGH_SCORE,
    LOW_SCORE,
    NO_SCORE_COLOR,
    SCORE_COLORS,
    ReportImages,
)
from kinelens.reports.lesson_tables import LessonTables, Table, to_percentage
from kinelens.reports.page import Language, Page
from kinelens.reports.st_analysis import STSection
from kinelens.reports.timeline import assign_colors

_SCORE_BOUNDS = {"high": f"{HIGH_SCORE:.0%}", "low": f"{LOW_SCORE:.0%}"}


def write_lesson(
    lesson: Lesson,
    summary: LessonSummary,
    directory: Path,
    language: Language = "en",
    teacher: Sequence[Span] = (),
    show_faces: bool = False,
) -> None:
    paths = {file.path: get_relative_path(file.path, directory) for file in lesson.recording.files}
    observation_rows = [(paths[path], *cells) for path, *cells in lesson.rows()]
    write_table(directory / "observations.csv", list(OBSERVATION_COLUMNS), observation_rows)
    seat_rows = (
        SeatRow(
            "", seat.number, seat.view, tuple(seat.box.tolist()), lesson.view_sizes.get(seat.view)
        )
        for seat in lesson.seats
    )
    write_seat_sheet(directory / "seats.csv", seat_rows)
    write_lesson_report(lesson, summary, directory, language, teacher, show_faces)


def write_lesson_report(
    lesson: Lesson,
    summary: LessonSummary,
    directory: Path,
    language: Language,
    teacher: Sequence[Span],
    show_faces: bool,
) -> None:
    """Write the files that checks change: summary.json, report.html and report.xlsx."""
    images = ReportImages(lesson, show_faces)
    page = Page(lesson.recording, directory, language, images)
    tables, seat_maps = LessonTables(page, summary), images.render_seat_maps(summary["per_seat"])
    page.write(
        "lesson.html",
        summary,
        lesson=lesson,
        headline=LessonHeadline(summary, language),
        grades=GRADES,
        tables=tables,
        images=images,
        seat_maps=seat_maps,
        teacher=teacher,
        st_section=STSection(page, summary) if "teacher_st" in summary else None,
        teacher_colors=assign_colors(list(summary.get("teacher", ()))),
        seat_colors=[*SCORE_COLORS.values(), NO_SCORE_COLOR],
        score_bounds=_SCORE_BOUNDS,
        format_cell=_format_cell,
    )
    with Workbook(directory / "report.xlsx") as workbook:
        _fill_workbook(workbook, page, summary, tables, images, seat_maps)


def _format_cell(cell: object) -> str:
    return f"{cell:.1%}" if isinstance(cell, Percentage) else "–" if cell is None else str(cell)


def _fill_workbook(
    workbook: Workbook,
    page: Page,
    summary: LessonSummary,
    tables: LessonTables,
    images: ReportImages,
    seat_maps: Mapping[int, bytes],
) -> None:
    def add_table(table: Table) -> None:
        for index, row in enumerate(table):
            workbook.add_row(*row, bold=index == 0)

    def add_image(jpeg: bytes | None) -> None:
        if jpeg:
            workbook.add_image(jpeg, Image.open(io.BytesIO(jpeg)).height)

    translate = page.translate
    workbook.add_worksheet(translate("lesson_title"), first_column_width=48)
    headline = LessonHeadline(summary, page.language)
    lines = [headline.format_title(), *[translate("demo")] * summary["demo"]]
    lines += [headline.format_explanation(), *headline.list_notes(), tables.format_coverage()]
    add_table(
        [
            [line]
            for line in lines + ([page.describe_coverage(summary)] if summary["seconds"] else [])
        ]
    )
    workbook.add_row()
    workbook.add_row(None, *map(translate, ("estimate", "lower_bound", "upper_bound")), bold=True)
    workbook.add_row(translate("grade"), summary["grade"], *summary["grade_range"] or ())
    for key, fractions in {
        "score": [summary["score"], *(summary["score_ci95"] or ())],
        "head_up_rate": [summary["head_up_rate"], *(summary["head_up_ci95"] or ())],
        "coverage": [summary["coverage"]],
    }.items():
        workbook.add_row(translate(key), *map(to_percentage, fractions))
    workbook.add_row(translate("spot_checked"), summary["spot_checked"])
    overview = [tables.tabulate_scores(), tables.tabulate_behaviours()]
    overview += [tables.tabulate_expressions()]
    overview += [[[line] for line in (translate("method"), *tables.describe_method())]]
    for table in filter(None, overview):
        workbook.add_row()
        add_table(table)
    for title, table in (
        ("over_time", tables.tabulate_periods()),
        ("seats", tables.tabulate_seats()),
        ("teacher", tables.tabulate_teacher_actions()),
        ("truth", tables.tabulate_truth()),
        ("gaps", tables.tabulate_gaps()),
    ):
        if not table:
            continue
        workbook.add_worksheet(translate(title), first_column_width=40 if title == "truth" else 20)
        add_table(table)
        if title == "over_time":
            workbook.add_line_chart([1, 2])
        for view, jpeg in seat_maps.items() if title == "seats" else ():
            workbook.add_row()
            workbook.add_row(translate("view", view=view), translate("map_legend", **_SCORE_BOUNDS))
            add_image(jpeg)
    if "teacher_st" in summary:
        STSection(page, summary).add_worksheet(workbook)
    if summary["best_periods"]:
        workbook.add_worksheet(translate("best_and_worst"))
        workbook.add_row(translate("icon_legend"))
    rankings = {"best_periods": summary["best_periods"], "worst_periods": summary["worst_periods"]}
    for key, periods in rankings.items():
        for period in periods:
            start_text = page.create_link(period["start"]).text
            workbook.add_row(translate(key), start_text, Percentage(period["score"]), bold=True)
            icon_counts = images.count_behaviours(period["start"], period["end"]).items()
            workbook.add_row(
                *(
                    f"{images.icons[name].symbol} {page.translate_label(name)} {count}"
                    for name, count in icon_counts
                )
            )
            add_image(images.read_jpeg(period["start"], period["end"]))
