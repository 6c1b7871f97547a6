"""Finding the run directories and standalone checkpoints that a comparison's paths name."""

import glob
import logging
from collections.abc import Sequence
from pathlib import Path

from natsort import natsorted

from kinelens.errors import InputError
from kinelens.runs.checkpoint import Checkpoint
from kinelens.runs.run_directory import RunDirectory

logger = logging.getLogger(__name__)

RunSource = RunDirectory | Path
"""A run directory, or the path of a checkpoint that has none."""

_USAGE_HINT = "Name a directory that fit wrote, with a run.json, or a .ckpt file."
_MAX_SEARCH_DEPTH = 3


def find_runs(paths: Sequence[Path | str]) -> dict[str, RunSource]:
    """Return the runs by name: the shortest unique path suffix, which hides the local path."""
    run_paths: list[Path] = []
    for pattern in map(str, paths):
        # Windows shells leave wildcards for the program to expand.
        matches = [] if Path(pattern).exists() else glob.glob(pattern)  # noqa: PTH207
        for path in matches or [pattern]:
            run_paths += _list_run_paths(Path(path))
    if not run_paths:
        raise InputError(f"No run is given. {_USAGE_HINT}")
    run_paths = list(dict.fromkeys(run_paths))
    part_count = 1
    while len({path.parts[-part_count:] for path in run_paths}) < len(run_paths):
        part_count += 1
    return {
        "/".join(path.parts[-part_count:]): RunDirectory(path) if path.is_dir() else path
        for path in run_paths
    }


def _list_run_paths(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path}: no such directory or checkpoint")
    if path.suffix == ".ckpt" and path.is_file():
        run = RunDirectory.from_checkpoint(path, Checkpoint.read(path).metadata)
        # A run directory's scores are those of its selected checkpoint only.
        selected_path = run and run.find_selected_checkpoint()
        return [run.path if run and selected_path == path.resolve() else path.resolve()]
    patterns = [f"{'*/' * depth}run.json" for depth in range(_MAX_SEARCH_DEPTH + 1)]
    record_paths = [record for pattern in patterns for record in path.resolve().glob(pattern)]
    if not record_paths:
        # `runs/*` also matches sweep.json, and the output directories of other commands.
        if path.name != "sweep.json" and not any(path.glob("**/report.html")):
            raise InputError(f"{path} holds no run. {_USAGE_HINT}")
        logger.warning(f"{path} holds no run, and is skipped.")
    return natsorted(record.parent for record in record_paths)
