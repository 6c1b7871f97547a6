"""Count the drill rods in a recording or a sheet of boreholes, and check the claimed depth."""

import logging
import re
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from kinelens_app.cli.arguments import create_recording_parser

logger = logging.getLogger(__name__)


def run_command(args: Sequence[str]) -> None:
    parser = create_recording_parser("count", __doc__)
    add = parser.add_argument
    add("--cycle", type=_split_names, help="One rod's steps, as a,b,c,d (default: the paper's)")
    add("--rod_length", type=float, help="Metres per rod")
    add("--claimed_depth", type=float, help="The claimed depth in metres")
    add("--reviewed", type=Path, help="A rods.csv with accept or reject under review")
    add("--min_confidence", type=float, help="The probability at which a step is detected")
    add("--reviewer", help="The reviewer's name, for the record")
    add("--holes", type=Path, help="Instead of videos: a sheet of boreholes, with hole and path")
    options = parser.parse_intermixed_args(args)
    if bool(options.holes) == bool(options.videos):
        parser.error("Give either the videos of one recording, or --holes with a sheet.")
    if options.holes and (options.reviewed or options.truth):
        parser.error(
            "--reviewed and --truth are for one recording. With --holes, edit a hole's rods.csv "
            "and repeat the command."
        )
    if options.holes:
        from kinelens_app.cli.count_holes import run_register

        run_register(options)
    else:
        _count_recording(options)


def _count_recording(options: Namespace) -> None:
    from kinelens.analysis.ground_truth import read_rod_truth, score_count
    from kinelens.analysis.recording.model import TimeRange
    from kinelens.analysis.recording.thumbnails import Thumbnails
    from kinelens.analysis.rods.count import count_rods, validate_lengths
    from kinelens.analysis.rods.review import apply_review, require_same_videos
    from kinelens.formats.rods import read_rod_sheet
    from kinelens.inference.predictor import load_predictor
    from kinelens.reports.rod_count import write_count
    from kinelens.runs.outputs import open_output_directory, resolve_output_directory
    from kinelens_app.cli import recording_steps

    validate_lengths(options.rod_length, options.claimed_depth)
    time_range = TimeRange(options.start, options.end)
    files = recording_steps.list_checked_files(options)
    truth = options.truth and read_rod_truth(
        options.truth, files, options.column_map, options.frame_rate
    )
    review = read_rod_sheet(options.reviewed, needs_review=True) if options.reviewed else []
    require_same_videos(review, files)
    predictor = load_predictor(
        options.ckpt_path, options.region, options.config, options.device, options.keep_unfamiliar
    )
    with Thumbnails() as thumbnails:
        model_count = count_rods(
            files,
            predictor,
            options.cycle,
            options.min_confidence,
            options.stride,
            thumbnails,
            time_range,
        )
        count = apply_review(model_count, review) if options.reviewed else model_count
        summary = count.summary(options.rod_length, options.claimed_depth)
        summary["inputs"] = recording_steps.describe_inputs(options)
        # The truth sheet scores the model, not the reviewer.
        truth_error = recording_steps.add_truth_scores(
            summary, options, lambda: score_count(model_count, truth)
        )
        output_directory = resolve_output_directory(options.output, "count")
        with open_output_directory(output_directory, "count") as staging_directory:
            write_count(count, summary, staging_directory, options.language, thumbnails)
    added_count = summary["added"]
    logger.info(
        f"{summary['confirmed'] - added_count} rod(s) confirmed, "
        + f"{added_count} added in review, " * bool(added_count)
        + f"{summary['doubtful']} doubtful."
    )
    if options.rod_length:
        logger.info(f"Depth: {summary['depth_low']:g} to {summary['depth_high']:g} m.")
    if options.claimed_depth:
        causes = f" ({', '.join(summary['review_causes'])})" if summary["review_causes"] else ""
        logger.info(f"The claimed {options.claimed_depth:g} m: {summary['verdict']}{causes}.")
    recording_steps.log_coverage(summary, output_directory)
    if truth_error:
        raise truth_error


def _split_names(text: str) -> list[str]:
    return [name.strip() for name in re.split("[,，、]", text)]
