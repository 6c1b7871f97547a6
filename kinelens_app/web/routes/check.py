"""A lesson's spot check. No response has the model's prediction, which would bias the answers."""

from collections.abc import Mapping
from typing import Literal, TypedDict

from fastapi import APIRouter
from fastapi.responses import FileResponse

from kinelens.analysis.lesson.checks import MIN_CHECK_COUNT
from kinelens.formats.class_names import CLASS_SPELLINGS
from kinelens.lessons.spot_check import Answer, SpotCheck, SpotCheckItem
from kinelens.runs.batch import compute_digest
from kinelens_app.web import lessons
from kinelens_app.web.context import AppContext, Context
from kinelens_app.web.errors import ApiError, Text
from kinelens_app.web.routes.lessons import LessonResult, describe_result
from kinelens_app.web.schemas import Edit, OptionalName
from kinelens_app.web.sheets import get_file_state

router = APIRouter(prefix="/api/lessons/{lesson_id}/check")

_ITEM_COUNT = 8


class ClassView(TypedDict):
    name: str
    title: Text


class ItemView(TypedDict):
    index: int
    image_url: str
    frame_url: str
    box: dict[str, float]
    recording_id: str
    time: float


class CheckView(TypedDict):
    """`items` are the next unanswered ones. `checked_count` omits the answer `unclear`."""

    revision: str
    classes: list[ClassView]
    checked_count: int
    required_count: int
    total_count: int
    result: LessonResult
    items: list[ItemView]
    last_index: int | None


class AnswerEdit(Edit):
    """Without `behaviour`, the answer is withdrawn."""

    behaviour: OptionalName


@router.get("")
def get_check(context: Context, lesson_id: str) -> CheckView:
    name, check = _open_check(context, lesson_id)
    return _describe_check(context, name, check, check.read_answers())


@router.put("/{number}")
def save_answer(context: Context, lesson_id: str, number: int, edit: AnswerEdit) -> CheckView:
    with context.project.lock():
        name, check = _open_check(context, lesson_id)
        answers, item = check.read_answers(), _find_item(check, number)
        edit.require_revision(_compute_revision(check, answers))
        answers.pop(item.number, None)
        answers |= {item.number: Answer(edit.behaviour)} if edit.behaviour else {}
        check.save_answers(answers)
    return _describe_check(context, name, check, answers)


@router.get("/{number}/{kind}")
def get_image(
    context: Context, lesson_id: str, number: int, kind: Literal["crop", "frame"]
) -> FileResponse:
    item = _find_item(_open_check(context, lesson_id)[1], number)
    path = item.crop_path if kind == "crop" else item.frame_path
    if not (path.is_file() and path.resolve().is_relative_to(context.project.directory)):
        raise ApiError("not_found")
    headers = {"Cache-Control": "private, max-age=600"}
    return FileResponse(path, headers=headers, media_type="image/jpeg")


def _open_check(context: AppContext, lesson_id: str) -> tuple[str, SpotCheck]:
    name = lessons.open_lessons(context.project).find_name(lesson_id)
    return name, lessons.open_spot_check(context.project, name)


def _find_item(check: SpotCheck, number: int) -> SpotCheckItem:
    if not 1 <= number <= len(check.items):
        raise ApiError("not_found")
    return check.items[number - 1]


def _compute_revision(check: SpotCheck, answers: Mapping[int, Answer]) -> str:
    return compute_digest(check.items, sorted(answers.items()))


def _describe_check(
    context: AppContext, name: str, check: SpotCheck, answers: Mapping[int, Answer]
) -> CheckView:
    project, estimate = context.project, check.estimate(answers)
    if not (record := lessons.read_lesson_record(project, name)):
        raise ApiError("not_ready", "needs_assessment")
    classes = list[ClassView]()
    for class_name in check.behaviours:
        en, zh, *_ = CLASS_SPELLINGS.get(class_name, (class_name, class_name))
        classes.append({"name": class_name, "title": {"en": en, "zh": zh}})
    items = list[ItemView]()
    for item in [item for item in check.items if item.number not in answers][:_ITEM_COUNT]:
        url = f"/api/lessons/{compute_digest(name)}/check/{item.number}"
        version = compute_digest(get_file_state(item.crop_path))  # A new draw reuses the numbers.
        left, top, right, bottom = item.box
        items.append(
            {
                "index": item.number,
                "image_url": f"{url}/crop?v={version}",
                "frame_url": f"{url}/frame?v={version}",
                "box": {"x": left, "y": top, "width": right - left, "height": bottom - top},
                "recording_id": project.find_moved_recording_id(item.path),
                "time": item.time,
            }
        )
    return {
        "revision": _compute_revision(check, answers),
        "classes": classes,
        "checked_count": estimate.spot_checked,
        "required_count": min(MIN_CHECK_COUNT, len(check.items)),
        "total_count": len(check.items),
        "result": describe_result(context, record, estimate),
        "items": items,
        "last_index": max(answers, default=None),
    }
