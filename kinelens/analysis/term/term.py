"""A term's results, and each teacher's time budget."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from natsort import natsorted

from kinelens.analysis.lesson.results import LessonSummary
from kinelens.analysis.lesson.st_analysis import STAnalysis
from kinelens.analysis.term.records import LessonRecord
from kinelens.analysis.term.trends import Trend
from kinelens.formats.clips import UNCERTAIN
from kinelens.formats.labels import normalize_label


@dataclass(frozen=True)
class TimeBudget:
    """One teacher's actions, over those of their lessons that have a timeline.

    Args:
        teacher: Empty for the lessons that name no teacher.
        seconds: The lessons' total duration.
        action_seconds: The longest first.
        unknown_seconds: The time that is uncertain, or that no timeline covers.
        is_unchecked: Some of the actions were recognized from descriptions.
        analyses: The S-T analysis of each lesson.
    """

    teacher: str
    seconds: float
    action_seconds: dict[str, float]
    unknown_seconds: float
    is_unchecked: bool
    analyses: dict[str, STAnalysis]


@dataclass(frozen=True)
class Term:
    """`records` are in the order of `sheet`, and `trends` and `teachers` in that of their names."""

    sheet: Path
    output_directory: Path
    records: list[LessonRecord]
    trends: list[Trend]
    teachers: list[TimeBudget]

    @property
    def failed_records(self) -> list[LessonRecord]:
        return [record for record in self.records if record.error]


def compute_time_budgets(
    records: Sequence[LessonRecord], summaries: Mapping[str, LessonSummary]
) -> list[TimeBudget]:
    summaries_by_teacher: dict[str, dict[str, LessonSummary]] = defaultdict(dict)
    for record in records:
        if record.teacher_source:
            summaries_by_teacher[record.teacher or ""][record.lesson] = summaries[record.lesson]
    return [_sum_time(name, summaries_by_teacher[name]) for name in natsorted(summaries_by_teacher)]


def _sum_time(teacher: str, summaries: Mapping[str, LessonSummary]) -> TimeBudget:
    spellings: dict[str, str] = {}
    totals: dict[str, float] = defaultdict(float)
    for summary in summaries.values():
        for label, scores in summary["teacher"].items():
            if label != UNCERTAIN:
                totals[spellings.setdefault(normalize_label(label), label)] += scores["seconds"]
    seconds = sum(summary["seconds"] for summary in summaries.values())
    return TimeBudget(
        teacher,
        round(seconds, 3),
        {label: round(totals[label], 3) for label in sorted(totals, key=lambda key: -totals[key])},
        round(max(seconds - sum(totals.values()), 0), 3),
        any(summary["teacher_unchecked"] for summary in summaries.values()),
        {lesson: summary["teacher_st"] for lesson, summary in summaries.items()},
    )
