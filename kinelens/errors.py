"""The exceptions for invalid user input."""

from collections.abc import Sequence


class InputError(Exception):
    """Invalid input. The command line prints the message, without a traceback, and exits with 2."""


class InputErrorList(InputError):
    """Several errors of one kind, with one line for each."""

    def __init__(self, heading: str, lines: Sequence[str], advice: str = "") -> None:
        super().__init__(heading, lines, advice)
        self.heading, self.lines, self.advice = heading, lines, advice

    def __str__(self) -> str:
        return "\n".join(
            [self.heading, *(f"  {line}" for line in self.lines), self.advice]
        ).rstrip()


def raise_problems(heading: str, problems: Sequence[str], advice: str = "") -> None:
    """Raise one error that lists all `problems`, if there are any."""
    if problems:
        raise InputErrorList(heading, problems, advice)


def find_root_cause(error: BaseException) -> BaseException:
    return find_root_cause(error.__cause__) if error.__cause__ else error


def require_fraction(value: float, name: str) -> None:
    if not 0 <= value <= 1:
        raise InputError(f"{name} is {value}; it must be from 0 to 1.")
