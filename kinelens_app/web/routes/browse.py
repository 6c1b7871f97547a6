"""Listing directories and videos, so that no path has to be typed. It serves no content."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from fastapi import APIRouter
from natsort import natsorted, ns

from kinelens.media.files import VIDEOS, is_system_file
from kinelens_app.web.context import Context
from kinelens_app.web.errors import ApiError
from kinelens_app.web.schemas import MAX_LIST_LENGTH

router = APIRouter(prefix="/api")


class Entry(TypedDict):
    name: str
    path: str


class VideoEntry(Entry):
    bytes: int
    is_added: bool


class Listing(TypedDict):
    path: str
    parent: str | None
    roots: list[Entry]
    directories: list[Entry]
    videos: list[VideoEntry]
    is_truncated: bool


@router.get("/browse")
def list_directory(context: Context, path: str = "") -> Listing:
    try:
        directory = Path(path or Path.home()).resolve()
        with os.scandir(directory) as iterator:
            # A name that is not valid Unicode cannot be stored in a sheet.
            entries = [e for e in iterator if not is_system_file(e.name) and _is_encodable(e.name)]
    except OSError, ValueError:
        raise ApiError("not_found", "unreadable_directory", path=path) from None
    added_paths = set(context.project.list_recordings().values())
    directories: list[Entry] = []
    videos: list[VideoEntry] = []
    for entry in natsorted(entries, key=lambda entry: entry.name, alg=ns.IGNORECASE):
        with suppress(OSError):  # A broken link, or an entry without permission.
            if entry.is_dir():
                directories.append({"name": entry.name, "path": entry.path})
            elif VIDEOS.includes(Path(entry.name)):
                size, is_added = entry.stat().st_size, Path(entry.path) in added_paths
                videos.append(
                    {"name": entry.name, "path": entry.path, "bytes": size, "is_added": is_added}
                )
    roots = dict.fromkeys([Path.home(), context.project.directory, *_list_drives()])
    return {
        "path": str(directory),
        "parent": str(directory.parent) if directory.parent != directory else None,
        "roots": [{"name": root.name or str(root), "path": str(root)} for root in roots],
        "directories": directories[:MAX_LIST_LENGTH],
        "videos": videos[:MAX_LIST_LENGTH],
        "is_truncated": max(len(directories), len(videos)) > MAX_LIST_LENGTH,
    }


def _list_drives() -> list[Path]:
    if sys.platform == "win32":
        return [Path(drive) for drive in os.listdrives()]
    patterns = ("Volumes/*", "media/*/*", "run/media/*/*", "mnt/*")
    return [
        Path("/"),
        *(p for pattern in patterns for p in Path("/").glob(pattern) if p.is_mount()),
    ]


def _is_encodable(name: str) -> bool:
    return name.encode(errors="replace").decode() == name
