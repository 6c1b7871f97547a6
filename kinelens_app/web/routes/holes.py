"""The holes in holes.csv, with their results in the register."""

from contextlib import suppress
from typing import Annotated, TypedDict

from fastapi import APIRouter
from pydantic import Field

from kinelens.analysis.rods.register import HoleRecord
from kinelens.analysis.rods.review import REVIEW_MISMATCH_HEADING
from kinelens.errors import InputError
from kinelens.register.files import read_register
from kinelens.reports.register import format_cause
from kinelens.runs.batch import compute_digest
from kinelens_app.web.context import AppContext, Context
from kinelens_app.web.errors import ApiError, Text, describe_error, format_text
from kinelens_app.web.holes import compute_hole_digests
from kinelens_app.web.named_rows import NamedRows, format_cell, merge_cells
from kinelens_app.web.project import Project
from kinelens_app.web.schemas import (
    MAX_LIST_LENGTH,
    Edit,
    Metres,
    Name,
    OptionalName,
    Schema,
    Seconds,
)
from kinelens_app.web.sheets import Cells

router = APIRouter(prefix="/api/holes")


class Part(Schema):
    """A time is a string if the sheet states it in another form, such as a clock time."""

    recording_id: str
    start: Seconds | OptionalName = None
    end: Seconds | OptionalName = None


class HoleInput(Schema):
    name: Name
    parts: list[Part] = Field(min_length=1, max_length=MAX_LIST_LENGTH)
    rod_length: Metres | None = None
    claimed_depth: Metres | None = None
    reviewer: OptionalName = None


class HoleEdit(HoleInput, Edit):
    pass


class HoleAddition(Edit):
    holes: Annotated[list[HoleInput], Field(max_length=MAX_LIST_LENGTH)]


class HoleResult(Schema):
    confirmed: int | None
    doubtful: int | None
    rejected: int | None
    reviewed: int | None
    added: int | None
    depth_low: float | None
    depth_high: float | None
    claimed_depth: float | None
    verdict: str | None
    accepted_by: str | None
    acceptance_reason: str | None
    demo: bool
    review_causes: list[Text]
    error: Text | None
    report_url: str | None


class HoleView(TypedDict):
    id: str
    name: str
    parts: list[Part]
    rod_length: float | None
    claimed_depth: float | None
    reviewer: str | None
    is_stale: bool
    result: HoleResult | None


class HolesView(TypedDict):
    revision: str
    holes: list[HoleView]
    report_url: str | None
    workbook_url: str | None


@router.get("")
def list_holes(context: Context) -> HolesView:
    project, records = context.project, {}
    with suppress(InputError):  # Nothing has been counted.
        records = {r.hole: r for r in read_register(project.register_directory).records}
    holes, directory = open_holes(project), project.register_directory
    return {
        "revision": holes.revision,
        "holes": describe_holes(context, {name: records.get(name) for name in holes.read_groups()}),
        "report_url": context.get_file_url(directory / "report.html") if records else None,
        "workbook_url": context.get_file_url(directory / "holes.xlsx") if records else None,
    }


@router.post("")
def add_holes(context: Context, addition: HoleAddition) -> HolesView:
    project, holes = context.project, open_holes(context.project)
    with project.lock():
        addition.require_revision(holes.revision)
        holes.append_items([_build_rows(project, hole) for hole in addition.holes])
    return list_holes(context)


@router.put("/{hole_id}")
def update_hole(context: Context, hole_id: str, edit: HoleEdit) -> HolesView:
    project, holes = context.project, open_holes(context.project)
    with project.lock():
        edit.require_revision(holes.revision)
        old_rows, rows = (
            holes.read_groups()[name := holes.find_name(hole_id)],
            _build_rows(project, edit),
        )
        if edit.parts == _list_parts(project, old_rows):  # A row may name a whole directory.
            columns = "path", "start", "end"
            rows = [rows[0] | {c: row.get(c, "") for c in columns} for row in old_rows]
        if edit.name != name and _has_decisions(project, name):
            raise ApiError("in_use", "hole_has_decisions", name=name)
        holes.replace_item(name, rows)
    return list_holes(context)


