"""An output directory with one subdirectory per item of a sheet, such as a hole or a lesson.

Concurrent processes synchronize with file locks, which are released on process exit.
"""

import hashlib
import json
import logging
import os
import re
import shutil
import unicodedata
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

from filelock import BaseFileLock, FileLock, Timeout

from kinelens.errors import InputError
from kinelens.formats.atomic import replace_path, stage_beside
from kinelens.formats.json_file import write_json
from kinelens.media.files import is_system_file
from kinelens.runs.outputs import create_unique_directory, require_no_results

logger = logging.getLogger(__name__)

type ProgressCallback = Callable[[int, int], None]

HISTORY_NAME = "history"
_MAX_NAME_LENGTH = 40
_UNSAFE_CHARACTERS = re.compile(r'[<>:"/\\|?*\x00-\x1f]|^[-. =+@]|[. ]$')
_WINDOWS_DEVICE = re.compile(r"^(?=(con|prn|aux|nul|com\d|lpt\d|conin\$|conout\$) *(\.|$))", re.I)


@dataclass(frozen=True, kw_only=True)
class ItemState:
    """The state file in an item's directory.

    Args:
        attempt_id: Differs after every attempt to update the item.
        request_digest: Of the item's rows and all options, in the latest attempt.
        error: Why the latest attempt failed. The other fields then describe an earlier one.
    """

    attempt_id: str = ""
    request_digest: str = ""
    error: str | None = None

    @classmethod
    def create_empty(cls, name: str, directory_name: str) -> Self:
        raise NotImplementedError

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Self:
        raise NotImplementedError

    def get_names(self) -> tuple[str, str]:
        """Return the item's name and the name of its directory."""
        raise NotImplementedError


