"""One record for each lesson of a term."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from kinelens.analysis.lesson.results import LessonSummary
from kinelens.formats.lessons import LessonDetails

_SUMMARY_KEYS = (
    *("seconds", "seats", "coverage", "score", "grade", "spot_checked", "no_grade_reason"),
    *("head_up_rate", "model_digest", "kinelens_version", "demo"),
)


@dataclass(frozen=True, kw_only=True)
class LessonRecord(LessonDetails):
    """One row of lessons.csv. The fields that a lesson's summary.json also has mean the same.

    Args:
        score_low: The lower end of the score's 95% interval. `grade_low` is its grade.
        is_contradicted: A labelled sheet contradicts the estimate, and cannot correct it.
        has_new_answers: The spot check has answers that this result lacks.
        unused_edits: Files in the lesson's directory that were edited, and that no column names.
        room_key: Equal for lessons whose seats are numbered together, seen from one position.
        directory: The name of the lesson's result directory, within the output directory.
    """

    lesson: str
    seconds: float | None = None
    seats: int | None = None
    coverage: float | None = None
    score: float | None = None
    score_low: float | None = None
    score_high: float | None = None
    grade: str | None = None
    grade_low: str | None = None
    grade_high: str | None = None
    spot_checked: int | None = None
    no_grade_reason: str | None = None
    is_contradicted: bool = False
    head_up_rate: float | None = None
    head_up_rate_low: float | None = None
    head_up_rate_high: float | None = None
    rt: float | None = None
    ch: float | None = None
    teaching_mode: str | None = None
    teacher_source: str | None = None
    error: str | None = None
    has_new_answers: bool = False
    unused_edits: list[str] = field(default_factory=list)
    room_key: str | None = None
    model_digest: str | None = None
    kinelens_version: str | None = None
    demo: bool = False
    directory: str

    def add_summary(self, summary: LessonSummary) -> Self:
        values: dict[str, Any] = {
            key: value for key, value in summary.items() if key in _SUMMARY_KEYS
        }
        values["is_contradicted"] = bool("truth" in summary and summary["truth"]["contradicts"])
        for name, bounds in (
            ("score", summary["score_ci95"]),
            ("grade", summary["grade_range"]),
            ("head_up_rate", summary["head_up_ci95"]),
        ):
            values[f"{name}_low"], values[f"{name}_high"] = bounds or (None, None)
        if analysis := summary.get("teacher_st"):
            values |= {"rt": analysis["rt"], "ch": analysis["ch"]}
            values |= {
                "teaching_mode": analysis["mode"],
                "teacher_source": summary["teacher_source"],
            }
        return replace(self, **values)
