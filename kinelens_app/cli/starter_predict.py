"""`predict` with a starter and only the common flags, which needs neither torch nor Lightning."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from kinelens.runs import outputs
from kinelens.runs.metadata import Task

_STARTER_TASKS: dict[str, Task] = {
    "starter:behaviour": "behaviour",
    "starter:expression": "expression",
}


class StarterRequest(NamedTuple):
    task: Task
    root: Path
    output: Path | None
    skip_unreadable: bool


def parse_starter_request(args: Sequence[str]) -> StarterRequest | None:
    """Return None if `args` need LightningCLI, which also reports any error in them."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--ckpt_path", type=str.lower)
    parser.add_argument("--data.root", dest="root")
    parser.add_argument("--output", type=Path)
    parser.add_argument("--data.skip_unreadable", dest="skip", choices=("true", "false"))
    try:
        options = parser.parse_args(args)
    except argparse.ArgumentError:
        return None
    if options.ckpt_path not in _STARTER_TASKS or not options.root:
        return None
    task = _STARTER_TASKS[options.ckpt_path]
    return StarterRequest(task, Path(options.root), options.output, options.skip == "true")


def run_starter_request(request: StarterRequest) -> None:
    from kinelens.inference.image_model import load_image_model
    from kinelens.inference.starter_prediction import predict_image_files
    from kinelens_app.prediction_output import save_predictions

    if request.output:
        outputs.require_new_file(request.output, ".csv", "predict")
    model = load_image_model(f"starter:{request.task}", request.task)
    items, probabilities = predict_image_files(model, request.root, request.skip_unreadable)
    path = request.output or (
        outputs.create_unique_directory(Path("runs", "predict")) / "predictions.csv"
    )
    save_predictions(path, items, probabilities, model.metadata.class_names, model.metadata.demo)
