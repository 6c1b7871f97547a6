"""A lesson's seats in its first view: the detected ones, or those that a person drew."""

from typing import Annotated, TypedDict

from fastapi import APIRouter
from pydantic import Field

from kinelens.formats.seats import MAX_SEATS, SeatRow, read_seat_sheet, write_seat_sheet
from kinelens.formats.table import read_table
from kinelens.runs.batch import compute_digest
from kinelens_app.web import lessons
from kinelens_app.web.context import Context
from kinelens_app.web.errors import ApiError
from kinelens_app.web.named_rows import merge_cells
from kinelens_app.web.project import Project
from kinelens_app.web.schemas import Box, Edit

router = APIRouter(prefix="/api/lessons/{lesson_id}/seats")

_MIN_SEAT_PIXELS = 3
_SHEET_PATTERN = f"seats/{'[0-9a-f]' * 16}.csv"


class Seat(Box):
    seat: int = Field(ge=1, le=1_000_000)


class SeatsView(TypedDict):
    revision: str
    recording_id: str
    time: float
    is_custom: bool
    seats: list[Seat]


class SeatsEdit(Edit):
    """Without `seats`, they are detected again."""

    seats: Annotated[list[Seat], Field(max_length=MAX_SEATS)] | None


@router.get("")
def get_seats(context: Context, lesson_id: str) -> SeatsView:
    project, sheet = context.project, lessons.open_lessons(context.project)
    cells = merge_cells(sheet.read_groups()[name := sheet.find_name(lesson_id)])
    if not (paths := project.list_videos(cells["path"])):
        raise ApiError("invalid_input", "no_videos", path=cells["path"])
    path, seats = paths[0], []
    for row in _read_seat_rows(project, name):
        if row.view == 1:
            width, height = row.frame_size or context.media.get_properties(path)[1:3]
            left, top, right, bottom = (
                round(min(max(edge / size, 0), 1), 4)
                for edge, size in zip(row.edges, (width, height) * 2, strict=True)
            )
            box = {"x": left, "y": top, "width": right - left, "height": bottom - top}
            seats.append(Seat.model_construct(None, seat=row.seat, **box))
    return {
        "revision": compute_digest(seats, "seats" in cells),
        "recording_id": project.get_recording_id(path),
        "time": 0,
        "is_custom": "seats" in cells,
        "seats": seats,
    }


@router.put("")
def set_seats(context: Context, lesson_id: str, edit: SeatsEdit) -> SeatsView:
    project, sheet = context.project, lessons.open_lessons(context.project)
    with project.lock():
        edit.require_revision((view := get_seats(context, lesson_id))["revision"])
        name, path_text = sheet.find_name(lesson_id), ""
        if edit.seats:
            path = project.find_recording(view["recording_id"])
            size = context.media.get_properties(path)[1:3]
            rows = [_build_seat_row(seat, *size) for seat in edit.seats]
            rows += [row for row in _read_seat_rows(project, name) if row.view != 1]
            if len({row.seat for row in rows}) < len(rows):
                raise ApiError("invalid_input", "duplicate_seat")
            # Named by content, because lessons may share a sheet.
            path_text = f"seats/{compute_digest(rows)}.csv"
            write_seat_sheet(project.directory / path_text, rows)
        sheet.replace_item(name, [row | {"seats": path_text} for row in sheet.read_groups()[name]])
        used_paths = {project.resolve_path(row.get("seats", "")) for row in project.lessons.read()}
        for unused_path in set(project.directory.glob(_SHEET_PATTERN)) - used_paths:
            unused_path.unlink()
        return get_seats(context, lesson_id)


def _read_seat_rows(project: Project, name: str) -> list[SeatRow]:
    cells = merge_cells(lessons.open_lessons(project).read_groups()[name])
    if "seats" in cells:
        return read_seat_sheet(project.resolve_path(cells["seats"]))
    record = lessons.read_lesson_record(project, name)
    sheet = project.term_directory / record.directory / "seats.csv" if record else None
    has_rows = sheet and sheet.exists() and read_table(sheet, {"seat": ()}, ["seat"])
    return read_seat_sheet(sheet) if sheet and has_rows else []


def _build_seat_row(seat: Seat, frame_width: int, frame_height: int) -> SeatRow:
    left, top = seat.x * frame_width, seat.y * frame_height
    right = left + max(seat.width * frame_width, _MIN_SEAT_PIXELS)
    bottom = top + max(seat.height * frame_height, _MIN_SEAT_PIXELS)
    return SeatRow("", seat.seat, 1, (left, top, right, bottom), (frame_width, frame_height))
