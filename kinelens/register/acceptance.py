"""A reviewer's acceptance of a claim that the footage does not decide."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from kinelens.analysis.rods.count import CountSummary, ReviewCause
from kinelens.runs.batch import compute_digest


@dataclass(frozen=True)
class Acceptance:
    """`claim_digest`, `causes` and `confirmed` describe the result that the reviewer saw."""

    reviewer: str
    reason: str
    time: str
    claim_digest: str
    causes: list[ReviewCause]
    confirmed: int
    is_from_sheet: bool = False

    @classmethod
    def create(
        cls, reviewer: str, reason: str, summary: CountSummary, shared_with: list[str]
    ) -> Self:
        time = f"{datetime.now():%Y-%m-%d %H:%M:%S}"
        claim_digest = _compute_claim_digest(summary, shared_with)
        return cls(
            reviewer, reason, time, claim_digest, summary["review_causes"], summary["confirmed"]
        )

    def applies_to(self, summary: CountSummary, shared_with: list[str]) -> bool:
        """False for another claim or other footage, a new cause, or fewer confirmed rods."""
        return (
            summary["verdict"] == "needs review"
            and self.claim_digest == _compute_claim_digest(summary, shared_with)
            and set(summary["review_causes"]) <= set(self.causes)
            and summary["confirmed"] >= self.confirmed
        )


def _compute_claim_digest(summary: CountSummary, shared_with: list[str]) -> str:
    files = [(f["fingerprint"], round(f["start"]), round(f["seconds"])) for f in summary["files"]]
    lengths = [float(summary[key] or 0) for key in ("rod_length", "claimed_depth")]
    return compute_digest(files, lengths, shared_with)
