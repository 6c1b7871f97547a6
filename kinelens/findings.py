"""Collects errors and warnings, so that all of them are reported together."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, NamedTuple

from kinelens.errors import InputError, InputErrorList

logger = logging.getLogger(__name__)

Severity = Literal["error", "warning"]


class Finding(NamedTuple):
    severity: Severity
    kind: str
    problems: InputErrorList
    untruncated: bool = False

    @property
    def lines(self) -> Sequence[str]:
        return self.problems.lines or [self.problems.heading]

    @property
    def explanation(self) -> str:
        """The heading and the advice that apply to each of `lines`."""
        heading, advice = self.problems.heading.rstrip(":"), self.problems.advice
        return f"{heading}. {advice}".strip() if self.problems.lines else ""


class Findings(list[Finding]):
    """Errors are always listed in full, and warnings up to `max_warning_lines` of each kind."""

    max_warning_lines = 3
    _reported_count = 0

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self if finding.severity == "error"]

    def error(self, kind: str, heading: str, lines: Sequence[str], advice: str = "") -> None:
        if lines:
            self.append(Finding("error", kind, InputErrorList(heading, lines, advice)))

    def warn(
        self,
        kind: str,
        heading: str,
        lines: Sequence[str],
        advice: str = "",
        untruncated: bool = False,
    ) -> None:
        if lines:
            self.append(
                Finding("warning", kind, InputErrorList(heading, lines, advice), untruncated)
            )

    def add_exception(self, kind: str, error: InputError) -> None:
        problems = error if isinstance(error, InputErrorList) else InputErrorList(str(error), [])
        self.append(Finding("error", kind, problems))

    @contextmanager
    def collect_errors(self, kind: str) -> Iterator[None]:
        """Record an InputError that the block raises, and suppress it."""
        try:
            yield
        except _ReportedError:
            pass
        except InputError as error:
            self.add_exception(kind, error)

    def announce(self) -> None:
        """Log the new warnings, and raise one InputError that contains all errors."""
        for severity, _, problems, untruncated in self[self._reported_count :]:
            if severity == "warning":
                lines = [*problems.lines[: None if untruncated else self.max_warning_lines]]
                if omitted_count := len(problems.lines) - len(lines):
                    lines.append(
                        f"and {omitted_count:,} more; see the problems.csv that `check` writes"
                    )
                logger.warning(f"{InputErrorList(problems.heading, lines, problems.advice)}")
        self._reported_count = len(self)
        if self.errors:
            raise _ReportedError("\n\n".join(str(error.problems) for error in self.errors))


class _ReportedError(InputError):
    """Errors that are already recorded as findings."""
