"""lesson.npz: a lesson's analysis, so that labels can correct it without a model or the footage."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from kinelens.analysis.lesson.assessment import Lesson, SampledFrame
from kinelens.analysis.lesson.frame_analyzer import Observations
from kinelens.analysis.lesson.results import LessonSummary
from kinelens.analysis.lesson.rules import Rules
from kinelens.analysis.lesson.seats import Seat
from kinelens.analysis.lesson.snapshots import Snapshot, SnapshotStore
from kinelens.analysis.recording.model import Gap, Recording, ScoredSegment, SourceFile, Span
from kinelens.formats.archive import load_archive, save_archive
from kinelens.reports.page import Language

STORED_LESSON_NAME = "lesson.npz"
_CLASSES = (
    *(Lesson, SampledFrame, Observations, Rules, Seat, Snapshot, SnapshotStore),
    *(Recording, SourceFile, ScoredSegment, Gap, Span),
)


@dataclass(frozen=True, kw_only=True)
class StoredLesson:
    """It holds frames that are not anonymized, so it is not part of a result directory.

    Args:
        observation_indices: The spot check's observations, in their random order.
    """

    lesson: Lesson
    summary: LessonSummary
    teacher: list[Span] | None
    language: Language
    show_faces: bool
    observation_indices: list[int]

    def save(self, directory: Path) -> None:
        lesson = replace(self.lesson, checks=None)
        save_archive(directory / STORED_LESSON_NAME, replace(self, lesson=lesson))

    @classmethod
    def load(cls, directory: Path) -> Self:
        advice = "Run the lesson again, with the labelled sheet as --truth."
        stored_lesson: Self = load_archive(directory / STORED_LESSON_NAME, (cls, *_CLASSES), advice)
        return stored_lesson
