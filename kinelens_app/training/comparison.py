"""Comparing runs, after running `test` on those that lack a test score."""

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

from kinelens.comparison.discovery import find_runs
from kinelens.comparison.schema import Comparison
from kinelens.errors import InputError
from kinelens.inference.comparison import build_comparison
from kinelens.inference.network_loading import read_trusted_class_paths
from kinelens.runs.run_directory import RunDirectory
from kinelens_app.training.run_tests import ensure_run_tested, score_checkpoint

logger = logging.getLogger(__name__)


def compare_runs(
    paths: Sequence[Path | str],
    test: bool = False,
    configs: Sequence[Path | str] = (),
    root: Path | str | None = None,
) -> Comparison:
    """Like `kinelens.compare_runs`, but can compute missing test scores first.

    Args:
        paths: Run directories, directories of them, or checkpoints.
        test: Run `test` on the runs that lack a test score, which writes into their directories.
        configs: YAML files whose classes from outside Kinelens are trusted.
        root: The data on whose test split checkpoints without a run directory are scored.
    """
    sources, trusted_class_paths = find_runs(paths), read_trusted_class_paths(configs)
    checkpoint_paths = {name: path for name, path in sources.items() if isinstance(path, Path)}
    if root is not None and not (test and checkpoint_paths):
        raise InputError(
            "--data.root only applies when a checkpoint without a run directory is tested. "
            "A run directory is tested on its own split."
        )
    with tempfile.TemporaryDirectory() as temporary_directory:
        test_directories = {}
        if root is not None:
            for index, (name, path) in enumerate(checkpoint_paths.items()):
                logger.info(f"Testing {name}")
                test_directories[name] = Path(temporary_directory, str(index))
                score_checkpoint(path, root, trusted_class_paths, test_directories[name])
        for name, source in sources.items():
            try:
                if test and isinstance(source, RunDirectory) and source.read_history():
                    ensure_run_tested(source, trusted_class_paths, ["--wandb.mode=disabled"])
            except (InputError, OSError) as error:
                logger.warning(f"{name} cannot be tested: {error}")
        return build_comparison(sources, trusted_class_paths, test_directories)
