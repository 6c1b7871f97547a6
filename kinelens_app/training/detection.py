"""The results of `validate`, `test` and `predict` for a head detector."""

import logging
from pathlib import Path

from kinelens.data.samples import STAGE_SPLITS
from kinelens.errors import InputError
from kinelens.formats.json_file import write_json
from kinelens.formats.paths import get_display_path
from kinelens.formats.table import write_table
from kinelens.runs import outputs
from kinelens.runs.checkpoint import Checkpoint
from kinelens_app.training.lightning_cli import KinelensCLI
from kinelens_app.training.model_pass import create_default_directory, describe_pass, open_pass
from lightning_modules.finder import FinderModule

logger = logging.getLogger(__name__)

_COLUMNS = ("path", "x", "y", "w", "h", "confidence", "matched")


def run_detector(cli: KinelensCLI, checkpoint: Checkpoint) -> None:
    with open_pass(cli, checkpoint) as (trainer, _):
        model, command = cli.model, cli.invocation.command
    assert isinstance(model, FinderModule)
    if not model.detections:
        raise InputError("The trainer's batch limits leave no batch to score.")
    if not trainer.is_global_zero:
        return
    (split,), image_count = STAGE_SPLITS[command], len(model.detections)
    if command == "predict":
        path = cli.config.output or create_default_directory(cli) / "predictions.csv"
        outputs.require_new_file(path, ".csv", "predict")
        _write_boxes(cli, model, path)
        logger.info(f"Wrote the heads of {image_count} images to {get_display_path(path)}")
        return
    values = model.metric_values
    head_count = sum(image.true_count for image in model.detections.values())
    metrics = {name: round(value, 6) for name, value in values.items()} | {
        "n": image_count,
        "heads": head_count,
        **describe_pass(cli, checkpoint, image_count, values),
    }
    output_directory = cli.config.output or create_default_directory(cli)
    with outputs.open_output_directory(output_directory, command) as directory:
        _write_boxes(cli, model, directory / "predictions.csv")
        write_json(directory / "metrics.json", metrics)
    logger.info(
        f"Recall {values['recall']:.3f}, precision {values['precision']:.3f} and AP "
        f"{values['ap']:.3f} at IoU 0.5, on {head_count} heads in {image_count} {split} images"
        f"{checkpoint.format_qualifiers(cli.datamodule.clip_level_split)}\n"
        f"Wrote metrics.json and predictions.csv in {get_display_path(output_directory)}"
    )


def _write_boxes(cli: KinelensCLI, model: FinderModule, path: Path) -> None:
    """An image without a detection has one row without a box. `predict` has no `matched`."""
    items = cli.datamodule.items(*STAGE_SPLITS[cli.invocation.command])
    columns = _COLUMNS[:-1] if cli.invocation.command == "predict" else _COLUMNS
    rows = []
    for index, (scores, boxes, is_matched, _) in model.detections.items():
        cells = [
            (*box[:2].round(1), *(box[2:] - box[:2]).round(1), round(score, 4), str(match).lower())
            for score, box, match in zip(scores, boxes, is_matched, strict=True)
        ]
        rows += [(items[index].path, *row)[: len(columns)] for row in cells or [(None,) * 6]]
    write_table(path, columns, rows)
