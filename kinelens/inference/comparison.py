"""Comparing runs: reads their stored scores, profiles their networks and ranks them."""

import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from kinelens.comparison import run_reader
from kinelens.comparison.discovery import RunSource, find_runs
from kinelens.comparison.ranking import rank_runs
from kinelens.comparison.run_results import RunResults
from kinelens.comparison.schema import Comparison, Note, NoteKind
from kinelens.console import create_progress_bar
from kinelens.detection.finder import compute_input_size
from kinelens.errors import InputError
from kinelens.inference.network_input import get_input_shape
from kinelens.inference.network_loading import load_network, read_trusted_class_paths
from kinelens.inference.profiling import ForwardCost, profile_forward
from kinelens.runs.checkpoint import Checkpoint
from kinelens.runs.run_directory import RunDirectory

logger = logging.getLogger(__name__)


def compare_runs(paths: Sequence[Path | str], *, configs: Sequence[Path | str] = ()) -> Comparison:
    """Compare runs by their stored scores. Writes nothing, and returns no local path.

    Args:
        paths: Run directories, directories of them, or checkpoints.
        configs: YAML files whose classes from outside Kinelens are trusted.
    """
    return build_comparison(find_runs(paths), read_trusted_class_paths(configs), {})


def build_comparison(
    sources: Mapping[str, RunSource],
    trusted_class_paths: set[str],
    test_directories: Mapping[str, Path],
) -> Comparison:
    """`test_directories` holds the output of `test` for standalone checkpoints, by name.

    These checkpoints must all have been tested on the same data root.
    """
    runs: list[RunResults] = []
    notes: list[Note] = []
    cost_cache: dict[str, ForwardCost] = {}
    with create_progress_bar("Reading runs", len(sources), "run") as progress_bar:
        for name, source in sources.items():
            note_kinds: list[NoteKind | None] = ["no_epoch"]
            if isinstance(source, Path) or source.read_history():
                run, checkpoint, note_kinds = _read_run(source, name, test_directories.get(name))
                if not (checkpoint and _add_cost(run, checkpoint, trusted_class_paths, cost_cache)):
                    note_kinds.append("not_timed")
                runs.append(run)
            notes += [{"kind": kind, "run": name} for kind in note_kinds if kind]
            progress_bar.update()
    if not runs:
        raise InputError(f"None of these runs has finished an epoch: {', '.join(sources)}")
    comparison = rank_runs(runs)
    comparison["notes"] = notes + comparison["notes"]
    return comparison


def _read_run(
    source: RunSource, name: str, test_directory: Path | None
) -> tuple[RunResults, Checkpoint | None, list[NoteKind | None]]:
    if isinstance(source, RunDirectory):
        checkpoint_path = source.find_selected_checkpoint()
        checkpoint = Checkpoint.read(checkpoint_path) if checkpoint_path else None
        run = run_reader.read_run_results(source, name, checkpoint)
        return run, checkpoint, [run_reader.add_stored_test_results(run, source)]
    checkpoint = Checkpoint.read(source)
    run = run_reader.read_checkpoint_results(checkpoint, name)
    if test_directory is None:
        return run, checkpoint, ["standalone", "not_tested"]
    run_reader.add_standalone_test_results(run, test_directory)
    return run, checkpoint, ["standalone"]


def _add_cost(
    run: RunResults,
    checkpoint: Checkpoint,
    trusted_class_paths: set[str],
    cache: dict[str, ForwardCost],
) -> bool:
    """Returns whether the network could be timed. Equal networks are profiled once."""
    try:
        network = load_network(checkpoint, trusted_class_paths)
        run.parameter_count = sum(parameter.numel() for parameter in network.parameters())
        if run.is_segmentation:  # Its input is a sequence of any length, and not one item.
            return False
        input_shape = get_input_shape(checkpoint)
        if run.is_detection:
            input_shape = (3, *compute_input_size(16, 9, input_shape[-1])[::-1])
        key = json.dumps([checkpoint.get_network_spec(), input_shape, checkpoint.class_names])
        if key not in cache:
            cache[key] = profile_forward(network, input_shape)
    except Exception as error:  # A user's network can reject the input with any exception.
        logger.warning(f"{run.name} cannot be timed: {error}")  # Names paths, so not a note.
        return False
    run.flop_count, run.latency_ms = cache[key]
    return True
