"""Write a generated recording and its truth.csv, to try timeline or count on a demo model."""

import logging
from collections.abc import Sequence
from pathlib import Path

from kinelens.errors import InputError
from kinelens.runs.outputs import open_output_directory
from kinelens_app.cli.arguments import Parser

logger = logging.getLogger(__name__)


def run_command(args: Sequence[str]) -> None:
    parser = Parser("generate", __doc__)
    parser.add_argument("kind", choices=("lesson", "shift"), help="For timeline, or for count")
    parser.add_argument("--output", type=Path, required=True, help="The directory for both files")
    options = parser.parse_args(args)

    from kinelens.data.synthetic.recordings import write_demo_lesson, write_demo_shift

    for name in (f"{options.kind}.mp4", "truth.csv"):
        if (options.output / name).exists():
            raise InputError(
                f"--output {options.output} already holds a {name}. Name another directory."
            )
    write_recording = write_demo_lesson if options.kind == "lesson" else write_demo_shift
    with open_output_directory(options.output, "generate") as staging_directory:
        video_name = write_recording(staging_directory).name
    logger.info(f"Wrote {options.output / video_name} and its truth.csv.")
