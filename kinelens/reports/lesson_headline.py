"""What a lesson's report and the console say first: the estimate, and how far it can be trusted."""

from collections.abc import Mapping
from typing import Any

from kinelens.analysis.lesson.checks import MIN_CHECK_COUNT
from kinelens.analysis.lesson.estimate import MIN_OBSERVATION_COUNT, MIN_SEAT_COUNT
from kinelens.analysis.lesson.results import LessonSummary
from kinelens.reports.page import Language, translate_message


class LessonHeadline:
    def __init__(self, summary: LessonSummary, language: Language) -> None:
        self._summary, self._language = summary, language
        self._truth: Mapping[str, Any] = summary.get("truth", {})

    def format_title(self) -> str:
        if self._truth.get("contradicts"):
            return self._format_contradiction()
        return self._format_estimate()

    def format_explanation(self) -> str:
        summary = self._summary
        if summary["score"] is None:
            return self._translate(
                str(summary["no_grade_reason"]),
                seats=MIN_SEAT_COUNT,
                observations=MIN_OBSERVATION_COUNT,
                pixels=f"{summary['rules']['least_face_pixels']:g}",
            )
        key = "few_checks_line" if summary["spot_checked"] else "unchecked_line"
        return self._translate(
            f"{self._truth.get('kind', 'spot_check')}_line" if summary["grade"] else key,
            count=summary["spot_checked"],
            minimum=MIN_CHECK_COUNT,
            model=_format_fraction(summary["model_score"]),
            **_format_bounds(summary["score_ci95"]),
        )

    def format_head_up_rate(self) -> str:
        rate, bounds = self._summary["head_up_rate"], _format_bounds(self._summary["head_up_ci95"])
        return self._translate("head_up_line", rate=_format_fraction(rate), **bounds)

    def list_notes(self) -> list[str]:
        """Return what the reader must know about their sheet before relying on the title."""
        truth, notes = self._truth, []
        if truth and truth["kind"] not in {"spot_check", "all_observations"}:
            keys = {"score": "true_score", "rate": "true_head_up_rate"}
            keys |= {"model_score": "score", "model_rate": "head_up_rate"}
            values = {name: _format_fraction(truth[key]) for name, key in keys.items()}
            notes.append(self._translate("sheet_line", count=truth["students"], **values))
            notes.append(self._translate(f"sheet_{truth['kind']}"))
        if truth.get("from_other_run"):
            notes.append(self._translate("from_other_run"))
        for name, count in (self._summary["incomplete_checks"] or {}).items():
            if count:
                notes.append(self._translate(f"checks_{name}", count=count))
        return notes

    def _translate(self, key: str, /, **values: object) -> str:
        return translate_message(key, self._language, **values)

    def _format_estimate(self) -> str:
        summary = self._summary
        if not summary["grade_range"]:
            return self._translate("no_grade")
        low, high = summary["grade_range"]
        return self._translate(
            "grade_line" if summary["grade"] else "estimate_line",
            grade=summary["grade"],
            range=self._translate("grade_range", low=low, high=high),
            score=_format_fraction(summary["score"]),
            **_format_bounds(summary["score_ci95"]),
        )

    def _format_contradiction(self) -> str:
        name = self._truth["contradicts"]
        estimate = self._summary["score"] if name == "score" else self._summary["head_up_rate"]
        return self._translate(
            "contradiction_line",
            name=self._translate(name).lower(),
            sheet=_format_fraction(self._truth[f"true_{name}"]),
            estimate=_format_fraction(estimate),
        )


def _format_fraction(fraction: float | None) -> str:
    return "–" if fraction is None else f"{fraction:.1%}"


def _format_bounds(interval: list[float] | None) -> dict[str, str]:
    low, high = interval or (0, 1)
    return {"low": f"{low:.0%}", "high": f"{high:.0%}"}
