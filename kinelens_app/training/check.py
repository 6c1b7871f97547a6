"""`check`: a data set's problems, counts and inputs, before any training."""

import logging
from collections.abc import Sequence
from pathlib import Path

from datamodules.base import ClassificationData
from kinelens.errors import InputError
from kinelens.formats.json_file import write_json
from kinelens.formats.paths import get_display_path
from kinelens.formats.table import write_table
from kinelens.formats.text import get_display_width
from kinelens.reports.contact_sheet import draw_contact_sheet
from kinelens.runs import outputs
from kinelens_app.console import format_command
from kinelens_app.training.examination import CheckSummary, Problem, collect_examples, examine
from kinelens_app.training.invocation import Invocation
from kinelens_app.training.lightning_cli import KinelensCLI

logger = logging.getLogger(__name__)

_PANEL_TITLES = {"train": "Training, augmented", "val": "Validation"}


def check_data(config: str | Path, root: str | Path, *flags: str) -> CheckSummary:
    """Return the summary of `check`, without writing files.

    Raises InputError if `config` or `root` cannot be read at all.
    """
    cli = _create_cli(["--config", str(config), "--data.root", str(root), *flags])
    cli.build()
    return examine(cli.datamodule)


def run_check(args: Sequence[str]) -> None:
    cli = _create_cli(args)
    outputs.require_no_results(cli.config.output, "--output")
    cli.build()
    datamodule = cli.datamodule
    datamodule.findings.max_warning_lines = 20
    summary = examine(datamodule)
    output_directory = outputs.resolve_output_directory(cli.config.output, "check")
    with outputs.open_output_directory(output_directory, "check") as staging_directory:
        write_json(staging_directory / "summary.json", summary)
        rows = (list(problem.values()) for problem in summary["problems"])
        write_table(staging_directory / "problems.csv", list(Problem.__annotations__), rows)
        _write_contact_sheet(datamodule, summary["counts"], staging_directory / "contact_sheet.png")
        file_names = ", ".join(sorted(path.name for path in staging_directory.iterdir()))
    logger.info(_format_count_table(summary["counts"], datamodule.noun))
    if summary["clip_level_split"]:
        logger.info(datamodule.clip_level_note)
    status_line = (
        f"{summary['errors']:,} error(s) and {summary['warnings']:,} warning(s). "
        f"Wrote {file_names} in {get_display_path(output_directory)}"
    )
    try:
        datamodule.findings.announce()
    except InputError as errors:
        raise InputError(f"{errors}\n\n{status_line}") from None
    if cli.config.strict and summary["warnings"]:
        raise InputError(f"--strict allows no warning. {status_line}")
    logger.info(status_line)


def _create_cli(args: Sequence[str]) -> KinelensCLI:
    invocation = Invocation.read("check", args)
    if invocation.checkpoint or invocation.is_empty:
        example = format_command("check", "--config", "configs/tsdcfn.yaml", "--data.root", "DATA")
        raise InputError(f"check takes --config or --init_from, and no --ckpt_path: {example}")
    return KinelensCLI(invocation)


def _write_contact_sheet(
    datamodule: ClassificationData, counts: dict[str, dict[str, int]], path: Path
) -> None:
    panels = {
        title: panel
        for split, title in _PANEL_TITLES.items()
        if any(row.get(split) for row in counts.values())
        and (panel := collect_examples(datamodule, split))
    }
    if panels:
        draw_contact_sheet(path, panels, list(counts))


def _format_count_table(counts: dict[str, dict[str, int]], noun: str) -> str:
    if not counts:
        return f"No {noun} could be counted."
    splits = list(next(iter(counts.values())))
    rows = [
        (f"Usable {noun}s", splits),
        *((name, [f"{count:,}" for count in row.values()]) for name, row in counts.items()),
        ("(all)", [f"{sum(row[split] for row in counts.values()):,}" for split in splits]),
    ]
    name_width = max(get_display_width(name) for name, _ in rows)
    return "\n".join(
        name
        + " " * (name_width - get_display_width(name))
        + "".join(f"{cell:>10}" for cell in cells)
        for name, cells in rows
    )
