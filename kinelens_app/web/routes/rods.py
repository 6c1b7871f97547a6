"""Reviewing the rods of one hole."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TypedDict

from fastapi import APIRouter

from kinelens.analysis.rods.count import Review
from kinelens.errors import InputError, InputErrorList
from kinelens.register import review
from kinelens.register.review import HoleReview, StaleReviewError
from kinelens.reports.page import Page
from kinelens.reports.rod_count import format_reason
from kinelens_app.web.context import AppContext, Context
from kinelens_app.web.errors import ApiError, Text
from kinelens_app.web.named_rows import merge_cells
from kinelens_app.web.routes.holes import HoleView, describe_holes, open_holes
from kinelens_app.web.schemas import Edit, OptionalName, Schema, Seconds, Sentence

router = APIRouter(prefix="/api/holes/{hole_id}")


class Position(Schema):
    recording_id: str
    time: Seconds


class StepView(TypedDict):
    label: str
    start: Position
    end: Position
    confidence: float


class RodView(TypedDict):
    """`model_status` is None for a rod that was added in review."""

    number: int
    start: Position
    end: Position
    status: str
    model_status: str | None
    review: Review
    reason: Text | None
    steps: list[StepView]
    missing: list[str]


class RodsView(TypedDict):
    revision: str
    hole: HoleView
    cycle: list[str]
    rods: list[RodView]


class Decision(Edit):
    review: Review


class NewRod(Edit):
    start: Position
    end: Position


class Acceptance(Edit):
    reason: Sentence
    reviewer: OptionalName = None


@router.get("/rods")
def get_rods(context: Context, hole_id: str) -> RodsView:
    with _open_hole(context, hole_id) as (name, _):
        return _describe_rods(context, review.read_hole(context.project.register_directory, name))


@router.put("/rods/{number}")
def review_rod(context: Context, hole_id: str, number: int, decision: Decision) -> RodsView:
    directory, revision = context.project.register_directory, decision.revision
    with _open_hole(context, hole_id) as (name, reviewer):
        result = review.review_rod(
            directory, name, number - 1, decision.review, reviewer=reviewer, revision=revision
        )
    return _describe_rods(context, result)


@router.post("/rods")
def add_rod(context: Context, hole_id: str, rod: NewRod) -> RodsView:
    project, directory = context.project, context.project.register_directory
    with _open_hole(context, hole_id) as (name, reviewer):
        recording = review.read_hole(directory, name).count.recording
        files = {project.find_moved_recording_id(file.path): file for file in recording.files}
        if not files.keys() >= {rod.start.recording_id, rod.end.recording_id}:
            raise ApiError("not_ready", "needs_count")
        start, end = (files[p.recording_id].to_recording_time(p.time) for p in (rod.start, rod.end))
        result = review.add_rod(
            directory, name, start, end, reviewer=reviewer, revision=rod.revision
        )
    return _describe_rods(context, result)


@router.put("/acceptance")
def accept_hole(context: Context, hole_id: str, acceptance: Acceptance) -> RodsView:
    with _open_hole(context, hole_id) as (name, reviewer):
        result = review.accept_hole(
            context.project.register_directory,
            name,
            acceptance.reason,
            reviewer=acceptance.reviewer or reviewer,
            revision=acceptance.revision,
        )
    return _describe_rods(context, result)


@contextmanager
def _open_hole(context: AppContext, hole_id: str) -> Iterator[tuple[str, str | None]]:
    """Yield the hole's name and its reviewer. The library locks the hole itself."""
    project, holes = context.project, open_holes(context.project)
    name = holes.find_name(hole_id)
    cells = merge_cells(holes.read_groups()[name])
    try:
        yield name, cells.get("reviewer") or project.read_settings().reviewer or None
    except StaleReviewError:
        raise ApiError("conflict") from None
    except review.UncountedHoleError:
        raise ApiError("not_ready", "needs_count") from None
    except InputErrorList as error:  # Its heading and advice are for the command line.
        raise InputError("\n".join(error.lines)) from None
    except review.BusyHoleError:
        raise ApiError("busy", "hole_busy") from None


def _describe_rods(context: AppContext, result: HoleReview) -> RodsView:
    project, recording = context.project, result.count.recording
    en, zh = (Page(recording, project.directory, language, None) for language in ("en", "zh"))
    recording_ids = {f.path: project.find_moved_recording_id(f.path) for f in recording.files}

    def get_position(time: float, is_end: bool = False) -> Position:
        path, file_time = recording.to_file_time(time, is_end)
        return Position(recording_id=recording_ids[path], time=file_time)

    rods = list[RodView]()
    for number, rod in enumerate(result.count.rods, 1):
        model_rod = replace(rod, review="") if rod.steps else rod
        reason: Text = {"en": format_reason(model_rod, en), "zh": format_reason(model_rod, zh)}
        steps: list[StepView] = [
            {
                "label": step.label,
                "start": get_position(step.start),
                "end": get_position(step.end, is_end=True),
                "confidence": round(step.confidence, 3),
            }
            for step in sorted(rod.steps.values(), key=lambda step: step.start)
        ]
        rods.append(
            {
                "number": number,
                "start": get_position(rod.start),
                "end": get_position(rod.end, is_end=True),
                "status": rod.status,
                "model_status": model_rod.status if rod.steps else None,
                "review": rod.review,
                "reason": reason if reason["en"] else None,
                "steps": steps,
                "missing": list(rod.missing),
            }
        )
    (hole,) = describe_holes(context, {result.record.hole: result.record})
    return {"revision": result.revision, "hole": hole, "cycle": result.count.cycle, "rods": rods}
