"""Running `test` for a sweep or a comparison."""

import logging
from collections.abc import Sequence
from pathlib import Path

import yaml

from datamodules.file_classification import FileClassificationDataModule
from kinelens.comparison.run_reader import find_test_results
from kinelens.runs.allowlist import collect_class_paths, validate_class_paths
from kinelens.runs.checkpoint import Checkpoint
from kinelens.runs.run_directory import RunDirectory
from kinelens_app.training.evaluation import run_evaluation
from kinelens_app.training.invocation import Invocation
from kinelens_app.training.lightning_cli import KinelensCLI

logger = logging.getLogger(__name__)

_SINGLE_PROCESS_FLAGS = ("--trainer.devices=1", "--trainer.num_nodes=1", "--trainer.strategy=auto")


def ensure_run_tested(
    run: RunDirectory, trusted_class_paths: set[str], flags: Sequence[str] = ()
) -> None:
    """Test the selected checkpoint, unless it has a score. A run that is training is refused.

    `trusted_class_paths` holds the allowed class paths from outside Kinelens.
    """
    checkpoint_path = run.find_selected_checkpoint()
    if checkpoint_path is None or find_test_results(run):
        return
    logger.info(f"Testing {run.path.name}")
    config, config_paths = run.read_config(), []
    if trusted_class_paths & collect_class_paths(config):
        validate_class_paths(config, run.config_file, trusted_class_paths)
        config_paths = [run.config_file]
    with run.lock():
        run_evaluation("test", _build_args(checkpoint_path, config_paths, flags))


def score_checkpoint(
    path: Path, root: Path | str, trusted_class_paths: set[str], directory: Path
) -> None:
    """Test a checkpoint that has no run directory. Writes the results and split.csv."""
    stored_config, config_paths = Checkpoint.read(path).config, []
    # The user's configs only extend the allowlist: their settings must not alter the model.
    if trusted_class_paths & collect_class_paths(stored_config):
        config = {key: value for key, value in stored_config.items() if key in {"model", "data"}}
        validate_class_paths(config, path, trusted_class_paths)
        config_paths = [directory.with_suffix(".yaml")]
        config_paths[0].write_text(yaml.safe_dump(config), "utf-8")
    args = _build_args(path, config_paths, [f"--data.root={root}", f"--output={directory}"])
    run_evaluation("test", args)
    # The paired test needs each item's group, which predictions.csv does not have.
    cli = KinelensCLI(Invocation.read("test", args))
    cli.build()
    if isinstance(cli.datamodule, FileClassificationDataModule):
        cli.datamodule.setup("test")
        cli.datamodule.save_split(RunDirectory(directory).split_file)


def _build_args(
    checkpoint_path: Path, config_paths: Sequence[Path], flags: Sequence[str]
) -> list[str]:
    args = [f"--ckpt_path={checkpoint_path}", *(f"--config={path}" for path in config_paths)]
    return [*args, *flags, *_SINGLE_PROCESS_FLAGS, "--trainer.enable_progress_bar=false"]
