"""Label a long recording: what was done, and when."""

import logging
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from kinelens.errors import InputError
from kinelens_app.cli.arguments import add_prompt_arguments, create_recording_parser

if TYPE_CHECKING:
    from kinelens.analysis.recording.predictor import AnyPredictor

logger = logging.getLogger(__name__)


def run_command(args: Sequence[str]) -> None:
    parser = create_recording_parser("timeline", __doc__)
    parser.add_argument("--min_confidence", type=float, help="Below this, time is uncertain")
    parser.add_argument("--groups", type=Path, help="A YAML file that sums actions into groups")
    add_prompt_arguments(parser)
    options = parser.parse_intermixed_args(args)
    if (options.ckpt_path is None) == (options.prompts is None):
        parser.error("give either --ckpt_path or --prompts")
    if options.prompt_model and not options.prompts:
        parser.error("--prompt_model needs --prompts")
    _label_recording(options)


def read_groups(path: Path) -> dict[str, list[str]]:
    from kinelens.runs.config_files import find_config, read_yaml

    groups = read_yaml(find_config(path))
    for group, actions in groups.items():
        if not isinstance(actions, list):
            raise InputError(f"{path}: '{group}' must be followed by a list of actions.")
    return {str(group): [str(action) for action in actions] for group, actions in groups.items()}


def _load_model(options: Namespace) -> AnyPredictor:
    from kinelens.inference.predictor import load_predictor
    from kinelens.inference.prompts import load_prompt_predictor

    if options.prompts:
        return load_prompt_predictor(
            options.prompts, options.region, options.device, options.prompt_model, options.stride
        )
    return load_predictor(
        options.ckpt_path, options.region, options.config, options.device, options.keep_unfamiliar
    )


def _label_recording(options: Namespace) -> None:
    from kinelens.analysis.ground_truth import read_segment_truth, score_timeline
    from kinelens.analysis.recording.model import TimeRange
    from kinelens.analysis.recording.thumbnails import Thumbnails
    from kinelens.analysis.timeline import make_timeline
    from kinelens.reports.page import translate_message
    from kinelens.reports.timeline import write_timeline
    from kinelens.runs.config_files import CONFIG_DIRECTORY
    from kinelens.runs.outputs import open_output_directory, resolve_output_directory
    from kinelens_app.cli import recording_steps

    time_range = TimeRange(options.start, options.end)
    files = recording_steps.list_checked_files(options)
    groups = read_groups(options.groups or CONFIG_DIRECTORY / "teacher_groups.yaml")
    truth = options.truth and read_segment_truth(
        options.truth, files, options.column_map, options.frame_rate
    )
    predictor, stride = _load_model(options), None if options.prompts else options.stride
    with Thumbnails() as thumbnails:
        timeline = make_timeline(
            files, predictor, options.min_confidence, stride, thumbnails, time_range
        )
        summary = timeline.summary(groups)
        summary["inputs"] = recording_steps.describe_inputs(options)
        truth_error = recording_steps.add_truth_scores(
            summary, options, lambda: score_timeline(timeline, truth)
        )
        output_directory = resolve_output_directory(options.output, "timeline")
        with open_output_directory(output_directory, "timeline") as staging_directory:
            write_timeline(timeline, summary, staging_directory, options.language, thumbnails)
    if options.groups and not summary["groups"]:
        logger.warning(f"{options.groups} names none of the model's classes: no groups are shown.")
    for label, fraction in sorted(summary["shares"].items(), key=lambda item: -item[1]):
        if fraction:
            logger.info(f"{fraction:7.1%}  {label}")
    if summary["unchecked"]:
        logger.warning(translate_message("prompts_unchecked", "en"))
    recording_steps.log_coverage(summary, output_directory)
    if truth_error:
        raise truth_error
