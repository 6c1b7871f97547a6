"""The text that a term's report, workbook and console output share."""

from kinelens.analysis.lesson.estimate import MIN_OBSERVATION_COUNT, MIN_SEAT_COUNT
from kinelens.analysis.term.records import LessonRecord
from kinelens.analysis.term.term import TimeBudget
from kinelens.analysis.term.trends import IntervalEstimate, Trend, get_estimate
from kinelens.reports.page import Language, translate_label, translate_message
from kinelens.reports.translation import format_error_cell

_EDIT_COLUMNS = {"observations.csv": "truth", "seats.csv": "seats"}


class TermText:
    def __init__(self, language: Language) -> None:
        self.language = language

    def translate(self, key: str, /, **values: object) -> str:
        return translate_message(key, self.language, **values)

    def format_interval(self, estimate: IntervalEstimate) -> str:
        return self.translate("term_range", low=f"{estimate.low:.0%}", high=f"{estimate.high:.0%}")

    def format_grade_range(self, record: LessonRecord) -> str:
        if record.grade_low == record.grade_high:
            return record.grade_low or ""
        return self.translate("term_range", low=record.grade_low, high=record.grade_high)

    def format_checks(self, record: LessonRecord) -> str:
        if not record.spot_checked:
            return "" if record.error else self.translate("term_no_checks")
        is_too_few = record.no_grade_reason == "not_spot_checked"
        key = "term_too_few_checks" if is_too_few else "term_checks"
        return self.translate(key, count=record.spot_checked)

    def format_mode(self, record: LessonRecord) -> str:
        if not record.teacher_source:
            return ""
        mode = self.translate(
            f"st_{record.teaching_mode}" if record.teaching_mode else "term_undecided"
        )
        is_unchecked = record.teacher_source == "prompts"
        return self.translate("term_unchecked_mode", mode=mode) if is_unchecked else mode

    def format_note(self, record: LessonRecord) -> str:
        if record.error:
            return format_error_cell(record.error, self.language)
        notes = [
            self.translate("term_unused_edit", file=name, column=_EDIT_COLUMNS[name])
            for name in record.unused_edits
        ]
        if record.has_new_answers:
            notes.append(self.translate("term_new_answers"))
        if record.is_contradicted:
            notes.insert(0, self.translate("term_contradicted"))
        if reason := record.score is None and record.no_grade_reason:
            key = "term_small_faces" if reason == "faces_too_small" else reason
            notes.insert(
                0, self.translate(key, seats=MIN_SEAT_COUNT, observations=MIN_OBSERVATION_COUNT)
            )
        return " ".join(notes)

    def format_lesson_line(self, record: LessonRecord) -> str:
        score = self.translate("term_no_score")
        if estimate := get_estimate(record, "score"):
            value, interval = f"{estimate.value:.0%}", self.format_interval(estimate)
            score = self.translate("term_score_line", value=value, range=interval)
        checks = self.format_checks(record)
        line = self.translate("term_lesson_line", lesson=record.lesson, score=score, checks=checks)
        return f"{line}\n  {self.format_note(record)}".rstrip()

    def format_mean(self, trend: Trend) -> str:
        value, interval = f"{trend.mean.value:.0%}", self.format_interval(trend.mean)
        return self.translate("term_mean_line", value=value, range=interval)

    def format_direction(self, trend: Trend) -> str:
        return self.translate(f"term_{trend.direction or 'no_trend'}")

    def format_change(self, trend: Trend) -> str:
        if not trend.change:
            return self.format_direction(trend)
        value, low, high = (f"{100 * item:+z.1f}".replace("-", "−") for item in trend.change)
        interval = self.translate("term_range", low=low, high=high)
        direction = self.format_direction(trend)
        return self.translate("term_change_line", direction=direction, value=value, range=interval)

    def list_budget_rows(self, budget: TimeBudget) -> list[tuple[str, str, float, float]]:
        """Return each action's label, title, minutes and fraction. Unknown time has no label."""
        rows = [
            (label, translate_label(label, self.language), seconds)
            for label, seconds in budget.action_seconds.items()
        ]
        if budget.unknown_seconds >= 0.5:
            rows.append(("", self.translate("term_unknown_time"), budget.unknown_seconds))
        return [
            (label, title, round(seconds / 60, 1), seconds / budget.seconds)
            for label, title, seconds in rows
        ]
