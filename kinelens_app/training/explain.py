"""`explain`: heat maps for an even sample of a checkpoint's inputs."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from torch import Tensor

from kinelens.console import create_progress_bar
from kinelens.errors import InputError
from kinelens.formats.paths import get_display_path
from kinelens.inference.explanation import Explainer
from kinelens.inference.hardware import select_device
from kinelens.reports.explanation import draw_overlays, write_explanations
from kinelens.runs import outputs
from kinelens.runs.metadata import KINELENS_VERSION
from kinelens_app.training.evaluation import parse_checkpoint_args
from kinelens_app.training.lightning_cli import KinelensCLI
from kinelens_app.training.model_pass import create_default_directory

logger = logging.getLogger(__name__)


def run_explain(args: Sequence[str]) -> None:
    cli, checkpoint = parse_checkpoint_args("explain", args)
    options, class_names = cli.config, checkpoint.class_names
    if checkpoint.metadata.task in {"segmentation", "detection"}:
        raise InputError(f"{checkpoint.path}: explain takes a classifier of clips or images.")
    if options.class_name not in {None, *class_names}:
        raise InputError(f"--class_name '{options.class_name}' is not one of {class_names}.")
    outputs.require_no_results(options.output, "--output")
    if "test_views" in options.data.init_args:
        options.data.init_args.test_views = 1  # An overlay shows one input.
    cli.build()
    device, _ = select_device(options.device)
    explainer = Explainer(cli.model.network.to(device), options.layer, options.method)
    cli.datamodule.prepare_data()
    cli.datamodule.setup("predict")
    items = cli.datamodule.items("predict")
    indices = np.linspace(0, len(items) - 1, min(options.max_items, len(items))).round().astype(int)
    class_index = class_names.index(options.class_name) if options.class_name else None
    output_directory, rows = options.output or create_default_directory(cli), []
    with (
        outputs.open_output_directory(output_directory, "explain") as directory,
        create_progress_bar("Explaining", len(indices), cli.datamodule.noun) as progress_bar,
    ):
        for index, inputs in _read_inputs(cli, set(indices.tolist())):
            result = explainer.explain_input(inputs.to(device), class_index)
            row: dict[str, Any] = items[index]._asdict() | {
                "predicted": class_names[result.probabilities.argmax()],
                "confidence": round(float(result.probabilities.max()), 6),
                "explained": class_names[result.class_index],
                "image": f"{index:05d}.png",
                **{f"weight_{view}": round(q, 4) for view, q in result.branch_weights.items()},
            }
            maps = [m for m in (result.activation_map, result.attention_map) if m is not None]
            draw_overlays(directory / row["image"], result.images, maps, result.query)
            rows.append(row)
            progress_bar.update()
        summary = {
            "item_count": len(items),
            "method": options.method,
            "layers": result.layers,
            "non_local_attention": result.attention_map is not None,
            "demo": checkpoint.demo,
            "checkpoint": checkpoint.digest,
            "kinelens_version": KINELENS_VERSION,
        }
        write_explanations(directory, rows, summary, options.language)
    logger.info(
        f"Explained {len(rows)} of {len(items)} {cli.datamodule.noun}s"
        f"{' (see --max_items)' * (len(rows) < len(items))}: "
        f"{get_display_path(output_directory / 'report.html')}"
    )


def _read_inputs(cli: KinelensCLI, indices: set[int]) -> Iterator[tuple[int, Tensor]]:
    """Yield the network input of each of `indices`."""
    for batch in cli.datamodule.predict_dataloader():
        if indices.intersection(batch[2].tolist()):
            inputs, _, ids = cli.datamodule.on_after_batch_transfer(batch, 0)
            for index, item_inputs in zip(ids.tolist(), inputs, strict=True):
                if index in indices:
                    yield index, item_inputs
