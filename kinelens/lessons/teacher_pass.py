"""The teacher's actions for one lesson, and their part of its summary."""

import logging
from dataclasses import dataclass
from pathlib import Path

from kinelens.analysis.lesson.assessment import validate_lesson_inputs
from kinelens.analysis.lesson.results import LessonSummary
from kinelens.analysis.lesson.st_analysis import UNKNOWN, STMapping, analyse_st
from kinelens.analysis.lesson.teacher import CodedTimeline, align_to_lesson
from kinelens.analysis.recording.files import list_recording_files
from kinelens.analysis.recording.model import Recording, Span
from kinelens.analysis.timeline import Timeline, make_timeline
from kinelens.errors import InputError
from kinelens.lessons.inputs import LessonInputs
from kinelens.lessons.options import LessonOptions
from kinelens.media.files import IMAGES
from kinelens.reports.page import translate_message

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TeacherPass:
    timeline: Timeline | CodedTimeline
    mapping: STMapping
    options: LessonOptions

    def align_spans(self, lesson_recording: Recording) -> list[Span]:
        offset = self.options.teacher_offset - (self.options.start or 0.0)
        if isinstance(self.timeline, CodedTimeline):
            return self.timeline.align_spans(lesson_recording, offset)
        return align_to_lesson(self.timeline.intervals, offset, lesson_recording.seconds)

    def extend_summary(self, summary: LessonSummary, spans: list[Span]) -> None:
        """Add the S-T analysis of `spans`, which are aligned, and their provenance."""
        analysis = summary["teacher_st"] = analyse_st(spans, summary["seconds"], self.mapping)
        if labels := [name for name, value in analysis["mapping"].items() if value == UNKNOWN]:
            logger.warning(
                f"S-T analysis: {', '.join(labels)} count as unknown time. List them under "
                "teacher or student in a file like configs/teacher_st.yaml, for --st_mapping."
            )
        if not spans:
            logger.warning("The teacher's timeline misses the lesson. Check --teacher_offset.")
        if isinstance(self.timeline, CodedTimeline):
            summary["teacher_source"] = "prompts" if self.timeline.is_draft else "sheet"
            summary["teacher_unchecked"] = self.timeline.is_draft
            self._warn_of_clipping(self.timeline, spans)
            return
        recording = self.timeline.recording
        summary["teacher_source"] = "prompts" if self.options.prompts else "model"
        summary["teacher_unchecked"] = recording.unchecked
        summary["models"]["teacher"] = recording.model_digest
        summary["teacher_gaps"] = recording.summarize()["gaps"]
        summary["demo"] |= recording.demo
        for limitation in recording.limitations:
            logger.warning(f"--teacher_video: {translate_message(f'{limitation} advice', 'en')}")

    def _warn_of_clipping(self, timeline: CodedTimeline, spans: list[Span]) -> None:
        if spans and (outside_count := len(timeline.spans) - len(spans)) > 0:
            logger.warning(
                f"{self.options.teacher_timeline}: {outside_count} segment(s) are outside the "
                "lesson. If that is unexpected, check their times and --teacher_offset."
            )


def run_teacher_pass(inputs: LessonInputs, options: LessonOptions) -> TeacherPass | None:
    """Read or predict the teacher's timeline, if `options` has one."""
    if (options.teacher_ckpt_path or options.prompts) and not options.teacher_video:
        flag = "--prompts" if options.prompts else "--teacher_ckpt_path"
        raise InputError(f"{flag} and --teacher_video must be used together.")
    if not (options.teacher_video or options.teacher_timeline):
        return None
    if IMAGES.includes(first_file := inputs.files[0]):
        flag = "--teacher_video" if options.teacher_video else "--teacher_timeline"
        raise InputError(f"{flag} needs a lesson video, but {first_file} is an image.")
    mapping = STMapping.read(options.st_mapping)
    if options.teacher_timeline:
        coded_timeline = _read_timeline(options.teacher_timeline, inputs, options)
        return TeacherPass(coded_timeline, mapping, options)
    validate_lesson_inputs(*inputs)
    return TeacherPass(_predict_timeline(options), mapping, options)


def _read_timeline(sheet: Path, inputs: LessonInputs, options: LessonOptions) -> CodedTimeline:
    teacher_files = list_recording_files(options.teacher_video) if options.teacher_video else []
    timeline = CodedTimeline.read(
        sheet, inputs.files, teacher_files, options.column_map, options.frame_rate
    )
    if timeline.is_on_lesson_files and options.teacher_offset:
        logger.warning(f"{sheet} is coded on the lesson's files, so --teacher_offset is unused.")
    return timeline


def _predict_timeline(options: LessonOptions) -> Timeline:
    files = list_recording_files(options.teacher_video)
    if options.prompts:
        from kinelens.inference.prompts import load_prompt_predictor

        arguments = options.prompts, None, options.device, options.prompt_model
        return make_timeline(files, load_prompt_predictor(*arguments))
    from kinelens.inference.predictor import load_predictor

    assert options.teacher_ckpt_path
    predictor = load_predictor(options.teacher_ckpt_path, None, options.config, options.device)
    return make_timeline(files, predictor)
