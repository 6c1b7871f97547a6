"""Applying a reviewer's corrections to a rod count."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kinelens.analysis.recording.matching import (
    compute_overlap_fraction,
    find_overlapping_pairs,
    match_rods,
    resolve_video_path,
    to_recording_span,
)
from kinelens.analysis.recording.model import Recording, Span
from kinelens.analysis.rods.count import Review, Rod, RodCount
from kinelens.errors import raise_problems
from kinelens.formats.rods import RodRow

logger = logging.getLogger(__name__)

REVIEW_MISMATCH_HEADING = "The review does not match this count:"


def require_same_videos(rows: Sequence[RodRow], files: Sequence[Path]) -> None:
    """Check before decoding that `rows` refer only to `files`."""
    problems = {
        path: f"{row.location}: {path}"
        for row in reversed(rows)
        for path in (row.path, row.end_path)
        if resolve_video_path(path, files) is None
    }
    raise_problems("The reviewed sheet names videos that were not given:", list(problems.values()))


def apply_review(count: RodCount, rows: Sequence[RodRow]) -> RodCount:
    """Match `rows` to rods by time. An accepted row that matches no rod adds one."""
    entries = [(row, span) for row in rows if (span := to_recording_span(count.recording, row))]
    if len(entries) < len(rows):
        logger.warning(f"Ignoring {len(rows) - len(entries)} row(s) outside the analysed time.")
    decisions = [(row, span) for row, span in entries if row.review]
    rods, problems = list(count.rods), _check_rows(count, entries)
    matches = match_rods([span for _, span in decisions], count.rods)
    min_seconds = _compute_min_rod_seconds(count)
    for index, (row, span) in enumerate(decisions):
        rod = count.rods[matches[index]] if index in matches else Rod(span.start, span.end)
        # A detected fragment of a cycle may be accepted as it is, however short.
        is_unchanged = index in matches and span.seconds >= 0.9 * (rod.end - rod.start)
        if row.review == "accept" and span.seconds < min_seconds and not is_unchanged:
            problems.append(
                f"{row.location}: {span.seconds:.1f} s is too short for a rod; in this recording "
                f"one takes at least {min_seconds:.1f} s. Mark it from its first step to its last"
            )
        reviewed_rod = replace(rod, start=span.start, end=span.end, review=row.review)
        if index in matches:
            rods[matches[index]] = reviewed_rod
        elif row.review == "accept":
            rods.append(reviewed_rod)
    rods.sort(key=lambda rod: rod.start)
    confirmed_rods = [rod for rod in rods if rod.status == "confirmed"]
    for i, j in find_overlapping_pairs(confirmed_rods, confirmed_rods):
        if i < j and compute_overlap_fraction(confirmed_rods[i], confirmed_rods[j]) >= 0.5:
            path, time = count.recording.to_file_time(confirmed_rods[j].start)
            problems.append(f"two counted rods cover the same time, from {time:g} s in {path.name}")
    advice = "Give the same videos, checkpoint and flags as for the first count."
    raise_problems(REVIEW_MISMATCH_HEADING, problems, advice)
    return replace(count, rods=rods)


def transfer_decisions(count: RodCount, rows: Sequence[RodRow]) -> list[RodRow]:
    """Return the review of `count` that has the decisions in `rows`, which are for another count.

    A rejection lapses if no rod is found there. An accepted fragment becomes the rod around it.
    """
    recording, min_seconds = count.recording, _compute_min_rod_seconds(count)
    spans = {row: to_recording_span(recording, row) for row in rows if row.review}
    entries = [(row, span) for row, span in spans.items() if span]
    matches = match_rods([span for _, span in entries], count.rods)
    review = [row for row, span in spans.items() if not span]
    for index, (row, span) in enumerate(entries):
        if index in matches and span.seconds < min_seconds:
            review.append(build_rod_row(recording, count.rods[matches[index]], row.review))
        elif index in matches or row.review == "accept":
            review.append(row)
        else:
            logger.info(f"{row.location}: the rejected rod is no longer found.")
    other_rods = (rod for index, rod in enumerate(count.rods) if index not in matches.values())
    return [*review, *(build_rod_row(recording, rod, "") for rod in other_rods)]


def build_rod_row(recording: Recording, rod: Rod, decision: Review) -> RodRow:
    path, start = recording.to_file_time(rod.start)
    end_path, end = recording.to_file_time(rod.end, is_end=True)
    return RodRow(f"{path.name}, {start:g} s", path, start, end_path, end, "", decision)


def _check_rows(count: RodCount, entries: Sequence[tuple[RodRow, Span]]) -> list[str]:
    """List the rows that contradict the model's result without a review decision."""
    spans, problems = [span for _, span in entries], []
    matches = match_rods(spans, count.rods)
    overlapping_indices = {index for index, _ in find_overlapping_pairs(spans, count.rods)}
    for index, (row, _) in enumerate(entries):
        status = count.rods[matches[index]].status if index in matches else None
        if row.review != "accept" and index not in overlapping_indices:
            problems.append(
                f"{row.location}: no rod was found at this time. To add one, write accept"
            )
        elif not row.review and status and row.status not in {"", status}:
            problems.append(
                f"{row.location}: its status is '{row.status}', but the model finds it {status}. "
                "To change a status, write accept or reject under review"
            )
    if unlisted_count := len(count.rods) - len(matches):
        logger.warning(
            f"{unlisted_count} rod(s) are not in the review and keep their status. "
            "To remove one, reject it."
        )
    return problems


def _compute_min_rod_seconds(count: RodCount) -> float:
    """Half a window per step, or half of the shortest confirmed rod if that is longer."""
    durations = [rod.end - rod.start for rod in count.rods if rod.status == "confirmed"]
    return max(len(count.cycle) * count.recording.window_seconds, min(durations, default=0)) / 2
