"""`count --holes`: the flags and the launcher's environment, then `count_holes`."""

import logging
from argparse import Namespace

from kinelens.analysis.recording.model import TimeRange
from kinelens.errors import raise_problems
from kinelens.formats.paths import get_display_path
from kinelens.inference.predictor import load_predictor
from kinelens.register.counting import count_holes
from kinelens.register.hole_counter import RegisterOptions
from kinelens.reports.register import format_cause
from kinelens_app.cli import launcher

logger = logging.getLogger(__name__)


def run_register(options: Namespace) -> None:
    register_options = RegisterOptions(
        rod_length=options.rod_length,
        claimed_depth=options.claimed_depth,
        reviewer=options.reviewer,
        time_range=TimeRange(options.start, options.end),
        cycle=options.cycle,
        min_confidence=options.min_confidence,
        stride=options.stride,
        language=options.language,
    )
    device = launcher.select_device(options.device)
    register = count_holes(
        options.holes,
        load_predictor(
            options.ckpt_path, options.region, options.config, device, options.keep_unfamiliar
        ),
        options.output or launcher.get_default_directory("count", options.holes),
        register_options,
        column_map=options.column_map,
        rank=launcher.get_rank(),
        world_size=launcher.get_world_size(),
    )
    for record in register.records:
        if not record.error:
            cause = format_cause(record, options.language)
            logger.info(
                f"{record.hole}: {record.confirmed} rod(s) confirmed, {record.doubtful} doubtful"
                + f"; {record.verdict}" * bool(record.verdict)
                + f" ({cause})" * bool(cause)
            )
    if any(record.demo for record in register.records):
        logger.info("This is a demo model.")
    logger.info(f"Register: {get_display_path(register.output_directory / 'report.html')}")
    raise_problems(
        f"{len(register.failed_records)} of {len(register.records)} hole(s) could not be counted:",
        [f"{record.hole}: {record.error}" for record in register.failed_records],
        "Correct them and repeat the command. Finished holes are kept.",
    )
