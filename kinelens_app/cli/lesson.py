"""Assess a class's behaviour in a lesson, from a recording or one image. Needs no training."""

import logging
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from kinelens.lessons.options import LessonOptions
from kinelens_app.cli.arguments import (
    add_prompt_arguments,
    create_classroom_parser,
    create_lesson_options,
    parse_mapping,
)

logger = logging.getLogger(__name__)


def run_command(args: Sequence[str]) -> None:
    parser = create_classroom_parser("lesson", __doc__)
    add = parser.add_argument
    add("--language", choices=("en", "zh"), default="en", help="The report's language")
    add("--show_faces", action="store_true", help="Do not anonymize the report's images")
    add("--spot_check", type=int, metavar="N", help="Also draw N observations for you to label")
    add("--truth", type=Path, help="A labelled spot check, or a corrected observations.csv")
    add("--teacher_video", type=Path, nargs="+", action="extend", help="The teacher's recording")
    add("--teacher_ckpt_path", type=Path, help="A model of the teacher's actions")
    add("--teacher_offset", type=float, default=0.0, help="Its start, in lesson time")
    add_prompt_arguments(parser)
    add("--teacher_timeline", type=Path, help="The teacher's actions as a person coded them")
    add("--st_mapping", type=Path, help="Which actions count as T or S in S-T analysis")
    add("--column_map", type=parse_mapping, help="A sheet's headers, as '{t0: start, t1: end}'")
    add("--frame_rate", type=float, help="For a --teacher_timeline that gives frame numbers")
    add("--room_seats", type=Path, help="A CSV file that keeps seat numbers between lessons")
    add("--lessons", type=Path, help="Instead of videos: a sheet of lessons, with lesson and path")
    flags = parser.parse_intermixed_args(args)
    if bool(flags.lessons) == bool(flags.videos):
        parser.error("Give either the videos of one lesson, or --lessons with a sheet.")
    if flags.lessons:
        from kinelens_app.cli.lesson_term import run_term

        run_term(flags.lessons, flags.output, create_lesson_options(flags))
    else:
        _report_lesson(flags, create_lesson_options(flags))


def _report_lesson(flags: Namespace, options: LessonOptions) -> None:
    from kinelens.formats.paths import get_display_path
    from kinelens.lessons.pipeline import report_lesson
    from kinelens.lessons.spot_check import WORKBOOK_NAME
    from kinelens.reports.lesson_headline import LessonHeadline
    from kinelens.reports.lesson_tables import LessonTables
    from kinelens.reports.page import Page
    from kinelens_app.cli.recording_steps import log_coverage

    result = report_lesson(flags.videos, flags.output, options)
    summary = result.summary
    headline = LessonHeadline(summary, options.language)
    logger.info(f"{headline.format_title()}\n{headline.format_explanation()}")
    for note in headline.list_notes():
        logger.warning(note)
    page = Page(result.lesson.recording, result.directory, options.language, None)
    logger.info(LessonTables(page, summary).format_coverage())
    if (scores := summary.get("truth")) and scores["found"]:
        logger.info(
            f"Against the sheet: {scores['found']} of {scores['students']} matched, behaviour "
            f"accuracy {scores['accuracy']:.3f}, macro F1 {scores['macro_f1']:.3f}."
        )
    log_coverage(summary, result.directory)
    if result.spot_check_directory:
        workbook = get_display_path(result.spot_check_directory / WORKBOOK_NAME)
        logger.info(
            f"Spot check: label {workbook} and save it. Then repeat this command with that file as "
            "--truth, a new --output, and no --spot_check. It shows faces: do not share it."
        )
    if result.truth_error:
        raise result.truth_error
