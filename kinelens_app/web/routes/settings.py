"""The project's settings, its classes and its status."""

from dataclasses import replace
from typing import TypedDict

from fastapi import APIRouter
from fastapi.exceptions import RequestValidationError
from pydantic import JsonValue, ValidationError

from kinelens.formats.clips import UNCERTAIN
from kinelens.formats.labels import normalize_label
from kinelens.runs.batch import compute_digest
from kinelens.runs.config_files import CONFIG_DIRECTORY, read_yaml
from kinelens.runs.metadata import KINELENS_VERSION
from kinelens_app.web.context import Context
from kinelens_app.web.errors import ApiError
from kinelens_app.web.jobs.store import Job
from kinelens_app.web.label_store import IDLE_LABEL
from kinelens_app.web.models import list_models
from kinelens_app.web.project import Project, Settings
from kinelens_app.web.schemas import Edit, Name

router = APIRouter(prefix="/api")


class ProjectView(TypedDict):
    name: str
    directory: str
    version: str
    revision: str
    settings: Settings
    counts: dict[str, int]
    is_empty: bool


class StatusView(TypedDict):
    change_token: str
    jobs: list[Job]


class PresetsView(TypedDict):
    rods: dict[str, tuple[str, ...]]
    teacher: dict[str, list[str]]


class SettingsEdit(Edit):
    settings: dict[str, JsonValue]


class ClassRename(Edit):
    old: Name
    new: Name


@router.get("/project")
def get_project(context: Context) -> ProjectView:
    project = context.project
    settings = project.read_settings()
    counts = {
        "recordings": len(project.list_recordings()),
        "holes": len({row.get("hole") for row in project.holes.read()}),
        "lessons": len({row.get("lesson") for row in project.lessons.read()}),
        "models": len(list_models(project)),
    }
    return {
        "name": project.directory.name,
        "directory": str(project.directory),
        "version": KINELENS_VERSION,
        "revision": compute_digest(settings),
        "settings": settings.model_copy(update={"classes": list_classes(project)}),
        "counts": counts,
        "is_empty": not any(counts.values()),
    }


@router.patch("/project")
def update_settings(context: Context, edit: SettingsEdit) -> ProjectView:
    project = context.project
    with project.lock():
        edit.require_revision(compute_digest(old_settings := project.read_settings()))
        values = old_settings.model_dump() | {"classes": list_classes(project)}
        values |= {key: value for key, value in edit.settings.items() if key in values}
        try:
            settings = Settings.model_validate(values)
        except ValidationError as error:
            problems = [problem | {"loc": ("body", *problem["loc"])} for problem in error.errors()]
            raise RequestValidationError(problems) from None
        if "classes" in edit.settings:
            _validate_class_names(settings.classes)
            if used_names := [n for n in _list_used_classes(project) if n not in settings.classes]:
                raise ApiError("in_use", "class_in_use", name=used_names[0])
        if "cycle" not in edit.settings:
            settings.cycle = [name for name in settings.cycle if name in settings.classes]
        elif len(set(settings.cycle) & set(settings.classes)) < len(settings.cycle):
            raise ApiError("invalid_input", "invalid_cycle")
        project.write_settings(settings)
    return get_project(context)


@router.post("/classes/rename")
def rename_class(context: Context, edit: ClassRename) -> ProjectView:
    def rename(name: str) -> str:
        return edit.new if name == edit.old else name

    project = context.project
    with project.lock():
        edit.require_revision(compute_digest(settings := project.read_settings()))
        if edit.old not in (old_names := list_classes(project)):
            raise ApiError("not_found")
        _validate_class_names(class_names := list(map(rename, old_names)))
        project.labels.write(
            {
                path: replace(e, segments=[s._replace(label=rename(s.label)) for s in e.segments])
                for path, e in project.labels.read().items()
            }
        )
        changes = {
            "classes": class_names,
            "cycle": list(map(rename, settings.cycle)),
            "prompts": {rename(name): texts for name, texts in settings.prompts.items()},
        }
        project.write_settings(settings.model_copy(update=changes))
        for sheet in map(project.get_draft_sheet, project.list_recordings().values()):
            if (drafts := sheet.read()).segments:
                segments = [s._replace(label=rename(s.label)) for s in drafts.segments]
                sheet.write(drafts._replace(segments=segments))
    return get_project(context)


@router.get("/presets")
def get_presets() -> PresetsView:
    from kinelens.analysis.rods.count import PAPER_CYCLES

    return {
        "rods": dict(zip(("en", "zh"), PAPER_CYCLES, strict=True)),
        "teacher": read_yaml(CONFIG_DIRECTORY / "teacher_prompts.yaml"),
    }


@router.get("/status")
def get_status(context: Context) -> StatusView:
    jobs = context.jobs.list_jobs()  # First, so that the token includes a finished job's files.
    token = f"{context.project.compute_change_token()}-{context.media.finished_scan_count}"
    return {"change_token": token, "jobs": jobs}


def list_classes(project: Project) -> list[str]:
    """Return the configured classes, then any others that labels.csv has."""
    return list(dict.fromkeys([*project.read_settings().classes, *_list_used_classes(project)]))


def _list_used_classes(project: Project) -> list[str]:
    labels = (s.label for entry in project.labels.read().values() for s in entry.segments)
    return [label for label in dict.fromkeys(labels) if label not in {IDLE_LABEL, UNCERTAIN}]


def _validate_class_names(names: list[str]) -> None:
    """Training treats names that differ only in case or separators as one class."""
    keys = {IDLE_LABEL, UNCERTAIN}
    for name in names:
        if (key := normalize_label(name)) in keys:
            raise ApiError("duplicate_name", name=name)
        keys.add(key)