@router.delete("/{hole_id}")
def remove_hole(context: Context, hole_id: str, revision: str) -> HolesView:
    """Its result directory stays, so a hole of the same name gets its decisions back."""
    holes = open_holes(context.project)
    with context.project.lock():
        Edit(revision=revision).require_revision(holes.revision)
        holes.replace_item(holes.find_name(hole_id), [])
    return list_holes(context)


def open_holes(project: Project) -> NamedRows:
    return NamedRows(project.holes, "hole")


def describe_holes(context: AppContext, records: dict[str, HoleRecord | None]) -> list[HoleView]:
    project, views = context.project, list[HoleView]()
    groups, digests = open_holes(project).read_groups(), compute_hole_digests(project)
    counted_digests = project.read_result_digests("holes")
    for name, record in records.items():
        cells = merge_cells(groups[name])
        # Footage that it shared with a deleted hole is its own again.
        is_counted = record is not None and groups.keys() >= set(record.shared_with)
        views.append(
            {
                "id": compute_digest(name),
                "name": name,
                "parts": _list_parts(project, groups[name]),
                "rod_length": _parse_length(cells.get("rod_length")),
                "claimed_depth": _parse_length(cells.get("claimed_depth")),
                "reviewer": cells.get("reviewer"),
                "is_stale": not is_counted or digests[name] != counted_digests.get(name),
                "result": _describe_result(context, record) if record else None,
            }
        )
    return views


def _has_decisions(project: Project, name: str) -> bool:
    """Decisions are stored under the hole's name."""
    with suppress(InputError):
        records = read_register(project.register_directory).records
        return any(r.hole == name and (r.reviewed or r.accepted_by) for r in records)
    return False


def _build_rows(project: Project, hole: HoleInput) -> list[Cells]:
    paths = project.find_recordings(*(part.recording_id for part in hole.parts))
    details = hole.model_dump(include={"rod_length", "claimed_depth", "reviewer"})
    rows = []
    for part, path in zip(hole.parts, paths, strict=True):
        start, end = (round(t, 3) if isinstance(t, float) else t for t in (part.start, part.end))
        if isinstance(start, float) and isinstance(end, float) and end - start < 1:
            raise ApiError("invalid_input", "empty_part")
        values = {"hole": hole.name, "path": project.format_path(path), "start": start, "end": end}
        rows.append({column: format_cell(value) for column, value in (values | details).items()})
    return rows


def _list_parts(project: Project, rows: list[Cells]) -> list[Part]:
    parts = []
    for row in rows:
        paths = project.list_videos(row["path"])
        parts += [
            Part.model_construct(
                recording_id=project.get_recording_id(path),
                start=_parse_time(row.get("start")) if path == paths[0] else None,
                end=_parse_time(row.get("end")) if path == paths[-1] else None,
            )
            for path in paths
        ]
    return parts


def _parse_time(text: str | None) -> float | str | None:
    return float(text) if text and text.replace(".", "", 1).isdecimal() else text


def _parse_length(text: str | None) -> float | None:
    """An invalid length is reported when the hole is counted."""
    value = _parse_time(text and text.rstrip("mM米 "))
    return value if isinstance(value, float) else None


def _describe_failure(message: str) -> Text:
    heading, *lines = message.splitlines()
    if not heading.startswith(REVIEW_MISMATCH_HEADING):
        return describe_error(InputError(message))
    # The last line is advice for the command line.
    return format_text("review_mismatch", cause=describe_error(InputError("\n".join(lines[:-1]))))


def _describe_result(context: AppContext, record: HoleRecord) -> HoleResult:
    cause: Text = {"en": format_cause(record, "en"), "zh": format_cause(record, "zh")}
    report = context.project.register_directory / record.directory / "report.html"
    values = {
        "review_causes": [cause] if cause["en"] and not record.error else [],
        "error": _describe_failure(record.error) if record.error else None,
        "report_url": None if record.error else context.get_file_url(report),
    }
    return HoleResult.model_validate(vars(record) | values)
