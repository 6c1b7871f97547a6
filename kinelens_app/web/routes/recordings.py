"""Adding, describing, relinking and removing recordings. No video is ever copied or changed."""

from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal, TypedDict

from fastapi import APIRouter
from pydantic import Field

from kinelens.analysis.labelling import overlay_segments
from kinelens.media.files import VIDEOS, compute_fingerprint, list_files
from kinelens_app.web.context import AppContext, Context
from kinelens_app.web.errors import ApiError, Text, format_text
from kinelens_app.web.project import Project
from kinelens_app.web.schemas import MAX_LIST_LENGTH, OptionalName, PathText, Schema
from kinelens_app.web.sheets import Cells, Sheet

router = APIRouter(prefix="/api/recordings")

_PROBE_THREAD_COUNT = 4


class RecordingView(Schema):
    id: str
    name: str
    path: str
    group: str | None
    status: Literal["ready", "indexing", "missing", "unreadable"] = "ready"
    message: Text | None = None
    duration: float | None = None
    width: int | None = None
    height: int | None = None
    frame_rate: float | None = None
    labelled_seconds: float
    segment_count: int
    has_drafts: bool
    holes: list[str]
    lessons: list[str]


class SkippedFile(TypedDict):
    path: str
    message: Text


class AdditionView(TypedDict):
    added: list[RecordingView]
    skipped: list[SkippedFile]


class RelinkView(TypedDict):
    recording: RecordingView
    relinked_count: int


class Addition(Schema):
    paths: list[PathText] = Field(min_length=1, max_length=MAX_LIST_LENGTH)


class GroupEdit(Schema):
    group: OptionalName


class Relink(Schema):
    path: PathText


@router.get("")
def list_recordings(context: Context) -> dict[str, list[RecordingView]]:
    return {"recordings": _describe_recordings(context, context.project.list_recordings().values())}


@router.get("/{recording_id}")
def get_recording(context: Context, recording_id: str) -> RecordingView:
    return _describe_recordings(context, [context.project.find_recording(recording_id)])[0]


@router.post("")
def add_recordings(context: Context, addition: Addition) -> AdditionView:
    def inspect_file(path: Path) -> str | Text:
        try:
            context.media.get_properties(path)
        except ApiError as error:
            return error.text
        return compute_fingerprint(path)

    project, files = context.project, _list_video_files(addition.paths)
    with ThreadPoolExecutor(_PROBE_THREAD_COUNT) as pool:
        results = dict(zip(files, pool.map(inspect_file, files), strict=True))
    added_paths, skipped_files = [], list[SkippedFile]()
    with project.lock():
        rows, known_paths = list(project.recordings.read()), project.list_recordings().values()
        originals = {row.get("fingerprint"): row.get("path") for row in rows}
        for path, result in results.items():
            if isinstance(result, str) and (result in originals or path in known_paths):
                result = format_text("already_added", path=originals.get(result, path))
            if isinstance(result, str):
                originals[result] = project.format_path(path)
                rows.append({"path": project.format_path(path), "fingerprint": result})
                added_paths.append(path)
            else:
                skipped_files.append({"path": str(path), "message": result})
        project.recordings.write(rows)
    context.media.scan_in_background(added_paths)
    return {"added": _describe_recordings(context, added_paths), "skipped": skipped_files}


@router.patch("/{recording_id}")
def set_group(context: Context, recording_id: str, edit: GroupEdit) -> RecordingView:
    project, group = context.project, edit.group or ""
    with project.lock():
        path = project.find_recording(recording_id)
        if entry := project.labels.read().get(path):
            project.labels.write({**project.labels.read(), path: replace(entry, group=group)})
        rows = project.index_recording_rows()
        rows[path] = rows.get(path, {"path": project.format_path(path)}) | {"group": group}
        project.recordings.write(rows.values())
    return get_recording(context, recording_id)


@router.delete("/{recording_id}")
def remove_recording(
    context: Context, recording_id: str, delete_labels: bool = False
) -> dict[str, str]:
    project = context.project
    with project.lock():
        path, recording = project.find_recording(recording_id), get_recording(context, recording_id)
        if names := recording.holes + recording.lessons:
            raise ApiError("in_use", "recording_in_use", name=names[0])
        if recording.segment_count and not delete_labels:
            raise ApiError("in_use", "recording_has_labels", count=recording.segment_count)
        if recording.segment_count:
            project.labels.write({p: e for p, e in project.labels.read().items() if p != path})
        project.get_draft_sheet(path).path.unlink(missing_ok=True)
        project.recordings.write(r for p, r in project.index_recording_rows().items() if p != path)
    return {}


