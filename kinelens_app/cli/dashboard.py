"""Save a W&B workspace that compares a project's runs, grouped by config."""

import logging
from collections.abc import Sequence

from kinelens.runs.metadata import SelectionMetric
from kinelens_app.cli.arguments import Parser

logger = logging.getLogger(__name__)


def run_command(args: Sequence[str]) -> None:
    parser = Parser("dashboard", __doc__)
    add = parser.add_argument
    add("--entity", required=True, help="Your W&B user or team")
    add("--project", help="Default: wandb's project setting, else kinelens")
    add("--selection_metric", default="accuracy", help="The runs' model.selection_metric")
    add("--selection_mode", choices=("min", "max"), help="Default: min for loss, else max")
    add("--metrics", nargs="+", default=[], metavar="NAME", help="Names from model.metrics")
    options = parser.parse_args(args)

    from kinelens_app.training.dashboard import save_dashboard

    name = options.selection_metric
    selection = SelectionMetric(
        name, options.selection_mode or ("min" if name == "loss" else "max")
    )
    url = save_dashboard(options.entity, options.project, selection, options.metrics)
    logger.info(f"Dashboard: {url}")
