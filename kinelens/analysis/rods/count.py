"""Counting the rods withdrawn from a borehole, and checking its claimed depth."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from kinelens.analysis.recording.files import VideoPaths, list_recording_files
from kinelens.analysis.recording.model import (
    ENTIRE_RECORDING,
    GapCause,
    Limitation,
    Recording,
    RecordingSummary,
    Span,
    StepLimits,
    TimeRange,
)
from kinelens.analysis.recording.predictor import AnyPredictor, Predictor
from kinelens.analysis.recording.scan import score_recording
from kinelens.analysis.recording.thumbnails import Thumbnails
from kinelens.analysis.rods.cycles import Cycle, decode_steps, group_cycles, recover_weak_step
from kinelens.errors import InputError, require_fraction

PAPER_CYCLES = (
    ("pull_rod", "loosen_rod", "unscrew_rod", "put_down_rod"),
    ("钻机拔杆", "扳手拧杆", "拧杆", "转身放杆"),
)
STEP_CONFIDENCE = 0.4
# A model without an idle class labels idle footage as some step, so it needs a higher threshold.
STEP_CONFIDENCE_WITHOUT_IDLE = 0.8
_GAP_MARGIN_SECONDS = 0.5

Status = Literal["confirmed", "doubtful", "rejected"]
Review = Literal["accept", "reject", ""]
Verdict = Literal["supported", "short", "needs review", "accepted"]  # The last is a reviewer's.
type ReviewCause = GapCause | Limitation | Literal["doubtful rods", "shared footage"]


class CountSummary(RecordingSummary):
    """`confirmed` includes the rods that a reviewer `added`. Depths are in `rod_length`'s unit."""

    confirmed: int
    doubtful: int
    rejected: int
    reviewed: int
    added: int
    rod_length: float | None
    claimed_depth: float | None
    depth_low: float | None
    depth_high: float | None
    verdict: Verdict | None
    review_causes: list[ReviewCause]
    cycle: list[str]


@dataclass(frozen=True)
class Rod:
    """One work cycle.

    Args:
        steps: The most confident interval of each detected step. Empty if added in review.
        missing: The steps that were not detected within their `StepLimits`.
        gaps: The causes of the gaps within or adjacent to the cycle.
    """

    start: float
    end: float
    steps: dict[str, Span] = field(default_factory=dict)
    missing: tuple[str, ...] = ()
    out_of_order: bool = False
    gaps: tuple[GapCause, ...] = ()
    review: Review = ""

    @property
    def status(self) -> Status:
        if self.review:
            return "confirmed" if self.review == "accept" else "rejected"
        return "doubtful" if self.missing or self.out_of_order or self.gaps else "confirmed"


@dataclass(frozen=True)
class RodCount:
    """`rods` and `steps` are sorted, in recording time."""

    recording: Recording
    cycle: list[str]
    steps: list[Span]
    rods: list[Rod]

    def count_status(self, status: Status) -> int:
        return sum(rod.status == status for rod in self.rods)

    def summary(
        self, rod_length: float | None = None, claimed_depth: float | None = None
    ) -> CountSummary:
        """Return the content of summary.json."""
        validate_lengths(rod_length, claimed_depth)
        confirmed, doubtful = self.count_status("confirmed"), self.count_status("doubtful")
        depth_low = depth_high = verdict = None
        review_causes: list[ReviewCause] = []
        if rod_length is not None:
            depth_low = round(confirmed * rod_length, 6)
            depth_high = round((confirmed + doubtful) * rod_length, 6)
            if claimed_depth is not None:
                verdict, review_causes = self._decide_verdict(depth_low, depth_high, claimed_depth)
        return {
            "confirmed": confirmed,
            "doubtful": doubtful,
            "rejected": self.count_status("rejected"),
            "reviewed": sum(bool(rod.review) for rod in self.rods),
            "added": sum(not rod.steps for rod in self.rods),
            "rod_length": rod_length,
            "claimed_depth": claimed_depth,
            "depth_low": depth_low,
            "depth_high": depth_high,
            "verdict": verdict,
            "review_causes": review_causes,
            "cycle": self.cycle,
            **self.recording.summarize(),
        }

    def _decide_verdict(
        self, depth_low: float, depth_high: float, claimed_depth: float
    ) -> tuple[Verdict, list[ReviewCause]]:
        """A definite verdict requires continuous, readable footage."""
        is_reached = depth_low >= claimed_depth
        causes: list[ReviewCause] = [gap.cause for gap in self.recording.gaps]
        for limitation in self.recording.limitations:
            # A misplaced region hides rods but creates none. If the user gave the region for this
            # footage, a majority of confirmed cycles shows that it covers the work.
            is_verified = limitation == "pixel region" and 2 * depth_low > depth_high
            if limitation in {"low frame rate", "scene cut"} or not (is_reached or is_verified):
                causes.append(limitation)
        if depth_low < claimed_depth <= depth_high:
            causes.append("doubtful rods")
        if causes:
            return "needs review", list(dict.fromkeys(causes))
        return "supported" if is_reached else "short", []


