"""A hole's summary and record, from its reviewed count."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from kinelens.analysis.rods.count import CountSummary, RodCount
from kinelens.analysis.rods.register import HoleRecord
from kinelens.formats.rods import RodRow, read_rod_sheet
from kinelens.register.store import HoleState
from kinelens.runs.batch import compute_digest

_ACCEPTANCE_KEYS = ("accepted_by", "acceptance_reason", "accepted_at")


def summarize_count(count: RodCount, record: HoleRecord) -> CountSummary:
    """Return the summary before any acceptance, for the lengths in `record`."""
    summary = count.summary(record.rod_length, record.claimed_depth)
    # A depth below the claim with the shared rods is also below it without them.
    if record.shared_with and summary["verdict"] in {"supported", "needs review"}:
        summary["verdict"] = "needs review"
        summary["review_causes"].append("shared footage")
    return summary


def update_result(
    state: HoleState, count: RodCount, inputs: Mapping[str, object]
) -> tuple[HoleState, CountSummary]:
    """Return `state` with the record of `count`, and the content of summary.json."""
    summary, acceptance = summarize_count(count, state.record), state.acceptance
    summary["inputs"] = {k: v for k, v in inputs.items() if k not in _ACCEPTANCE_KEYS}
    if acceptance and acceptance.applies_to(summary, state.record.shared_with):
        summary["verdict"] = "accepted"
        values = acceptance.reviewer, acceptance.reason, acceptance.time
        summary["inputs"] |= dict(zip(_ACCEPTANCE_KEYS, values, strict=True))
    record = replace(
        state.record,
        reviewed=summary["reviewed"],
        added=summary["added"],
        rejected=summary["rejected"],
        confirmed=summary["confirmed"],
        doubtful=summary["doubtful"],
        depth_low=summary["depth_low"],
        depth_high=summary["depth_high"],
        verdict=summary["verdict"],
        review_causes=summary["review_causes"],
        accepted_by=acceptance.reviewer if acceptance else None,
        acceptance_reason=acceptance.reason if acceptance else None,
        accepted_at=acceptance.time if acceptance else None,
    )
    return replace(state, record=record), summary


def build_model_record(name: str, directory_name: str, model_count: RodCount) -> HoleRecord:
    """Return the fields that a review does not change."""
    recording = model_count.recording
    start_time, end_time = (
        f"{time:%Y-%m-%d %H:%M:%S}" if time else None
        for time in (
            recording.get_wall_clock_time(0.0),
            recording.get_wall_clock_time(recording.seconds, is_end=True),
        )
    )
    return HoleRecord(
        hole=name,
        directory=directory_name,
        start_time=start_time,
        end_time=end_time,
        model_confirmed=model_count.count_status("confirmed"),
        model_doubtful=model_count.count_status("doubtful"),
        files=[file.path.name for file in recording.files if file.seconds],
        counted_at=f"{datetime.now():%Y-%m-%d %H:%M:%S}",
        seconds=round(recording.seconds, 3),
        model_digest=recording.model_digest,
        demo=recording.demo,
    )


def read_stored_review(directory: Path) -> list[RodRow]:
    sheet = directory / "rods.csv"
    return read_rod_sheet(sheet, needs_review=True) if sheet.is_file() else []


def compute_review_digest(rows: Sequence[RodRow]) -> str:
    decisions = ((row.path.name, row.start, row.review) for row in rows if row.review)
    return compute_digest(sorted(decisions))


def read_inputs(directory: Path) -> dict[str, object]:
    return json.loads((directory / "summary.json").read_bytes())["inputs"]
