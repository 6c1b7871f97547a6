"""Reading and checking a lesson's inputs, before any frame is decoded."""

from pathlib import Path
from typing import NamedTuple

from kinelens.analysis.lesson.models import LessonModels
from kinelens.analysis.lesson.rules import Rules
from kinelens.analysis.recording.files import VideoPaths, list_recording_files
from kinelens.analysis.recording.model import TimeRange
from kinelens.formats.seats import SeatRow, read_seat_sheet
from kinelens.inference.lesson_setup import load_lesson_setup
from kinelens.lessons.options import LessonOptions
from kinelens.media.region import Region

type LessonSetup = tuple[LessonModels, Rules]


class LessonInputs(NamedTuple):
    """The positional arguments of `assess_lesson`."""

    files: list[Path]
    models: LessonModels
    rules: Rules
    step: float | None
    excluded: list[Region]
    seats: list[SeatRow]
    time_range: TimeRange


def load_lesson_inputs(
    videos: VideoPaths, options: LessonOptions, setup: LessonSetup | None = None
) -> LessonInputs:
    """`setup`, the result of `load_lesson_setup`, replaces the models that `options` names."""
    files = list_recording_files(videos)
    time_range = TimeRange(options.start, options.end)
    excluded_regions = list(filter(None, map(Region.parse, options.exclude)))
    seat_rows = read_seat_sheet(options.seats) if options.seats else []
    checkpoints = options.behaviour_ckpt_path, options.expression_ckpt_path
    models, rules = setup or load_lesson_setup(options.config, *checkpoints, options.device)
    return LessonInputs(files, models, rules, options.step, excluded_regions, seat_rows, time_range)
