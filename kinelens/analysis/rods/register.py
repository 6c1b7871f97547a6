"""The acceptance register: one record for each borehole."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from kinelens.analysis.rods.count import ReviewCause, Verdict
from kinelens.runs.metadata import KINELENS_VERSION


@dataclass(frozen=True, kw_only=True)
class HoleRecord:
    """One row of holes.csv. The fields that a hole's summary.json also has mean the same.

    Args:
        start_time: The recorder's clock at the start of the footage, if it is known.
        model_confirmed: The confirmed rods before the review. `confirmed` is the number after it.
        shared_with: The other holes that claim some of the same footage.
        accepted_by: The reviewer who accepted the claim. Unless `verdict` is "accepted", the
            acceptance does not apply to this result.
        counted_at: The local time at which the result was written.
        directory: The name of the hole's result directory, within the output directory.
    """

    hole: str
    start_time: str | None = None
    end_time: str | None = None
    seconds: float | None = None
    model_confirmed: int | None = None
    model_doubtful: int | None = None
    reviewed: int | None = None
    added: int | None = None
    rejected: int | None = None
    confirmed: int | None = None
    doubtful: int | None = None
    rod_length: float | None = None
    depth_low: float | None = None
    depth_high: float | None = None
    claimed_depth: float | None = None
    verdict: Verdict | Literal["error"] | None = None
    review_causes: list[ReviewCause] = field(default_factory=list)
    shared_with: list[str] = field(default_factory=list)
    error: str | None = None
    reviewer: str | None = None
    files: list[str] = field(default_factory=list)
    counted_at: str | None = None
    model_digest: str | None = None
    kinelens_version: str = KINELENS_VERSION
    demo: bool = False
    directory: str
    accepted_by: str | None = None
    acceptance_reason: str | None = None
    accepted_at: str | None = None


@dataclass(frozen=True)
class Register:
    """`records` are in the order of `sheet`."""

    sheet: Path
    output_directory: Path
    records: list[HoleRecord]

    @property
    def failed_records(self) -> list[HoleRecord]:
        return [record for record in self.records if record.error]
