"""Train a W&B sweep file's grid on this machine. Any other flag, such as --data.root, goes to fit.

Repeat the command to resume after an interruption.
"""

import argparse
import logging
import re
from collections.abc import Sequence
from pathlib import Path

from kinelens_app.cli.arguments import Parser
from kinelens_app.console import format_command
from kinelens_app.logging_setup import configure_logging

logger = logging.getLogger(__name__)


def run_command(args: Sequence[str]) -> None:
    parser = Parser("sweep", __doc__)
    add = parser.add_argument
    add("file", type=Path, help="A sweep file, such as configs/sweeps/drill_rod_frames.yaml")
    add("--output", type=Path, help="A directory for the runs (default: runs/<sweep>/<time>)")
    add("--data.root", dest="root", help="The data (default: KINELENS_DATA, else a demo)")
    add("--config", action="append", default=[], help="Another recipe, or an overlay for all runs")
    add("--seeds", type=parse_seeds, help="A list such as 0,1,2, or a count (default: the file's)")
    add("--folds", "--data.folds", type=int, help="Train each seed on this many group-wise folds")
    add("--no_test", action="store_true", help="Do not run `test` when all runs are trained")
    add("--dry_run", action="store_true", help="Check the settings and list the runs")
    options, fit_flags = parser.parse_known_args(args)
    if options.root is not None:
        fit_flags.append(f"--data.root={options.root}")

    from kinelens_app.training.sweep import resolve_variant_configs, run_sweep
    from kinelens_app.training.sweep_file import SweepFile

    configure_logging()  # Importing Lightning has reset its log level.
    sweep_file = SweepFile.read(options.file)
    trials = sweep_file.list_trials(options.config, fit_flags, options.seeds, options.folds)
    if options.dry_run:
        logger.info(f"{len(trials)} runs of {len(resolve_variant_configs(trials))} recipes.")
        for trial in trials:
            logger.info(f"{trial.name}: {format_command('fit', *trial.args)}")
    else:
        run_sweep(trials, sweep_file.path.stem, options.output, not options.no_test, args)


def parse_seeds(text: str) -> list[int]:
    """A single number is a count of seeds from 0."""
    if not re.fullmatch(r"\d+([,，\s]+\d+)*[,，]?", text.strip()):
        raise argparse.ArgumentTypeError(f"expected a count or a list such as 0,1,2, not '{text}'")
    seeds = [int(token) for token in re.findall(r"\d+", text)]
    return list(range(max(seeds[0], 1))) if text.isdigit() else seeds
