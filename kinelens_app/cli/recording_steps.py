"""The steps that every command on a recording runs before and after its analysis."""

import logging
from argparse import Namespace
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from kinelens.analysis.recording.files import list_recording_files
from kinelens.analysis.recording.model import RecordingSummary
from kinelens.errors import InputError
from kinelens.formats.paths import get_display_path
from kinelens.formats.times import format_duration
from kinelens.reports.page import translate_message
from kinelens.runs import outputs

logger = logging.getLogger(__name__)

_MAX_LOGGED_GAPS = 10


def list_checked_files(options: Namespace) -> list[Path]:
    outputs.require_no_results(options.output, "--output")
    return list_recording_files(options.videos)


def describe_inputs(options: Namespace) -> dict[str, object]:
    """Return the flags that were set, for `inputs` in summary.json. `files` lists the videos."""
    return {
        name: value
        for name, value in vars(options).items()
        if value not in (None, []) and name not in {"videos", "output"}
    }


def add_truth_scores(
    summary: RecordingSummary, options: Namespace, compute_scores: Callable[[], object]
) -> InputError | None:
    """Return an error in the --truth sheet, for the caller to raise after writing its results."""
    try:
        if options.truth:
            summary["truth"] = compute_scores()
    except InputError as error:
        return InputError(f"{error}\nThe results are written, without scores against the sheet.")
    return None


def log_coverage(summary: RecordingSummary, output_directory: Path) -> None:
    gaps, message = summary["gaps"], "Analysed one image."
    if summary["seconds"]:
        analysed, total = map(format_duration, (summary["analysed_seconds"], summary["seconds"]))
        message = f"Analysed {analysed} of {total}, with {len(gaps)} gap(s)."
    logger.info(message + " This is a demo model." * summary["demo"])
    for gap in gaps[:_MAX_LOGGED_GAPS]:
        interval = f"{format_duration(gap['start'])} to {format_duration(gap['end'])}"
        logger.info(f"  {gap['path'].name} {interval}: {gap['cause']}")
    if len(gaps) > _MAX_LOGGED_GAPS:
        logger.info("  The report lists the other gaps.")
    for limitation in summary["limitations"]:
        logger.warning(translate_message(f"{limitation} advice", "en"))
    scores: Mapping[str, Any] = summary.get("truth", {})
    if "rods" in scores:
        keys = ("confirmed", "doubtful", "missed", "false")
        counts = ", ".join(f"{scores[key]} {key}" for key in keys)
        logger.info(f"Against the sheet's {scores['rods']} rod(s): {counts}.")
    if "frame_accuracy" in scores:
        f1 = scores["segmental_f1"]["0.5"]
        logger.info(
            f"Frame accuracy {scores['frame_accuracy']:.3f}, segmental F1 at 0.5 overlap {f1:.3f}."
        )
        for label, label_scores in scores["unknown_labels"].items():
            fraction = label_scores["uncertain"]
            logger.info(f"  '{label}' is not a class of the model: {fraction:.0%} uncertain.")
    logger.info(f"Report: {get_display_path(output_directory / 'report.html')}")
