"""`lesson --lessons`: the flags and the launcher's environment, then `assess_lessons`."""

import logging
from dataclasses import replace
from pathlib import Path

from kinelens.errors import raise_problems
from kinelens.formats.paths import get_display_path
from kinelens.lessons.options import LessonOptions
from kinelens.lessons.spot_check import WORKBOOK_NAME, get_spot_check_directory
from kinelens.lessons.term.assessing import assess_lessons
from kinelens.reports.term_text import TermText
from kinelens_app.cli import launcher

logger = logging.getLogger(__name__)


def run_term(sheet: Path, output: Path | None, options: LessonOptions) -> None:
    world_size = launcher.get_world_size()
    if world_size > 1:  # Selecting a GPU imports torch.
        options = replace(options, device=launcher.select_device(options.device))
    output = output or launcher.get_default_directory("lesson", sheet)
    term = assess_lessons(sheet, output, options, rank=launcher.get_rank(), world_size=world_size)
    text = TermText(options.language)
    for record in term.records:
        if not record.error:
            logger.info(text.format_lesson_line(record))
    if any(record.demo for record in term.records):
        logger.info("This is a demo model.")
    logger.info(f"Report: {get_display_path(term.output_directory / 'report.html')}")
    if options.spot_check:
        directory = get_display_path(get_spot_check_directory(term.output_directory))
        logger.info(
            f"Spot checks: label {directory / 'LESSON' / WORKBOOK_NAME}, save it, and repeat this "
            "command. They show faces: do not share them."
        )
    raise_problems(
        f"{len(term.failed_records)} of {len(term.records)} lesson(s) could not be assessed:",
        [f"{record.lesson}: {record.error}" for record in term.failed_records],
        "Correct them and repeat the command. Finished lessons are kept.",
    )
