"""Crop the students of a recording into class directories, to correct and train on."""

import logging
from collections.abc import Sequence

from kinelens.errors import InputError
from kinelens_app.cli.arguments import create_classroom_parser, create_lesson_options
from kinelens_app.console import format_command

logger = logging.getLogger(__name__)


def run_command(args: Sequence[str]) -> None:
    parser = create_classroom_parser("crops", __doc__)
    add = parser.add_argument
    add("--kind", choices=("students", "faces"), default="students", help="What to crop")
    options = parser.parse_intermixed_args(args)
    if options.output and options.output.is_dir() and any(options.output.iterdir()):
        raise InputError(f"--output {options.output} is not empty. Name a new directory.")

    from kinelens.analysis.lesson.assessment import assess_lesson
    from kinelens.analysis.lesson.crops import CropCollector, choose_crop_step
    from kinelens.formats.paths import get_display_path
    from kinelens.lessons.inputs import load_lesson_inputs
    from kinelens.runs.outputs import (
        open_output_directory,
        require_no_results,
        resolve_output_directory,
    )

    require_no_results(options.output, "--output")
    inputs = load_lesson_inputs(options.videos, create_lesson_options(options))
    if (is_face_mode := options.kind == "faces") and not inputs.models.expression:
        raise InputError("--kind faces requires --config configs/wca.yaml.")
    collector = CropCollector(is_face_mode)
    step = inputs.step or choose_crop_step(inputs.files, inputs.time_range)
    lesson = assess_lesson(*inputs._replace(step=step), collector.add_frame)

    output_directory = resolve_output_directory(options.output, "crops")
    with open_output_directory(output_directory, "crops") as staging_directory:
        crop_counts = collector.write_crops(lesson, staging_directory)
    for label, count in crop_counts.items():
        logger.info(f"{count:7}  {label}")
    starter = "starter:expression" if is_face_mode else "starter:behaviour"
    display_path = get_display_path(output_directory)
    logger.info(
        f"In {display_path}, move each image to the class directory of the student at its center, "
        "and delete ambiguous ones. Keep the file names. Then:\n  "
        + format_command("fit", "--init_from", starter, "--data.root", display_path)
    )
