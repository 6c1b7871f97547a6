"""The teacher's actions in lesson time, from a model's timeline or from a coded sheet."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from typing import Self

from kinelens.analysis.ground_truth import convert_clips_to_spans
from kinelens.analysis.recording.matching import resolve_video_path
from kinelens.analysis.recording.model import Recording, SourceFile, Span
from kinelens.errors import InputError
from kinelens.formats.clips import Clip, is_uncorrected_draft, read_clip_sheet
from kinelens.formats.headers import ColumnMap
from kinelens.formats.labels import normalize_label
from kinelens.media.video import measure_file_duration

logger = logging.getLogger(__name__)

_UNKNOWN_FILE_SECONDS = 1e7


def align_to_lesson(spans: Sequence[Span], offset: float, lesson_seconds: float) -> list[Span]:
    """`offset` is the lesson time, in seconds, at which the teacher's recording starts."""
    shifted_spans = (
        replace(span, start=max(span.start + offset, 0), end=min(span.end + offset, lesson_seconds))
        for span in spans
    )
    return [span for span in shifted_spans if span.end > span.start]


@dataclass(frozen=True)
class CodedTimeline:
    """Segments that a person coded.

    Args:
        spans: The clips in the time of their files, played consecutively.
        is_on_lesson_files: The clips are in the lesson's own files, so they need no offset.
        is_draft: They are the result of `timeline --prompts`, with no label corrected.
    """

    clips: list[Clip]
    spans: list[Span]
    is_on_lesson_files: bool
    is_draft: bool

    @classmethod
    def read(
        cls,
        sheet: Path,
        lesson_files: Sequence[Path],
        teacher_files: Sequence[Path] = (),
        column_map: ColumnMap | None = None,
        frame_rate: float | None = None,
    ) -> Self:
        """Read the rows on `teacher_files`, or else on `lesson_files`, or else on any one video."""
        files = teacher_files or lesson_files
        clips = read_clip_sheet(
            sheet, column_map=column_map, frame_rate=frame_rate, videos=files, default_path=sheet
        )
        paths = {clip.path for clip in clips}
        matching_paths = {path for path in paths if resolve_video_path(path, files)}
        if matching_paths:
            if other_count := sum(clip.path not in matching_paths for clip in clips):
                logger.warning(f"{sheet}: ignoring {other_count} row(s) on other videos.")
            clips = [clip for clip in clips if clip.path in matching_paths]
            durations = list(map(measure_file_duration, files))
        elif len(paths) > 1 or (teacher_files and paths != {sheet.resolve()}):
            raise InputError(
                f"{sheet}: its rows name {', '.join(sorted(path.name for path in paths)[:5])}. "
                "Give the files that show this lesson's teacher, in order, as --teacher_video."
            )
        else:
            files, durations = [paths.pop().resolve()], [_UNKNOWN_FILE_SECONDS]
        if untimed_clips := [clip for clip in clips if clip.span == (0, math.inf)]:
            raise InputError(f"{untimed_clips[0].location}: the row has no start and end.")
        if time_warnings := [clip for clip in clips if clip.time_warning]:
            logger.warning(f"{time_warnings[0].location}: {time_warnings[0].time_warning}")
        offsets = [0.0, *accumulate(durations[:-1])]
        source_files = list(map(SourceFile, files, offsets, durations, strict=True))
        spans = _convert_clips(clips, Recording(source_files, [], [], [], 0.0, False))
        if is_draft := is_uncorrected_draft(sheet, clips):
            logger.warning(
                f"{sheet}: no label was corrected, so the teacher's actions are unchecked. If you "
                "have checked them, delete the column prediction."
            )
        return cls(clips, spans, bool(matching_paths) and not teacher_files, is_draft)

    def align_spans(self, lesson_recording: Recording, offset: float) -> list[Span]:
        """`offset` is as in `align_to_lesson`."""
        if self.is_on_lesson_files:
            return _convert_clips(self.clips, lesson_recording)
        return align_to_lesson(self.spans, offset, lesson_recording.seconds)


def _convert_clips(clips: Sequence[Clip], recording: Recording) -> list[Span]:
    """Labels that differ only in case or spacing take their first spelling."""
    spellings = {normalize_label(clip.label): clip.label for clip in reversed(clips)}
    return convert_clips_to_spans(replace(recording, class_names=[*spellings.values()]), clips)
