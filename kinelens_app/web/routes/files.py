"""Serving the project's reports and recordings, and no other file."""

import os
import secrets
from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse

from kinelens.lessons.term.files import update_term_files
from kinelens.register.files import update_register_files
from kinelens_app.web.context import Context
from kinelens_app.web.errors import ApiError
from kinelens_app.web.sheets import group_rows

router = APIRouter()

_REPORT_SUFFIXES = {".html", ".xlsx", ".csv", ".json"}
# A report has inline scripts and may come from someone else, so it gets no access to the API.
_REPORT_POLICY = (
    "sandbox allow-scripts allow-downloads allow-modals allow-popups; default-src 'none'; "
    "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; media-src 'self'; "
    "frame-ancestors 'self'"
)


@router.get("/files/{token}/{path_text:path}")
def get_file(context: Context, token: str, path_text: str) -> FileResponse:
    if not secrets.compare_digest(token.encode(), context.file_token.encode()):
        raise ApiError("not_found")
    # Compared before any file system access, which on Windows could reach a network share.
    project = context.project
    path = Path(os.path.normpath(path_text if Path(path_text).drive else f"/{path_text}"))
    headers = {"Content-Security-Policy": _REPORT_POLICY}
    if path in project.list_recordings().values():
        context.media.get_properties(path)  # A sheet may name a file that is not a video.
        return FileResponse(path, headers=headers, media_type="video/mp4")
    directories = project.register_directory, project.term_directory
    directory = next(filter(path.is_relative_to, directories), None)
    if directory is None or path.suffix not in _REPORT_SUFFIXES or "\0" in path_text:
        raise ApiError("not_found")
    if directory == project.register_directory:
        hole_names = list(group_rows(project.holes.read(), "hole"))
        update_register_files(directory, project.read_settings().language, hole_names)
    else:
        lesson_names = list(group_rows(project.lessons.read(), "lesson"))
        update_term_files(directory, project.read_settings().language, lesson_names)
    if not (path.is_file() and path.resolve().is_relative_to(directory)):
        raise ApiError("not_found")
    return FileResponse(path, headers=headers)
