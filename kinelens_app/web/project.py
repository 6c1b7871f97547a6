"""A project: a directory of the sheets, runs and reports that the commands read and write."""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

from filelock import FileLock
from pydantic import ConfigDict, Field

from kinelens.analysis.recording.matching import resolve_video_path
from kinelens.errors import InputError
from kinelens.formats.headers import PATH_HEADERS
from kinelens.formats.holes import HOLE_COLUMNS
from kinelens.formats.json_file import read_json, write_json
from kinelens.formats.lessons import LESSON_COLUMNS
from kinelens.formats.paths import resolve_path
from kinelens.media.files import VIDEOS, list_files
from kinelens.runs.batch import compute_digest
from kinelens_app.web.errors import ApiError
from kinelens_app.web.label_store import DraftSheet, LabelSheet
from kinelens_app.web.schemas import (
    Box,
    Metres,
    Name,
    OptionalName,
    Schema,
    Sentence,
)
from kinelens_app.web.sheets import CachedFile, Cells, Sheet, get_file_state

FORMAT_VERSION = 1
MAX_CLASS_COUNT = 100
EVALUATION_FILE_NAME = "evaluation.json"
_RECORDING_COLUMNS = {"path": PATH_HEADERS, "group": ("分组",), "fingerprint": ()}
_HOLE_HEADER = ("hole", "path", "start", "end", "rod_length", "claimed_depth", "reviewer")
_LESSON_HEADER = ("lesson", "path", "date", "class", "teacher", "subject", "room")


class Settings(Schema):
    """The content of project.json. `model_id` is a directory under runs/; None is the newest."""

    model_config = ConfigDict(extra="allow")

    language: Literal["en", "zh"] | None = None
    classes: list[Name] = Field(default=[], max_length=MAX_CLASS_COUNT)
    cycle: list[Name] = Field(default=[], max_length=MAX_CLASS_COUNT)
    region: Box | None = None
    rod_length: Metres | None = None
    reviewer: OptionalName = None
    prompts: dict[Name, Annotated[list[Sentence], Field(max_length=20)]] = Field(
        default={}, max_length=MAX_CLASS_COUNT
    )
    model_id: OptionalName = None