class BatchStore[State: ItemState]:
    """Subclasses name the files. The batch's own files and an item's are replaced in that order."""

    state_class: type[State]
    state_file_name: ClassVar[str]
    batch_file_names: ClassVar[Sequence[str]]
    item_file_names: ClassVar[Sequence[str]]
    reserved_names: ClassVar[Sequence[str]] = ()

    def __init__(self, directory: Path | str) -> None:
        self.directory = Path(directory).resolve()
        self._directory_names: dict[str, str] = {}

    @classmethod
    def create(cls, directory: Path | str, sheet: Path, names: Sequence[str]) -> Self:
        """Open or create the store for the items `names` of `sheet`."""
        store = cls(directory)
        if sheet.parent == store.directory and sheet.name in cls.batch_file_names:
            raise InputError(f"The results would replace {sheet}. Name another --output.")
        if not any(store.directory.glob(f"*/{cls.state_file_name}")):
            require_no_results(Path(directory), "--output")
        (store.directory / ".locks").mkdir(parents=True, exist_ok=True)
        store._assign_directories(names)
        if other_names := [name for name in store._directory_names if name not in names]:
            logger.warning(f"Not in the sheet, so not in the report: {', '.join(other_names)}")
        return store

    def get_item_directory(self, name: str) -> Path:
        if not self.has_item(name):
            raise KeyError(name)
        return self.directory / self._directory_names[name]

    def has_item(self, name: str) -> bool:
        """Its usual directory is tried first, so that one item is found without reading all."""
        if name not in self._directory_names:
            state = self._read_state_file(self.directory / (safe_name := make_safe_name(name)))
            is_usual = state and state.get_names() == (name, safe_name)
            self._directory_names |= {name: safe_name} if is_usual else self._list_directory_names()
        return name in self._directory_names

    def get_lock(self, name: str | None = None) -> BaseFileLock:
        """Return the lock of the item `name`, or else of the batch's own files."""
        return FileLock(self.directory / ".locks" / compute_digest(name))

    def read_state(self, name: str) -> State:
        directory = self.get_item_directory(name)
        state = self._read_state_file(directory)
        return state or self.state_class.create_empty(name, directory.name)

    def write_state(self, state: State) -> None:
        write_json(self.directory / state.get_names()[1] / self.state_file_name, asdict(state))

    def update_item(
        self, name: str, request_digest: str, compute_state: Callable[[State], State], sheet: Path
    ) -> State:
        """Store and return the new state. A failure is recorded in it, and changes no result."""
        old_state = self.read_state(name)
        try:
            state = compute_state(old_state)
        except Exception as error:  # A decoder's or a GPU's failure must not stop other items.
            logger.debug(f"{name} failed.", exc_info=True)
            state = replace(old_state, error=self.format_error(error, sheet))
            logger.warning(f"{name}: {state.error}")
        state = replace(state, request_digest=request_digest)
        if state != old_state or state.error:
            state = replace(state, attempt_id=uuid.uuid4().hex)
            self.write_state(state)
        return state

    def share_items(
        self,
        request_digests: Mapping[str, str],
        update_item: Callable[[str], object],
        rank: int,
        world_size: int,
        on_progress: ProgressCallback | None,
    ) -> None:
        """Update this rank's items, then any unlocked ones, then block on the remaining locks."""
        names = list(request_digests)
        pending_attempts = {
            name: self.read_state(name).attempt_id
            for name in (*names[rank::world_size], *reversed(names))
        }
        for blocking in (False, True):
            for name, attempt_id in list(pending_attempts.items()):
                with suppress(Timeout), self.get_lock(name).acquire(blocking=blocking):
                    state = self.read_state(name)
                    is_same_request = state.request_digest == request_digests[name]
                    # A failure is retried in each run, but not by each of its ranks.
                    if state.attempt_id == attempt_id or not is_same_request:
                        update_item(name)
                    del pending_attempts[name]
                    if on_progress:
                        on_progress(len(names) - len(pending_attempts), len(names))

    @contextmanager
    def replace_files(self, name: str | None, keep_history: bool = True) -> Iterator[Path]:
        """Yield a staging directory, whose files then replace the item's, or else the batch's.

        The caller holds the lock. The staging directory is at the depth of an item's directory.
        """
        directory = self.directory if name is None else self.get_item_directory(name)
        file_names = self.batch_file_names if name is None else self.item_file_names
        with stage_beside(self.directory / "item", compute_digest(name)) as staging_directory:
            staging_directory.mkdir()
            yield staging_directory
            new_names = [name for name in file_names if (staging_directory / name).exists()]
            old_paths = [directory / name for name in new_names if (directory / name).exists()]
            if old_paths and keep_history:
                self.copy_to_history(old_paths)
            directory.mkdir(exist_ok=True)
            for file_name in new_names:
                replace_path(staging_directory / file_name, directory / file_name)

    def copy_to_history(self, paths: Sequence[Path]) -> None:
        """`paths` are in one directory. Arrays are omitted: they are large and never edited."""
        relative_path = paths[0].parent.relative_to(self.directory)
        backup_directory = create_unique_directory(self.directory / HISTORY_NAME / relative_path)
        for path in paths:
            if path.suffix != ".npz":
                shutil.copy2(path, backup_directory)

    def read_index(self) -> dict[str, Any] | None:
        """Return the last of `batch_file_names`, a JSON file. None if it is absent or damaged."""
        with suppress(FileNotFoundError, ValueError):
            return json.loads((self.directory / self.batch_file_names[-1]).read_bytes())
        return None

    def require_index(self) -> dict[str, Any]:
        if (index := self.read_index()) is None:
            raise InputError(
                f"{self.directory} has no readable {self.batch_file_names[-1]}. "
                "Analyse the sheet first."
            )
        return index

    def update_batch_files(
        self, index: Mapping[str, Any], write_files: Callable[[Path], None]
    ) -> None:
        """Replace the batch's files unless they were written for `index`. Needs their lock."""
        is_complete = all((self.directory / name).is_file() for name in self.batch_file_names)
        if is_complete and json.loads(json.dumps(index)) == self.read_index():
            return
        try:
            with self.replace_files(None) as staging_directory:
                write_files(staging_directory)
                write_json(staging_directory / self.batch_file_names[-1], index)
        except PermissionError as error:
            raise InputError(
                f"{self.batch_file_names[0]} cannot be replaced ({error}). If Excel has it open, "
                "close it and repeat the command. Finished results are kept."
            ) from None

    @cached_property
    def _stored_names(self) -> dict[str, tuple[str, str]]:
        """By subdirectory, the names in its state. Read once, because other ranks add states."""
        states = {p.name: self._read_state_file(p) for p in sorted(self.directory.glob("[!.]*/"))}
        return {key: state.get_names() for key, state in states.items() if state}

    def _list_directory_names(self) -> dict[str, str]:
        """An item keeps its directory however the sheet changes, so that its edits are found."""
        return dict(names for key, names in self._stored_names.items() if names[1] == key)

    def _assign_directories(self, names: Sequence[str]) -> None:
        self._directory_names = self._list_directory_names()
        taken_names = [*self.batch_file_names, *self.reserved_names, HISTORY_NAME]
        taken_names += self._stored_names
        taken_names += [p.name for p in self.directory.iterdir() if not self._has_only_results(p)]
        taken_keys = set(map(_fold_case, taken_names))
        for name in names:
            if name not in self._directory_names:
                safe_name = make_safe_name(name)
                while _fold_case(safe_name) in taken_keys or is_system_file(safe_name):
                    safe_name += f"-{compute_digest(name)[:6]}"
                self._directory_names[name] = safe_name
                taken_keys.add(_fold_case(safe_name))

    def _has_only_results(self, path: Path) -> bool:
        result_names = (*self.item_file_names, self.state_file_name)
        return path.is_dir() and all(
            entry.name in result_names or is_system_file(entry.name) for entry in path.iterdir()
        )

    def _read_state_file(self, directory: Path) -> State | None:
        """Return None for an absent or damaged file. The item is then analysed again."""
        try:
            content = json.loads((directory / self.state_file_name).read_bytes())
            return self.state_class.from_json(content)
        except OSError, ValueError, TypeError, KeyError:
            return None

    def format_error(self, error: Exception, sheet: Path) -> str:
        """Paths become relative, because the batch's files are distributed."""
        message = (
            str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        )
        for directory in (self.directory, sheet.parent, self.directory.parent):
            if directory != directory.parent:
                message = message.replace(f"{directory}{os.sep}", "")
        if isinstance(error, PermissionError):
            message += ". If another program has the file open, close it."
        return message


def make_safe_name(name: str) -> str:
    """Return a file name that Windows accepts."""
    return _WINDOWS_DEVICE.sub("_", _UNSAFE_CHARACTERS.sub("_", name[:_MAX_NAME_LENGTH]))


def compute_digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


def compute_content_digest(path: Path | None) -> str:
    """Return an empty string if there is no such file."""
    return hashlib.sha256(path.read_bytes()).hexdigest() if path and path.is_file() else ""


def _fold_case(name: str) -> str:
    return unicodedata.normalize("NFC", name).upper().casefold()
