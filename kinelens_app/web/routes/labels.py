"""A recording's labels and drafts, and the suggestion of what to label next."""

import itertools
import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, NotRequired, Self, TypedDict

from fastapi import APIRouter
from pydantic import Field, model_validator

from kinelens.analysis import labelling
from kinelens.analysis.labelling import Segment
from kinelens.formats.clips import UNCERTAIN
from kinelens.formats.labels import normalize_label
from kinelens_app.web.context import Context
from kinelens_app.web.errors import ApiError
from kinelens_app.web.label_store import IDLE_LABEL, RecordingLabels
from kinelens_app.web.project import Project
from kinelens_app.web.schemas import Edit, Name, Schema, Seconds

router = APIRouter(prefix="/api")

type _Items[T] = Annotated[list[T], Field(max_length=100_000)]

_MIN_IDLE_SECONDS = 0.25  # A shorter interval between two segments is imprecise labelling.
_END_TOLERANCE_SECONDS = 1.0


class IntervalInput(Schema):
    start: Seconds
    end: Seconds

    @model_validator(mode="after")
    def validate_order(self) -> Self:
        self.start, self.end = round(self.start, 3), round(self.end, 3)
        if self.end <= self.start:
            raise ValueError("the end is not after the start")
        return self


class SegmentInput(IntervalInput):
    label: Name
    confidence: float | None = Field(default=None, ge=0, le=1)


class LabelEdit(Edit):
    """Applied in the order of the fields. `dismiss` and `restore` change only the drafts."""

    remove: _Items[IntervalInput] = Field(default=[])
    add: _Items[SegmentInput] = Field(default=[])
    fill_idle: IntervalInput | None = None
    dismiss: _Items[IntervalInput] = Field(default=[])
    restore: _Items[SegmentInput] = Field(default=[])


class SegmentView(TypedDict):
    label: str
    start: float
    end: float
    confidence: NotRequired[float | None]


class LabelsView(TypedDict):
    """`undo` is the edit that reverts the request's edit."""

    revision: str
    segments: list[SegmentView]
    drafts: list[SegmentView]
    draft_source: str | None
    undo: NotRequired[dict[str, list[SegmentView]]]


class SuggestionView(TypedDict):
    recording_id: str
    start: float
    end: float
    reason: str


@router.get("/recordings/{recording_id}/labels")
def get_labels(context: Context, recording_id: str) -> LabelsView:
    return _describe_labels(context.project, context.project.find_recording(recording_id))


@router.post("/recordings/{recording_id}/labels")
def edit_labels(context: Context, recording_id: str, edit: LabelEdit) -> LabelsView:
    project = context.project
    path, duration = project.find_recording(recording_id), math.inf
    with suppress(ApiError):  # A missing recording's labels remain editable.
        if not context.media.is_indexing(path):
            duration = round(context.media.get_properties(path).duration or math.inf, 3)
    with project.lock():
        old_entry, draft_sheet = project.labels.read_recording(path), project.get_draft_sheet(path)
        edit.require_revision(old_entry.revision)
        segments, old_drafts = _apply_edit(old_entry.segments, edit, duration), draft_sheet.read()
        drafts = old_drafts.segments
        if segments != list(old_entry.segments):
            row = project.index_recording_rows().get(path, {})
            if not row:  # Otherwise a recording that only labels.csv names could disappear.
                new_row = {"path": project.format_path(path), "group": old_entry.group}
                project.recordings.write([*project.recordings.read(), new_row])
            group = old_entry.group if old_entry.segments else row.get("group", "")
            project.labels.write({**project.labels.read(), path: RecordingLabels(segments, group)})
        if edit.dismiss or edit.restore:
            drafts = labelling.subtract_intervals(drafts, _list_intervals(edit.dismiss))
            restored = [Segment(s.start, s.end, s.label, s.confidence) for s in edit.restore]
            drafts = labelling.overlay_segments(drafts, restored)
            draft_sheet.write(old_drafts._replace(segments=drafts))
        view = _describe_labels(project, path)
    view["undo"] = {
        "remove": _describe_difference(segments, old_entry.segments),
        "add": _describe_difference(old_entry.segments, segments),
        "dismiss": _describe_difference(drafts, old_drafts.segments),
        "restore": _describe_difference(old_drafts.segments, drafts),
    }
    return view