def count_rods(
    videos: VideoPaths,
    predictor: AnyPredictor,
    cycle: Sequence[str] | None = None,
    min_confidence: float | None = None,
    stride: float | None = None,
    thumbnails: Thumbnails | None = None,
    time_range: TimeRange = ENTIRE_RECORDING,
) -> RodCount:
    """Find the rods in a recording. `cycle` names one rod's steps in order."""
    step_names = resolve_cycle(predictor.class_names, cycle)
    require_fraction(min_confidence or 0, "The minimum confidence")
    has_idle_class = len(predictor.class_names) > len(step_names)
    if min_confidence is None and isinstance(predictor, Predictor) and not has_idle_class:
        # Its thresholds were fitted without idle footage, which has the steps' background.
        min_confidence = STEP_CONFIDENCE_WITHOUT_IDLE
    files = list_recording_files(videos)
    recording = score_recording(files, predictor, stride, thumbnails, time_range)
    return decode_rods(recording, step_names, min_confidence)


def decode_rods(
    recording: Recording, cycle: list[str], min_confidence: float | None = None
) -> RodCount:
    """`min_confidence` overrides the thresholds in `recording.step_limits`."""
    has_idle_class = len(recording.class_names) > len(cycle)
    default = StepLimits(STEP_CONFIDENCE if has_idle_class else STEP_CONFIDENCE_WITHOUT_IDLE)
    limits = {name: recording.step_limits.get(name, default) for name in cycle}
    if min_confidence is not None:
        limits = {name: StepLimits(min_confidence, *limits[name][1:3]) for name in cycle}
    elif (last := limits[cycle[-1]]).final_confidence > last.min_confidence:
        limits[cycle[-1]] = last._replace(min_confidence=last.final_confidence)
    steps = decode_steps(recording, cycle)
    cycles = group_cycles(steps, cycle, limits)
    cycles = [recover_weak_step(attempt, limits, recording) for attempt in cycles]
    rods = [_build_rod(attempt, limits, recording) for attempt in cycles]
    return RodCount(recording, cycle, steps, rods)


def validate_lengths(rod_length: float | None, claimed_depth: float | None) -> None:
    if claimed_depth is not None and rod_length is None:
        raise InputError("--claimed_depth needs --rod_length, to convert rods to a depth.")
    for flag, value in (("--rod_length", rod_length), ("--claimed_depth", claimed_depth)):
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"{flag} is {value}; it must be a positive number.")


def resolve_cycle(class_names: Sequence[str], cycle: Sequence[str] | None) -> list[str]:
    """Validate `cycle`. It defaults to the paper's steps if `class_names` includes them."""
    hint = f"The model's classes are: {', '.join(class_names)}."
    if cycle is None:
        cycle = next((steps for steps in PAPER_CYCLES if set(steps) <= set(class_names)), None)
    if cycle is None:
        raise InputError(f"Name one rod's steps in order, as in --cycle a,b,c,d. {hint}")
    if unknown_steps := [step for step in cycle if step not in class_names]:
        raise InputError(f"--cycle names '{unknown_steps[0]}', which is not a class. {hint}")
    if len(set(cycle)) < max(len(cycle), 2):
        raise InputError("--cycle needs at least two steps, each named once.")
    return list(cycle)


def _build_rod(cycle: Cycle, limits: Mapping[str, StepLimits], recording: Recording) -> Rod:
    best_steps = {step.label: step for step in sorted(cycle.steps, key=lambda s: s.confidence)}
    accepted_names = {step.label for step in cycle.steps if limits[step.label].accepts(step)}
    accepted_names |= {step.label for step in cycle.ordered_steps}
    missing_steps = tuple(name for name in limits if name not in accepted_names)
    start, end = cycle.start - _GAP_MARGIN_SECONDS, cycle.end + _GAP_MARGIN_SECONDS
    gap_causes = [gap.cause for gap in recording.gaps if gap.start <= end and gap.end >= start]
    return Rod(
        cycle.start,
        cycle.end,
        best_steps | {step.label: step for step in cycle.ordered_steps},
        missing_steps,
        out_of_order=not missing_steps and cycle.has_early_step,
        gaps=tuple(dict.fromkeys(gap_causes)),
    )
