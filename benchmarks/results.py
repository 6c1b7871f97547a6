"""Benchmark results, and their Markdown table."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

_HEADER = ["Task", "Input", "Kinelens", "Peer or limit", "Ratio", "Target", "Result", "Check"]


@dataclass(frozen=True)
class Check:
    """Whether the outputs agree. `detail` names the compared quantity and the outcome."""

    passed: bool
    detail: str

    @classmethod
    def from_difference(cls, quantity: str, difference: float, tolerance: float) -> Check:
        return cls(difference <= tolerance, f"{quantity} differ by {difference:.2g}")

    def __and__(self, other: Check) -> Check:
        return Check(self.passed and other.passed, f"{self.detail}; {other.detail}")


@dataclass(frozen=True)
class Result:
    """`cost` and `peer_cost` are in `unit`. `target` is the minimum of `peer_cost / cost`."""

    task: str
    case: str
    unit: str
    cost: float
    peer: str
    peer_cost: float
    target: float | None
    check: Check

    @property
    def ratio(self) -> float:
        return self.peer_cost / self.cost

    @property
    def verdict(self) -> str:
        if not self.check.passed:
            return "check failed"
        return "" if self.target is None else "met" if self.ratio >= self.target else "missed"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"ratio": self.ratio, "verdict": self.verdict}


@dataclass(frozen=True)
class Skipped:
    task: str
    reason: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"verdict": "skipped"}


def format_markdown(results: Sequence[Result | Skipped]) -> str:
    rows, notes = [_HEADER, ["---"] * len(_HEADER)], []
    for result in results:
        if isinstance(result, Result):
            rows.append(_format_cells(result))
        else:
            notes.append(f"Skipped {result.task}: {result.reason}.")
    table = "\n".join(f"| {' | '.join(cells)} |" for cells in rows)
    return "\n\n".join([table, *notes])


def _format_cells(result: Result) -> list[str]:
    return [
        result.task,
        result.case,
        f"{_format_number(result.cost)} {result.unit}",
        f"{result.peer}: {_format_number(result.peer_cost)} {result.unit}",
        f"{_format_number(result.ratio)}×",
        "" if result.target is None else f"{result.target:g}×",
        result.verdict,
        result.check.detail,
    ]


def _format_number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