class Project:
    """Edit its files only within `lock`, which also excludes the job processes."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory = directory.expanduser().resolve()
        self.state_directory = directory / ".kinelens"
        self.runs_directory = directory / "runs"
        self.example_directory = directory / "example"
        self.register_directory = directory / "register"
        self.term_directory = directory / "term"
        self.resolve_path = cache(lambda text: resolve_path(text, directory))
        self.get_recording_id = cache(lambda path: compute_digest(self.format_path(path)))
        self._settings = CachedFile(directory / "project.json", _read_settings, Settings())
        self.recordings = Sheet(
            directory / "recordings.csv", _RECORDING_COLUMNS, list(_RECORDING_COLUMNS), 1
        )
        self.labels = LabelSheet(directory / "labels.csv", self.format_path)
        self.holes = Sheet(directory / "holes.csv", HOLE_COLUMNS, _HOLE_HEADER, 2)
        self.lessons = Sheet(directory / "lessons.csv", LESSON_COLUMNS, _LESSON_HEADER, 2)
        self._draft_sheets: dict[Path, DraftSheet] = {}
        self._thread_lock = threading.RLock()
        self._file_lock = FileLock(self.state_directory / "edit.lock", thread_local=False)

    def create(self) -> None:
        """Create the project unless it exists. Raises ApiError if its format is newer."""
        settings = self.read_settings()
        self.state_directory.mkdir(parents=True, exist_ok=True)
        with self.lock():
            if not self._settings.path.exists():
                self.write_settings(settings)

    @contextmanager
    def lock(self) -> Iterator[None]:
        with self._thread_lock, self._file_lock.acquire(poll_interval=0.005):
            yield

    def read_settings(self) -> Settings:
        return self._settings.read()

    def write_settings(self, settings: Settings) -> None:
        write_json(self._settings.path, {"format_version": FORMAT_VERSION, **settings.model_dump()})
        self._settings.set_written_value(settings)

    def get_draft_sheet(self, video_path: Path) -> DraftSheet:
        if video_path not in self._draft_sheets:
            name = f"{self.get_recording_id(video_path)}.csv"
            self._draft_sheets[video_path] = DraftSheet(self.directory / "drafts" / name)
        return self._draft_sheets[video_path]

    def format_path(self, path: Path) -> str:
        """Relative within the project, so that it can be moved, and absolute outside it."""
        is_inside = path.is_relative_to(self.directory)
        return (path.relative_to(self.directory) if is_inside else path).as_posix()

    def index_recording_rows(self) -> dict[Path, Cells]:
        rows = self.recordings.read()
        return {self.resolve_path(row["path"]): row for row in rows if "path" in row}

    def list_videos(self, path_text: str) -> list[Path]:
        """Return the files that a sheet's cell names. It may name a directory."""
        path = self.resolve_path(path_text)
        if VIDEOS.includes(path) or not path.is_dir():
            return [path]
        return list(filter(VIDEOS.includes, list_files(path)))

    def list_recordings(self) -> dict[str, Path]:
        """Return by id every video that a sheet names."""
        rows = (*self.recordings.read(), *self.holes.read(), *self.lessons.read())
        texts = [row[name] for row in rows for name in ("path", "teacher_video") if name in row]
        paths = [path for text in dict.fromkeys(texts) for path in self.list_videos(text)]
        return {self.get_recording_id(path): path for path in (*paths, *self.labels.read())}

    def find_recordings(self, *recording_ids: str) -> list[Path]:
        recordings = self.list_recordings()
        if not recordings.keys() >= set(recording_ids):
            raise ApiError("not_found")
        return [recordings[recording_id] for recording_id in recording_ids]

    def find_recording(self, recording_id: str) -> Path:
        return self.find_recordings(recording_id)[0]

    def find_moved_recording_id(self, path: Path) -> str:
        """`path` is from a stored result. Its file may have been relinked, under the same name."""
        if path.exists():
            return self.get_recording_id(path)
        current_path = resolve_video_path(path, list(self.list_recordings().values()))
        return self.get_recording_id(current_path or path)

    def require_recordings(self, paths: Iterable[Path]) -> None:
        if missing_path := next((path for path in paths if not path.exists()), None):
            raise ApiError("recording_missing", path=missing_path)

    def is_example(self, video_path: Path) -> bool:
        return video_path.is_relative_to(self.example_directory)

    def read_result_digests(self, kind: Literal["holes", "lessons"]) -> dict[str, str]:
        """Return by name the digests of the inputs that the latest job analysed."""
        with suppress(InputError, FileNotFoundError):  # The results then show as out of date.
            return read_json(self.state_directory / f"{kind}.json")
        return {}

    def write_result_digests(
        self, kind: Literal["holes", "lessons"], digests: dict[str, str]
    ) -> None:
        write_json(self.state_directory / f"{kind}.json", digests)

    def compute_change_token(self) -> str:
        """Atomic writes update their directory's mtime, so not every file needs a check."""
        patterns = (
            "[!.]*",
            "register/[!.]*",
            "term/[!.]*",
            "term_spot_check/*",
            f"runs/*/{EVALUATION_FILE_NAME}",
        )
        paths = [path for pattern in patterns for path in self.directory.glob(pattern)]
        paths += (self.state_directory / name for name in ("holes.json", "lessons.json"))
        with suppress(ApiError):  # The pages report an invalid sheet.
            paths += self.list_recordings().values()
        return compute_digest([(os.fspath(path), get_file_state(path)) for path in paths])


def _read_settings(path: Path) -> Settings:
    content = read_json(path)
    version = content.pop("format_version", None)
    if not isinstance(version, int):
        raise ApiError("invalid_sheet", "not_a_project", path=path)
    if version > FORMAT_VERSION:
        raise ApiError(
            "invalid_sheet", "newer_format", path=path, version=version, supported=FORMAT_VERSION
        )
    return Settings.model_validate(content)