@router.post("/{recording_id}/relink")
def relink_recording(context: Context, recording_id: str, relink: Relink) -> RelinkView:
    project, selection = context.project, Path(relink.path).resolve()
    old_path, rows = project.find_recording(recording_id), project.index_recording_rows()
    candidates = _list_video_files([relink.path])
    neighbours = [] if selection.is_dir() else list(selection.parent.iterdir())
    paths_by_name = defaultdict(list)
    for path in (*candidates, *neighbours):
        paths_by_name[path.name].append(path)

    def find_file(path: Path, files: list[Path]) -> Path | None:
        """Labels and reviews are valid only for the same content, whatever its name."""
        if fingerprint := rows.get(path, {}).get("fingerprint"):
            return next((f for f in files if compute_fingerprint(f) == fingerprint), None)
        return files[0] if len(files) == 1 else None

    new_path = find_file(old_path, paths_by_name[old_path.name] if selection.is_dir() else [])
    if not (new_path := new_path or find_file(old_path, candidates)):
        raise ApiError("invalid_input", "different_recording", name=old_path.name)
    context.media.get_properties(new_path)
    recording = get_recording(context, recording_id)
    if new_path.name != old_path.name and (recording.holes or recording.lessons):
        # Reviews refer to the name, and it may state the recorder's clock.
        raise ApiError("invalid_input", "renamed_recording", old=old_path.name, new=new_path.name)
    new_paths = {old_path: new_path}
    for path in project.list_recordings().values():
        if not path.exists() and (match := find_file(path, paths_by_name[path.name])):
            new_paths.setdefault(path, match)
    with project.lock():
        _replace_paths(project, new_paths)
    context.media.scan_in_background(list(new_paths.values()))
    recording = _describe_recordings(context, [new_path])[0]
    return {"recording": recording, "relinked_count": len(new_paths)}


def _list_video_files(path_texts: Iterable[str]) -> list[Path]:
    files: dict[Path, None] = {}
    for path in (Path(text).resolve() for text in path_texts):
        videos = list(filter(VIDEOS.includes, list_files(path))) if path.is_dir() else [path]
        if not videos:
            raise ApiError("invalid_input", "no_videos", path=path)
        files |= dict.fromkeys(video.resolve() for video in videos)
        if len(files) > MAX_LIST_LENGTH:
            raise ApiError("too_large", "too_many_videos", limit=MAX_LIST_LENGTH)
    return list(files)


def _replace_paths(project: Project, new_paths: dict[Path, Path]) -> None:
    """recordings.csv is written last, so an interrupted relink can be repeated."""

    def replace_cells(row: Cells) -> Cells:
        return row | {
            column: project.format_path(new_path)
            for column in ("path", "teacher_video")
            if column in row and (new_path := new_paths.get(project.resolve_path(row[column])))
        }

    labels = dict(project.labels.read())
    for old_path, new_path in new_paths.items():
        if entry := labels.pop(old_path, None):
            newer_segments = labels[new_path].segments if new_path in labels else ()
            segments = overlay_segments(entry.segments, newer_segments)
            labels[new_path] = replace(entry, segments=segments)
        with suppress(FileNotFoundError):
            project.get_draft_sheet(old_path).path.replace(project.get_draft_sheet(new_path).path)
    project.labels.write(labels)
    for sheet in (project.holes, project.lessons, project.recordings):
        if rows := sheet.read():
            sheet.write(map(replace_cells, rows))


def _describe_recordings(context: AppContext, paths: Iterable[Path]) -> list[RecordingView]:
    project, views = context.project, []
    rows, labels = project.index_recording_rows(), project.labels.read()
    holes = _index_names(project, project.holes, "hole")
    lessons = _index_names(project, project.lessons, "lesson")
    for path in paths:
        entry = labels.get(path)
        view = RecordingView(
            id=project.get_recording_id(path),
            name=path.name,
            path=str(path),
            group=(entry.group if entry else rows.get(path, {}).get("group")) or None,
            labelled_seconds=round(entry.seconds, 3) if entry else 0,
            segment_count=len(entry.segments) if entry else 0,
            has_drafts=project.get_draft_sheet(path).path.exists(),
            holes=list(holes[path]),
            lessons=list(lessons[path]),
        )
        try:
            properties = context.media.get_properties(path)
            view.duration, view.width, view.height, view.frame_rate = properties[:4]
            view.status = "indexing" if context.media.is_indexing(path) else "ready"
        except ApiError as error:
            view.status = "missing" if error.code == "recording_missing" else "unreadable"
            view.message = error.text
        views.append(view)
    return views


def _index_names(project: Project, sheet: Sheet, column: str) -> dict[Path, dict[str, None]]:
    """Return, for each video, the names of the holes or lessons that use it."""
    names: dict[Path, dict[str, None]] = defaultdict(dict)
    for row in sheet.read():
        for text in filter(None, (row.get("path"), row.get("teacher_video"))):
            for path in project.list_videos(text):
                names[path][row.get(column, "")] = None
    return names
