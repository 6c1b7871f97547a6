"""Output directories and files, which never replace earlier results."""

import itertools
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kinelens.errors import InputError
from kinelens.formats.atomic import stage_beside

_RESULT_NAMES = (
    *("config.yaml", "metrics.csv", "checkpoints", "metrics.json", "predictions.csv"),
    *("confusion.png", "summary.json", "report.html", "timeline.csv", "rods.csv", "holes.csv"),
    *("observations.csv", "seats.csv", "lessons.csv", "report.xlsx", "sweep.json"),
    *("runs.csv", "recipes.csv", "table.md", "table.tex", "problems.csv", "contact_sheet.png"),
)


def require_no_results(directory: Path | None, flag: str) -> None:
    """Check before a long job that `directory` can take its results. None is a new directory."""
    if directory is None:
        return
    if existing_names := [name for name in _RESULT_NAMES if (directory / name).exists()]:
        raise InputError(
            f"{flag} {directory} already holds results ({', '.join(existing_names)}). "
            "Name another directory, or delete this one."
        )
    require_writable(directory, flag)


def require_new_file(path: Path, suffix: str, command: str) -> None:
    """Check before a long job that --output can become the command's output file."""
    if path.exists():
        raise InputError(f"--output {path} already exists. Name a new file, or delete this one.")
    if path.suffix.lower() != suffix:
        file_type = suffix[1:].upper()
        raise InputError(
            f"--output {path}: {command} writes one {file_type} file, so end its name in {suffix}"
        )
    require_writable(path.parent, "--output")


def require_writable(directory: Path, flag: str) -> None:
    ancestor = next(path for path in (directory, *directory.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=ancestor).close()
    except OSError as error:
        raise InputError(f"{flag} {directory}: cannot write there ({error.strerror}).") from None


def create_output_directory(directory: Path, flag: str) -> Path:
    """Repeats `require_no_results`, because another run may have finished in the meantime."""
    require_no_results(directory, flag)
    directory.mkdir(parents=True, exist_ok=True)
    return directory


def resolve_output_directory(output: Path | None, command: str) -> Path:
    """Create and return the --output directory, by default runs/<command>/<time>."""
    directory = output or create_unique_directory(Path("runs", command))
    return create_output_directory(directory, "--output")


@contextmanager
def open_output_directory(output: Path | None, command: str) -> Iterator[Path]:
    """Yield a staging directory whose entries move to `output` if the block succeeds.

    The staging directory is a sibling of `output`, so relative paths are the same from both.
    """
    directory = resolve_output_directory(output, command).resolve()
    if directory.parent == directory or not os.access(directory.parent, os.W_OK):
        yield directory  # No sibling can be created, as for the root of a drive.
        return
    with stage_beside(directory) as staging_directory:
        staging_directory.mkdir()
        yield staging_directory
        entries = list(staging_directory.iterdir())
        target_directory = directory
        if any((directory / entry.name).exists() for entry in entries):
            target_directory = create_unique_directory(directory.parent, directory.name)
        for entry in entries:
            shutil.move(entry, target_directory / entry.name)
    if target_directory != directory:
        raise InputError(
            f"--output {directory} already holds files of the same names. "
            f"The results were written to {target_directory} instead."
        )


def create_unique_directory(parent: Path, name: str | None = None) -> Path:
    """Create `name`, or else `name-2` and so on. The default name is the current time."""
    name = name or time.strftime("%Y%m%d-%H%M%S")
    for attempt in itertools.count(1):
        directory = parent / (name if attempt == 1 else f"{name}-{attempt}")
        try:
            directory.mkdir(parents=True)
        except FileExistsError:
            continue
        return directory
    raise AssertionError