@router.get("/suggestion")
def get_suggestion(context: Context) -> dict[str, SuggestionView | None]:
    project, states = context.project, {}
    for recording_id, path in project.list_recordings().items():
        with suppress(ApiError):
            states[recording_id] = labelling.LabellingState(
                context.media.get_properties(path).duration or 0,
                project.labels.read_recording(path).segments,
                project.get_draft_sheet(path).read().segments,
            )
    for row in project.lessons.read():  # The students' camera is checked, not labelled.
        for path in project.list_videos(row["path"]) if "path" in row else ():
            states.pop(project.get_recording_id(path), None)
    if (suggestion := labelling.suggest_interval(states)) is None:
        return {"suggestion": None}
    recording_id, start, end, reason = suggestion
    view: SuggestionView = {
        "recording_id": recording_id,
        "start": start,
        "end": end,
        "reason": reason,
    }
    return {"suggestion": view}


def _apply_edit(segments: Sequence[Segment], edit: LabelEdit, duration: float) -> list[Segment]:
    new_segments = sorted(Segment(s.start, min(s.end, duration), s.label) for s in edit.add)
    if any(s.start >= duration or s.end > duration + _END_TOLERANCE_SECONDS for s in edit.add):
        raise ApiError("invalid_input", "past_the_end", seconds=duration)
    if any(a.end > b.start for a, b in itertools.pairwise(new_segments)):
        raise ApiError("invalid_input", "overlapping_segments")
    if UNCERTAIN in map(normalize_label, {segment.label for segment in new_segments}):
        raise ApiError("invalid_input", "uncertain_label")
    segments = labelling.subtract_intervals(segments, _list_intervals(edit.remove))
    if edit.fill_idle:
        interval = Segment(edit.fill_idle.start, min(edit.fill_idle.end, duration), IDLE_LABEL)
        labelled_intervals = labelling.list_intervals([*segments, *new_segments])
        pauses = labelling.subtract_intervals([interval], labelled_intervals)
        new_segments += [pause for pause in pauses if pause.end - pause.start >= _MIN_IDLE_SECONDS]
    return labelling.overlay_segments(segments, new_segments)


def _list_intervals(inputs: Iterable[IntervalInput]) -> list[labelling.Interval]:
    return [(interval.start, interval.end) for interval in inputs]


def _describe_labels(project: Project, path: Path) -> LabelsView:
    entry, drafts = project.labels.read_recording(path), project.get_draft_sheet(path).read()
    # Uncertain time is stored for the suggestion, but is nothing that a person could accept.
    proposals = [segment for segment in drafts.segments if segment.label != UNCERTAIN]
    if proposals:
        intervals = labelling.list_intervals(entry.segments)
        proposals = labelling.subtract_intervals(proposals, intervals)
    return {
        "revision": entry.revision,
        "segments": _describe_segments(entry.segments),
        "drafts": _describe_segments(proposals),
        "draft_source": drafts.source,
    }


def _describe_difference(first: Sequence[Segment], second: Sequence[Segment]) -> list[SegmentView]:
    """Return the segments of `first` that `second` lacks."""
    common_segments = set(second)
    return _describe_segments(segment for segment in first if segment not in common_segments)


def _describe_segments(segments: Iterable[Segment]) -> list[SegmentView]:
    return [
        {"label": label, "start": start, "end": end}
        if confidence is None
        else {"label": label, "start": start, "end": end, "confidence": confidence}
        for start, end, label, confidence, _ in segments
    ]
