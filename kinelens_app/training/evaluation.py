"""`validate`, `test` and `predict`: one checkpoint over a set of clips or images."""

import logging
from collections.abc import Sequence

from kinelens.console import is_global_zero
from kinelens.data.samples import STAGE_SPLITS, Item
from kinelens.errors import InputError
from kinelens.formats.json_file import write_json
from kinelens.formats.paths import get_display_path
from kinelens.metrics import compute_accuracy_interval, compute_per_class_metrics
from kinelens.predictions import Predictions
from kinelens.reports.evaluation import draw_confusion, write_predictions
from kinelens.runs import outputs
from kinelens.runs.checkpoint import Checkpoint
from kinelens_app.prediction_output import save_predictions
from kinelens_app.training.breakdown import Breakdown, compute_breakdown
from kinelens_app.training.detection import run_detector
from kinelens_app.training.invocation import Invocation
from kinelens_app.training.lightning_cli import KinelensCLI
from kinelens_app.training.model_pass import (
    create_default_directory,
    describe_pass,
    list_extra_metrics,
    open_pass,
)

logger = logging.getLogger(__name__)


def run_evaluation(command: str, args: Sequence[str]) -> None:
    """Run `validate` or `test`."""
    cli, checkpoint = parse_checkpoint_args(command, args)
    if is_global_zero():
        outputs.require_no_results(cli.config.output, "--output")
    if checkpoint.metadata.task == "detection":
        run_detector(cli, checkpoint)
        return
    predictions, breakdown = _run_model(cli, checkpoint)
    if not is_global_zero():
        return
    (split,) = STAGE_SPLITS[command]
    confusion, item_count = predictions.confusion, len(predictions.ids)
    sample_size = cli.classifier.count_independent_items(predictions)
    lower, upper = interval = compute_accuracy_interval(confusion, sample_size)
    values, clip_level_split = cli.classifier.metric_values, cli.datamodule.clip_level_split
    metrics = {
        **{name: round(value, 6) for name, value in values.items()},
        "accuracy_ci95": interval,
        "n": item_count,
        "per_class": compute_per_class_metrics(confusion, checkpoint.class_names),
        "calibration": {
            "ece": round(predictions.calibration_error, 6),
            "mean_confidence": round(predictions.probabilities.amax(dim=1).mean().item(), 6),
            "log_loss": round(predictions.log_loss, 6),
        },
        **breakdown,
        "test_views": cli.datamodule.hparams.get("test_views", 1) if command == "test" else 1,
        **describe_pass(cli, checkpoint, item_count, values),
    }
    headline = (
        f"Accuracy {predictions.accuracy:.4f} on {item_count} {split} {cli.datamodule.noun}s"
        + checkpoint.format_qualifiers(clip_level_split)
    )
    output_directory = cli.config.output or create_default_directory(cli)
    with outputs.open_output_directory(output_directory, command) as directory:
        write_predictions(
            directory / "predictions.csv",
            _list_scored_items(cli, predictions),
            predictions.probabilities.numpy(),
            checkpoint.class_names,
            checkpoint.demo,
        )
        write_json(directory / "metrics.json", metrics)
        draw_confusion(directory / "confusion.png", confusion, checkpoint.class_names, headline)
    logger.info(
        f"{headline}; 95% interval {lower:.3f} to {upper:.3f}; macro F1 {values['macro_f1']:.4f}"
    )
    for name in list_extra_metrics(values):
        logger.info(f"  {name}: {values[name]:.4f}")
    for name, subset in (breakdown["subsets"] | breakdown["conditions"]).items():
        logger.info(f"  {name}: {subset['accuracy']:.4f} on {subset['n']}")
    logger.info(
        "Wrote metrics.json, predictions.csv and confusion.png in "
        f"{get_display_path(output_directory)}"
    )


def run_predict(args: Sequence[str]) -> None:
    cli, checkpoint = parse_checkpoint_args("predict", args)
    if cli.config.output and is_global_zero():
        outputs.require_new_file(cli.config.output, ".csv", "predict")
    if checkpoint.metadata.task == "detection":
        run_detector(cli, checkpoint)
        return
    predictions, _ = _run_model(cli, checkpoint)
    if not is_global_zero():
        return
    output_path = cli.config.output or create_default_directory(cli) / "predictions.csv"
    items, probabilities = _list_scored_items(cli, predictions), predictions.probabilities.numpy()
    save_predictions(output_path, items, probabilities, checkpoint.class_names, checkpoint.demo)


def parse_checkpoint_args(command: str, args: Sequence[str]) -> tuple[KinelensCLI, Checkpoint]:
    invocation = Invocation.read(command, args)
    if invocation.checkpoint is None and not invocation.has_help_flag:
        raise InputError(f"{command} needs --ckpt_path, such as a run's checkpoints/best.ckpt.")
    cli = KinelensCLI(invocation)
    assert invocation.checkpoint is not None  # A help flag has exited by now.
    return cli, invocation.checkpoint


def _run_model(cli: KinelensCLI, checkpoint: Checkpoint) -> tuple[Predictions, Breakdown]:
    command = cli.invocation.command
    (split,) = STAGE_SPLITS[command]
    with open_pass(cli, checkpoint) as (trainer, wandb_logger):
        model = cli.classifier
        if (predictions := model.predictions) is None:
            raise InputError("The trainer's batch limits leave no batch to score.")
        if command == "predict":
            return predictions, {"subsets": {}, "conditions": {}}
        breakdown = compute_breakdown(trainer, model, cli.datamodule, split, predictions)
        if wandb_logger:
            subsets = breakdown["subsets"] | breakdown["conditions"]
            wandb_logger.log_metrics(
                {f"test/accuracy_{name}": subset["accuracy"] for name, subset in subsets.items()}
            )
    return predictions, breakdown


def _list_scored_items(cli: KinelensCLI, predictions: Predictions) -> list[Item]:
    items = cli.datamodule.items(*STAGE_SPLITS[cli.invocation.command])
    return [items[index] for index in predictions.ids.tolist()]
