"""One lesson, from its recording to its result directory."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from kinelens.analysis.lesson.assessment import Lesson, assess_lesson
from kinelens.analysis.lesson.corrections import match_truth
from kinelens.analysis.lesson.frame_analyzer import Observations
from kinelens.analysis.lesson.ground_truth import score_truth
from kinelens.analysis.lesson.observation_sampler import ObservationSampler
from kinelens.analysis.lesson.results import LessonSummary
from kinelens.analysis.lesson.summary import summarise
from kinelens.analysis.lesson.truth_sheet import read_truth
from kinelens.analysis.recording.files import VideoPaths
from kinelens.analysis.recording.sampling import Sample
from kinelens.errors import InputError
from kinelens.lessons.inputs import LessonInputs, LessonSetup, load_lesson_inputs
from kinelens.lessons.options import LessonOptions
from kinelens.lessons.room_seats import apply_room_seats, read_room_seats
from kinelens.lessons.spot_check import (
    get_spot_check_directory,
    require_no_spot_check,
    write_spot_check,
)
from kinelens.lessons.stored_lesson import STORED_LESSON_NAME, StoredLesson
from kinelens.lessons.teacher_pass import run_teacher_pass
from kinelens.media.files import compute_fingerprint
from kinelens.reports.lesson import write_lesson
from kinelens.runs.outputs import (
    open_output_directory,
    require_no_results,
    require_writable,
    resolve_output_directory,
)

logger = logging.getLogger(__name__)

_DEFAULT_OPTIONS = LessonOptions()


@dataclass(frozen=True)
class LessonResult:
    """`truth_error` is why the `truth` sheet was not used. The results are written regardless."""

    directory: Path
    lesson: Lesson
    summary: LessonSummary
    spot_check_directory: Path | None = None
    truth_error: InputError | None = None


def report_lesson(
    videos: VideoPaths,
    output: Path | str | None = None,
    options: LessonOptions = _DEFAULT_OPTIONS,
    *,
    setup: LessonSetup | None = None,
    spot_check_directory: Path | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> LessonResult:
    """Assess one lesson and write its results, as the `lesson` command does.

    Args:
        output: The result directory. Default: runs/lesson/<time>.
        setup: The result of `load_lesson_setup`, to share models between lessons.
        spot_check_directory: Where `options.spot_check` writes. Default: <output>_spot_check.
        on_progress: Called after each sample with the seconds analysed so far.
    """
    output = None if output is None else Path(output)
    require_no_results(output, "--output")
    spot_check_directory = spot_check_directory or (output and get_spot_check_directory(output))
    if options.spot_check and spot_check_directory:
        require_no_spot_check(spot_check_directory)
        require_writable(spot_check_directory, "--spot_check")
    inputs = load_lesson_inputs(videos, options, setup)
    truth_rows = read_truth(options.truth, inputs.files, inputs.rules) if options.truth else []
    sampler = _create_sampler(inputs, options.spot_check) if options.spot_check else None
    if options.room_seats:
        read_room_seats(options.room_seats)  # Its errors precede the passes.
    teacher_pass = run_teacher_pass(inputs, options)

    def report_progress(sample: Sample, _: Observations) -> None:
        if on_progress:
            on_progress(sample.end)

    lesson = assess_lesson(*inputs, report_progress, sampler)
    room_view = None
    if options.room_seats:
        lesson, room_view = apply_room_seats(lesson, options.room_seats)
    truth = truth_error = None
    try:
        if options.truth:
            truth = match_truth(lesson, truth_rows, _load_drawn_lesson(options.truth))
            lesson = replace(lesson, checks=truth.checks)
    except InputError as error:
        advice = "The results are written, without scores against the sheet."
        truth_error = InputError(f"{error}\n{advice}")
    teacher_spans = teacher_pass.align_spans(lesson.recording) if teacher_pass else None
    summary = summarise(lesson, teacher_spans)
    summary["inputs"] = options.describe_inputs()
    if room_view:
        summary["room_view"] = room_view
    if teacher_pass:
        teacher_pass.extend_summary(summary, teacher_spans or [])
    if truth:
        summary["truth"] = score_truth(lesson, truth, summary)

    directory = resolve_output_directory(output, "lesson")
    with open_output_directory(directory, "lesson") as staging_directory:
        teacher = teacher_spans or ()
        write_lesson(
            lesson, summary, staging_directory, options.language, teacher, options.show_faces
        )
        if not (drawn_observations := sampler.draw(lesson.observations) if sampler else []):
            spot_check_directory = None
        else:
            spot_check_directory = spot_check_directory or get_spot_check_directory(directory)
            stored_lesson = StoredLesson(
                lesson=lesson,
                summary=summary,
                teacher=teacher_spans,
                language=options.language,
                show_faces=options.show_faces,
                observation_indices=[item.observation_index for item in drawn_observations],
            )
            write_spot_check(spot_check_directory, stored_lesson, drawn_observations)
    if options.spot_check and len(drawn_observations) < options.spot_check:
        logger.warning(
            f"--spot_check is {options.spot_check}, but only {len(drawn_observations)} "
            "observations of seated students could be drawn."
        )
    return LessonResult(directory, lesson, summary, spot_check_directory, truth_error)


def _create_sampler(inputs: LessonInputs, count: int) -> ObservationSampler:
    """The seed depends on the models: one adapted on a spot check must not draw it again."""
    seed = repr((compute_fingerprint(inputs.files[0]), inputs.models.get_model_ids()))
    return ObservationSampler(count, seed)


def _load_drawn_lesson(sheet: Path) -> Lesson | None:
    """Return the lesson that is stored beside a spot check's sheet."""
    try:
        is_stored = (sheet.parent / STORED_LESSON_NAME).exists()
        return StoredLesson.load(sheet.parent).lesson if is_stored else None
    except InputError:
        logger.warning(f"{sheet.parent / STORED_LESSON_NAME} cannot be read, so it is not used.")
        return None
