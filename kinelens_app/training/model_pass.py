"""The Trainer's pass of `validate`, `test` and `predict`, for any task."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from lightning import Trainer
from lightning.pytorch.loggers import Logger

from callbacks.wandb_tables import WandbTables
from kinelens.console import is_global_zero
from kinelens.data.samples import STAGE_SPLITS
from kinelens.runs import outputs
from kinelens.runs.checkpoint import Checkpoint
from kinelens.runs.metadata import KINELENS_VERSION
from kinelens.runs.privacy import redact_paths
from kinelens.runs.settings import find_changed_settings, flatten_settings
from kinelens_app.training.lightning_cli import KinelensCLI
from kinelens_app.training.tracking import open_wandb_run


@contextmanager
def open_pass(cli: KinelensCLI, checkpoint: Checkpoint) -> Iterator[tuple[Trainer, Logger | None]]:
    """Run the command's pass, then yield its Trainer and W&B logger, which is still open."""
    command, run = cli.invocation.command, cli.invocation.run
    (split,) = STAGE_SPLITS[command]
    cli.build()
    cli.datamodule.prepare_data()
    cli.datamodule.setup(command)
    cli.validate_input_shape(split)
    with ExitStack() as stack:
        wandb_logger = None
        # Only the score on the run's own test split belongs in its W&B run.
        if command == "test" and run and cli.datamodule.is_source_split and is_global_zero():
            wandb_logger = stack.enter_context(
                open_wandb_run(
                    cli.wandb_options, run.path, checkpoint.metadata, cli.configured_loggers
                )
            )
        trainer = cli.create_trainer(Path(), [WandbTables()], wandb_logger)
        options = {"return_predictions": False} if command == "predict" else {"verbose": False}
        getattr(trainer, command)(cli.model, datamodule=cli.datamodule, **options)
        yield trainer, wandb_logger


def list_extra_metrics(names: Iterable[str]) -> list[str]:
    return [name for name in names if name not in {"accuracy", "loss", "macro_f1"}]


def describe_pass(
    cli: KinelensCLI, checkpoint: Checkpoint, item_count: int, metric_names: Iterable[str]
) -> dict[str, object]:
    """Return the keys of metrics.json that say what was scored."""
    return {
        "extra_metrics": list_extra_metrics(metric_names),
        "selection_metric": checkpoint.metadata.selection.name,
        "split": STAGE_SPLITS[cli.invocation.command][0],
        "clip_level_split": cli.datamodule.clip_level_split,
        "demo": checkpoint.demo,
        "checkpoint": checkpoint.digest,
        "as_trained": _is_as_trained(cli, checkpoint, item_count),
        "kinelens_version": KINELENS_VERSION,
    }


def _is_as_trained(cli: KinelensCLI, checkpoint: Checkpoint, item_count: int) -> bool:
    """Whether the run's entire split was scored, with no network or data setting changed."""
    trained_settings = {"data.test_views": 1} | flatten_settings(checkpoint.config)
    settings = flatten_settings(redact_paths(cli.get_resolved_config()))
    has_changes = any(
        key.startswith(("model.network", "data.")) and key != "data.batch_size"
        for key in find_changed_settings(trained_settings, settings)
    )
    items = cli.datamodule.items(*STAGE_SPLITS[cli.invocation.command])
    return cli.datamodule.is_source_split and item_count == len(items) and not has_changes


def create_default_directory(cli: KinelensCLI) -> Path:
    command, run = cli.invocation.command, cli.invocation.run
    if run:
        return outputs.create_unique_directory(run.path, command)
    return outputs.create_unique_directory(Path("runs", command))
