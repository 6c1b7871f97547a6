"""The lessons in lessons.csv, with their results in the term."""

from contextlib import suppress
from typing import Annotated, TypedDict

from fastapi import APIRouter
from pydantic import Field

from kinelens.analysis.lesson.estimate import (
    MIN_OBSERVATION_COUNT,
    MIN_SEAT_COUNT,
    NOT_SPOT_CHECKED,
    Estimate,
)
from kinelens.analysis.term.records import LessonRecord
from kinelens.errors import InputError
from kinelens.formats.json_file import read_json
from kinelens.media.region import Region
from kinelens.reports.page import translate_message
from kinelens.runs.batch import compute_digest
from kinelens_app.web import lessons
from kinelens_app.web.context import AppContext, Context
from kinelens_app.web.errors import ApiError, Text, describe_error, format_text
from kinelens_app.web.named_rows import format_cell, merge_cells
from kinelens_app.web.project import EVALUATION_FILE_NAME, Project
from kinelens_app.web.schemas import (
    MAX_LIST_LENGTH,
    Box,
    Edit,
    Name,
    OptionalName,
    Schema,
)
from kinelens_app.web.sheets import Cells

router = APIRouter(prefix="/api/lessons")


class LessonInput(Schema):
    name: Name
    recording_ids: list[str] = Field(min_length=1, max_length=MAX_LIST_LENGTH)
    date: OptionalName = None
    class_name: OptionalName = None
    teacher: OptionalName = None
    subject: OptionalName = None
    room: OptionalName = None
    teacher_recording_id: str | None = None
    exclude: list[Box] = Field(default=[], max_length=100)


class LessonEdit(LessonInput, Edit):
    pass


class LessonAddition(Edit):
    lessons: Annotated[list[LessonInput], Field(max_length=MAX_LIST_LENGTH)]


class LessonResult(Schema):
    score: float | None
    score_ci95: list[float] | None
    grade: str | None
    grade_range: list[str] | None
    no_grade_reason: Text | None
    head_up_rate: float | None
    seats: int | None
    spot_checked: int
    error: Text | None
    report_url: str | None
    workbook_url: str | None


class LessonView(LessonInput):
    id: str
    is_stale: bool
    is_adapted: bool
    adaptation: Text | None
    result: LessonResult | None


class LessonsView(TypedDict):
    revision: str
    lessons: list[LessonView]
    report_url: str | None
    workbook_url: str | None


@router.get("")
def list_lessons(context: Context) -> LessonsView:
    project, sheet, views = context.project, lessons.open_lessons(context.project), []
    records, digests = lessons.read_lesson_records(project), lessons.compute_lesson_digests(project)
    assessed_digests = project.read_result_digests("lessons")
    for name, rows in sheet.read_groups().items():
        record, cells = records.get(name), merge_cells(rows)
        needs_pass = record is None or (
            record.has_new_answers and lessons.needs_pass(project, name)
        )
        views.append(
            LessonView.model_construct(
                **dict(_read_lesson(project, name, rows)),
                id=compute_digest(name),
                is_stale=needs_pass or digests[name] != assessed_digests.get(name),
                is_adapted=lessons.MODEL_COLUMN in cells,
                adaptation=_describe_adaptation(project, cells),
                result=_describe_current_result(context, record) if record else None,
            )
        )
    directory = project.term_directory
    return {
        "revision": sheet.revision,
        "lessons": views,
        "report_url": context.get_file_url(directory / "report.html") if records else None,
        "workbook_url": context.get_file_url(directory / "lessons.xlsx") if records else None,
    }


@router.post("")
def add_lessons(context: Context, addition: LessonAddition) -> LessonsView:
    project, sheet = context.project, lessons.open_lessons(context.project)
    with project.lock():
        addition.require_revision(sheet.revision)
        room_models = {
            lessons.get_room(cells): {lessons.MODEL_COLUMN: cells[lessons.MODEL_COLUMN]}
            for cells in map(merge_cells, sheet.read_groups().values())
            if lessons.get_room(cells) and lessons.MODEL_COLUMN in cells
        }
        items = [_build_rows(project, lesson) for lesson in addition.lessons]
        sheet.append_items(
            [[row | room_models.get(lessons.get_room(row), {}) for row in rows] for rows in items]
        )
    return list_lessons(context)


