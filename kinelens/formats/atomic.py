"""Atomic writes: a file or directory appears complete or not at all."""

import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_RENAME_TIMEOUT_SECONDS, _RETRY_SECONDS = 1.0, 0.05


@contextmanager
def stage_beside(path: Path, key: str | None = None) -> Iterator[Path]:
    """Yield an unused path beside `path`, and delete whatever the block leaves there.

    A caller that holds a lock passes its `key`, to delete what a killed holder left.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    staging_path = path.with_name(f".{key or uuid.uuid4().hex[:12]}.part{path.suffix}")
    _delete_path(staging_path)
    try:
        yield staging_path
    finally:
        _delete_path(staging_path)


@contextmanager
def write_atomically(
    path: Path, timeout_seconds: float = _RENAME_TIMEOUT_SECONDS, is_durable: bool = False
) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and rename it to `path` if the block succeeds.

    The block creates a file or a directory at the temporary path. `timeout_seconds` is for
    `replace_path`. `is_durable` flushes the file first, so that a power failure cannot truncate it.
    """
    with stage_beside(path) as temporary_path:
        yield temporary_path
        if is_durable:
            with temporary_path.open("rb+") as file:
                os.fsync(file)
        replace_path(temporary_path, path, timeout_seconds)


def replace_path(
    source: Path, target: Path, timeout_seconds: float = _RENAME_TIMEOUT_SECONDS
) -> None:
    """Rename with retries: Windows refuses while a reader or a virus scanner has a file open."""
    for _ in range(round(timeout_seconds / _RETRY_SECONDS)):
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(_RETRY_SECONDS)
    source.replace(target)


def _delete_path(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
