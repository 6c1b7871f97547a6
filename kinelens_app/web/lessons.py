"""Which lessons have a result for their current inputs, and their spot checks."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from kinelens.analysis.term.records import LessonRecord
from kinelens.errors import InputError
from kinelens.lessons.spot_check import SpotCheck
from kinelens.lessons.stored_lesson import STORED_LESSON_NAME
from kinelens.lessons.term.answers import Answers
from kinelens.lessons.term.files import build_term, read_term
from kinelens.lessons.term.store import TermStore
from kinelens.runs.batch import compute_content_digest, compute_digest
from kinelens_app.web.errors import ApiError
from kinelens_app.web.models import Model, find_active_model
from kinelens_app.web.named_rows import NamedRows, merge_cells
from kinelens_app.web.project import Project
from kinelens_app.web.sheets import Cells, FileState, get_file_state

MODEL_COLUMN = "behaviour_ckpt_path"
MIN_ADAPTATION_ANSWERS = 20


def open_lessons(project: Project) -> NamedRows:
    return NamedRows(project.lessons, "lesson")


def get_room(cells: Cells) -> str | None:
    """As for seat numbers, a class without a stated room is taken to stay in one."""
    return cells.get("room") or cells.get("class")


def find_teacher_model(project: Project) -> Model | None:
    """A project that has a rod cycle trains models of that work, and not of teachers."""
    return None if project.read_settings().cycle else find_active_model(project)


def compute_lesson_digests(project: Project) -> dict[str, str]:
    """Return by name a digest of all that a lesson's assessment depends on."""
    model, digests = find_teacher_model(project), {}
    teacher_source = model.id if model else project.read_settings().prompts
    for name, rows in open_lessons(project).read_groups().items():
        cells = merge_cells(rows)
        digests[name] = compute_digest(
            [sorted(row.items()) for row in rows],
            "seats" in cells and compute_content_digest(project.resolve_path(cells["seats"])),
            "teacher_video" in cells and teacher_source,
        )
    return digests


def read_lesson_records(project: Project) -> dict[str, LessonRecord]:
    with suppress(InputError):  # No lesson has been assessed.
        return {record.lesson: record for record in read_term(project.term_directory).records}
    return {}


def read_lesson_record(project: Project, name: str) -> LessonRecord | None:
    term = build_term(TermStore(project.term_directory), project.lessons.path, [name])
    return next(iter(term.records), None)


def needs_pass(project: Project, name: str) -> bool:
    """Whether new answers need an assessment, because a later one replaced that of their draw."""
    store = TermStore(project.term_directory)
    return not Answers(store, store.read_state(name)).can_update_report()


def open_spot_check(project: Project, name: str) -> SpotCheck:
    store = TermStore(project.term_directory)
    if store.has_item(name):
        directory = store.get_check_directory(name)
        if state := get_file_state(directory / STORED_LESSON_NAME):
            return _load_spot_check(directory, state)
    raise ApiError("not_ready", "needs_assessment")


def require_adaptation_sheet(project: Project, name: str) -> Path:
    check = open_spot_check(project, name)
    if len(check.read_answers()) < MIN_ADAPTATION_ANSWERS:
        raise ApiError("not_ready", "needs_answers", count=MIN_ADAPTATION_ANSWERS)
    return check.sheet


@lru_cache(maxsize=4)
def _load_spot_check(directory: Path, _: FileState) -> SpotCheck:
    return SpotCheck(directory)
