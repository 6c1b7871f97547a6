"""The answers to a lesson's spot check, which correct its report without another pass."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from kinelens.errors import InputError
from kinelens.formats.observations import read_observation_sheet
from kinelens.formats.paths import resolve_path
from kinelens.lessons.spot_check import SHEET_NAME, WORKBOOK_NAME, SpotCheck
from kinelens.lessons.term.store import LessonState, TermStore
from kinelens.reports.page import Language
from kinelens.runs.batch import compute_content_digest, compute_digest


@dataclass(frozen=True)
class Answers:
    """The spot check of the lesson that `state` describes."""

    store: TermStore
    state: LessonState

    @cached_property
    def directory(self) -> Path:
        return self.store.get_check_directory(self.state.lesson)

    @cached_property
    def sheet(self) -> Path | None:
        """The sheet with labels. If the lesson has a `truth`, only that one qualifies."""
        truth = self.state.truth and resolve_path(self.state.truth, self.store.directory)
        sheets = [
            sheet
            for sheet in self._list_sheets()
            if (not truth or truth.resolve() == sheet)
            and any(row.behaviour for row in read_observation_sheet(sheet))
        ]
        if len(sheets) > 1:
            raise InputError(
                f"{SHEET_NAME} and {WORKBOOK_NAME} in {self.directory} both have labels. "
                "Name one of them in the column truth."
            )
        return next(iter(sheets), None)

    def are_new(self) -> bool:
        """Whether the lesson's report lacks them. Unmodified sheets are not read."""
        is_modified = self._compute_stamp() != self.state.answers_stamp
        return is_modified and self.mark_applied().answers_digest != self.state.answers_digest

    def can_update_report(self) -> bool:
        """A spot check rewrites only the report of the analysis that it was drawn from."""
        is_same_analysis = self.state.draw_digest == self.state.analysis_digest
        has_other_truth = self.state.truth and not self.sheet
        return is_same_analysis and self.directory.exists() and not has_other_truth

    def apply(self, language: Language) -> LessonState:
        """Rewrite the report, where possible, for new answers or another `language`."""
        if not self.are_new() and language == self.state.language:
            return replace(self.state, answers_stamp=self._compute_stamp())
        if not self.can_update_report():
            return self.state
        state, check = self.mark_applied(), SpotCheck(self.directory)
        check.sheet = self.sheet or check.sheet
        check.update_report(self.store.get_item_directory(state.lesson), language)
        return replace(state, language=language)

    def mark_applied(self) -> LessonState:
        stamp, digest = self._compute_stamp(), compute_content_digest(self.sheet)
        return replace(self.state, answers_stamp=stamp, answers_digest=digest)

    def _list_sheets(self) -> list[Path]:
        return [
            p for p in (self.directory / SHEET_NAME, self.directory / WORKBOOK_NAME) if p.is_file()
        ]

    def _compute_stamp(self) -> str:
        stats = [(stat.st_size, stat.st_mtime_ns) for stat in map(Path.stat, self._list_sheets())]
        return compute_digest(stats, self.state.truth)