@router.put("/{lesson_id}")
def update_lesson(context: Context, lesson_id: str, edit: LessonEdit) -> LessonsView:
    project, sheet = context.project, lessons.open_lessons(context.project)
    with project.lock():
        edit.require_revision(sheet.revision)
        old_rows = sheet.read_groups()[name := sheet.find_name(lesson_id)]
        old_lesson, rows = _read_lesson(project, name, old_rows), _build_rows(project, edit)
        record = lessons.read_lesson_record(project, name)
        if edit.name != name and record and (record.spot_checked or record.has_new_answers):
            raise ApiError("in_use", "lesson_has_answers", name=name)
        # Unchanged cells stay as they are: they may name directories, or regions in pixels.
        columns = ["exclude"] * (edit.exclude == old_lesson.exclude)
        columns += ["teacher_video"] * (
            edit.teacher_recording_id == old_lesson.teacher_recording_id
        )
        if edit.recording_ids == old_lesson.recording_ids:
            rows = [rows[0] | {"path": row["path"]} for row in old_rows]
        else:
            rows = [row | {"start": "", "end": ""} for row in rows]
        sheet.replace_item(
            name, [{c: v for c, v in row.items() if c not in columns} for row in rows]
        )
    return list_lessons(context)


@router.delete("/{lesson_id}")
def remove_lesson(context: Context, lesson_id: str, revision: str) -> LessonsView:
    """Its results and answers stay, and return with a lesson of the same name."""
    sheet = lessons.open_lessons(context.project)
    with context.project.lock():
        Edit(revision=revision).require_revision(sheet.revision)
        sheet.replace_item(sheet.find_name(lesson_id), [])
    return list_lessons(context)


def describe_result(
    context: AppContext, record: LessonRecord, estimate: Estimate | None = None
) -> LessonResult:
    """`estimate` has answers that the record lacks."""
    directory = context.project.term_directory / record.directory
    values = vars(record) | {
        "score_ci95": None if record.score is None else [record.score_low, record.score_high],
        "grade_range": [record.grade_low, record.grade_high] if record.grade_low else None,
        "spot_checked": record.spot_checked or 0,
        "error": describe_error(InputError(record.error)) if record.error else None,
        "report_url": None if record.error else context.get_file_url(directory / "report.html"),
        "workbook_url": None if record.error else context.get_file_url(directory / "report.xlsx"),
    }
    values |= vars(estimate) if estimate else {}
    reason = _describe_reason((estimate or record).no_grade_reason)
    return LessonResult.model_validate(values | {"no_grade_reason": reason})


def _describe_current_result(context: AppContext, record: LessonRecord) -> LessonResult:
    if record.has_new_answers and not record.error:
        with suppress(InputError):  # The check's own page reports it.
            check = lessons.open_spot_check(context.project, record.lesson)
            return describe_result(context, record, check.estimate(check.read_answers()))
    return describe_result(context, record)


def _describe_reason(reason: str | None) -> Text | None:
    if reason in {NOT_SPOT_CHECKED, "no_classroom", "faces_too_small"}:
        return format_text(reason)  # The reports' texts name flags and files.
    if reason is None:
        return None
    limits = {"seats": MIN_SEAT_COUNT, "observations": MIN_OBSERVATION_COUNT}
    return {
        "en": translate_message(reason, "en", **limits),
        "zh": translate_message(reason, "zh", **limits),
    }


def _describe_adaptation(project: Project, cells: Cells) -> Text | None:
    with suppress(InputError, FileNotFoundError, KeyError, IndexError):
        run_directory = project.resolve_path(cells[lessons.MODEL_COLUMN]).parents[1]
        return format_text("adaptation", **read_json(run_directory / EVALUATION_FILE_NAME))
    return None


def _build_rows(project: Project, lesson: LessonInput) -> list[Cells]:
    teacher_id = lesson.teacher_recording_id
    details = lesson.model_dump(include={"date", "teacher", "subject", "room"}) | {
        "lesson": lesson.name,
        "class": lesson.class_name,
        "teacher_video": teacher_id and project.format_path(project.find_recording(teacher_id)),
        "exclude": ";".join(str(box.to_region()) for box in lesson.exclude),
    }
    cells = {column: format_cell(value) for column, value in details.items()}
    paths = project.find_recordings(*lesson.recording_ids)
    return [cells | {"path": project.format_path(path)} for path in paths]


def _read_lesson(project: Project, name: str, rows: list[Cells]) -> LessonInput:
    """Invalid cells are reported when the lesson is assessed."""
    cells, boxes = merge_cells(rows), []
    for text in cells.get("exclude", "").replace("；", ";").split(";"):
        with suppress(InputError, ValueError):  # A region in pixels cannot be drawn.
            boxes.append(Box.model_validate(Region.parse(text), from_attributes=True))
    teacher_paths = project.list_videos(cells["teacher_video"]) if "teacher_video" in cells else []
    paths = [path for row in rows for path in project.list_videos(row["path"])]
    return LessonInput.model_construct(
        name=name,
        recording_ids=list(map(project.get_recording_id, paths)),
        date=cells.get("date"),
        class_name=cells.get("class"),
        teacher=cells.get("teacher"),
        subject=cells.get("subject"),
        room=cells.get("room"),
        teacher_recording_id=next(map(project.get_recording_id, teacher_paths), None),
        exclude=boxes,
    )
