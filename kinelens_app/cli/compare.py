"""Compare runs: which settings differ, how they score, and whether a difference is significant."""

import logging
from collections.abc import Sequence
from pathlib import Path

from kinelens.formats.paths import get_display_path
from kinelens.runs import outputs
from kinelens_app.cli.arguments import Parser
from kinelens_app.logging_setup import configure_logging

logger = logging.getLogger(__name__)


def run_command(args: Sequence[str]) -> None:
    parser = Parser("compare", __doc__)
    add = parser.add_argument
    add("runs", nargs="+", type=Path, help="Run directories, directories of them, or checkpoints")
    add("--output", type=Path, help="The output directory (default: runs/compare/<time>)")
    add("--language", choices=("en", "zh"), default="en", help="The report's language")
    add("--no_test", action="store_true", help="Do not run `test` on runs that lack its scores")
    add("--data.root", dest="root", help="The test data of checkpoints without a run directory")
    add("--config", action="append", default=[], help="Trust this file's classes")
    options = parser.parse_intermixed_args(args)
    outputs.require_no_results(options.output, "--output")

    from kinelens.reports.comparison import write_comparison
    from kinelens.reports.comparison_text import ComparisonText
    from kinelens_app.training.comparison import compare_runs

    configure_logging()  # Importing Lightning has reset its log level.
    comparison = compare_runs(options.runs, not options.no_test, options.config, options.root)
    output_directory = outputs.resolve_output_directory(options.output, "compare")
    with outputs.open_output_directory(output_directory, "compare") as staging_directory:
        write_comparison(comparison, staging_directory, options.language)
    logger.info(ComparisonText(comparison, "en").format_console_summary())
    logger.info(f"Report: {get_display_path(output_directory / 'report.html')}")
