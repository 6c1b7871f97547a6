"""Paths in sheets and pages, which are relative to the file that contains them."""

import os
from pathlib import Path


def resolve_path(text: str, directory: Path) -> Path:
    """The absolute path of `text`, which is relative to `directory` and may use backslashes."""
    return Path(os.path.normpath(directory.resolve() / text.strip('"').replace("\\", "/")))


def get_relative_path(path: Path, directory: Path) -> str:
    """`path` relative to `directory`, with forward slashes."""
    try:
        return Path(os.path.relpath(path, directory.resolve())).as_posix()
    except ValueError:  # On another Windows drive.
        return path.as_posix()


def get_display_path(path: Path) -> Path:
    """`path` relative to the working directory if it is below it, and absolute otherwise."""
    absolute_path, working_directory = path.resolve(), Path.cwd().resolve()
    if absolute_path.is_relative_to(working_directory):
        return absolute_path.relative_to(working_directory)
    return absolute_path
