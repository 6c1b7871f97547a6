"""The types of a lesson's summary.json. docs/lesson.md defines the keys."""

from collections.abc import Mapping
from typing import Any, Literal, NotRequired, TypedDict

from kinelens.analysis.lesson.st_analysis import STAnalysis
from kinelens.analysis.lesson.wca import ComparisonScores
from kinelens.analysis.recording.model import GapSummary, RecordingSummary


class GroupScores(TypedDict):
    """The statistics of any subset of the observations."""

    observations: int
    scored_observations: int
    score: float | None
    comparison: ComparisonScores
    head_up_rate: float | None
    behaviour_shares: dict[str, float]


class PeriodScores(GroupScores):
    start: float
    end: float


class SeatScores(GroupScores):
    seat: int
    view: int
    grade: str | None


class TeacherActionScores(GroupScores):
    seconds: float


class PeriodRanking(TypedDict):
    start: float
    end: float
    score: float
    head_up_rate: float | None


class ExpressionCounts(TypedDict):
    read: int
    head_down_or_turned: int
    unreadable: int
    shares: dict[str, float]


class CheckCounts(TypedDict):
    skipped: int
    unclear: int
    unchanged: int
    missing_expressions: int


class LessonSummary(GroupScores, RecordingSummary):
    grade: str | None
    grade_range: list[str] | None
    score_ci95: list[float] | None
    head_up_ci95: list[float] | None
    spot_checked: int
    incomplete_checks: CheckCounts | None
    model_score: float | None
    no_grade_reason: str | None
    starter: bool
    seats: int
    views: int
    coverage: float
    passing_observations: int
    doubtful_share: float
    score_by_head_down: Mapping[str, float | None]
    expressions: ExpressionCounts | None
    per_seat: list[SeatScores]
    periods: list[PeriodScores]
    best_periods: list[PeriodRanking]
    worst_periods: list[PeriodRanking]
    rules: dict[str, Any]
    models: dict[str, str | None]
    samples: int
    step_seconds: float
    teacher: NotRequired[dict[str, TeacherActionScores]]
    teacher_gaps: NotRequired[list[GapSummary]]
    teacher_source: NotRequired[Literal["sheet", "model", "prompts"]]
    teacher_unchecked: NotRequired[bool]
    teacher_st: NotRequired[STAnalysis]
    room_view: NotRequired[int]
