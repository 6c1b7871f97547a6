"""`fit`: a new, resumed or fine-tuned run."""

import logging
import secrets
import signal
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from lightning.pytorch.utilities.exceptions import MisconfigurationException, SIGTERMException

from callbacks.checkpoints import BestCheckpoint, LastCheckpoint
from callbacks.history import MetricsHistory
from callbacks.time_estimate import TimeEstimate
from callbacks.wandb_tables import WandbTables
from kinelens.console import is_global_zero
from kinelens.errors import InputError
from kinelens.formats.paths import get_display_path
from kinelens.runs import outputs
from kinelens.runs.checkpoint import Checkpoint
from kinelens.runs.metadata import CheckpointMetadata
from kinelens.runs.privacy import redact_paths
from kinelens.runs.run_directory import RunDirectory
from kinelens_app.console import format_command, log_banner
from kinelens_app.training.invocation import Invocation
from kinelens_app.training.lightning_cli import KinelensCLI
from kinelens_app.training.resume import (
    EpochBoundaryResume,
    LearningRateOverride,
    back_up_later_epochs,
    require_resumable,
)
from kinelens_app.training.tracking import open_wandb_run
from lightning_modules.behaviour import SOURCE_ACCURACY

logger = logging.getLogger(__name__)


def run_fit(args: Sequence[str], is_demo: bool = False) -> None:
    """`is_demo` marks the model as a demo although `args` name its data."""
    invocation = Invocation.read("fit", args)
    if invocation.is_empty:
        example = format_command("fit", "--config", "configs/tsdcfn.yaml")
        raise InputError(f"fit needs a config, as in: {example}")
    cli = KinelensCLI(invocation)
    _validate_run_directory(cli)
    if _uses_generated_data(cli):
        flags = [
            argument for config in invocation.configs for argument in ("--config", config.name)
        ]
        log_banner(
            "DEMO: no data was given, so a small network trains on generated data.",
            "Its scores verify the pipeline, and do not predict accuracy on real footage.",
            "For real data: " + format_command("fit", *flags, "--data.root", "DIRECTORY_OR_SHEET"),
        )
    cli.build()
    metadata = _prepare_run(cli, is_demo)
    if invocation.checkpoint:
        require_resumable(invocation.checkpoint, metadata)
    _train_model(cli, metadata)


def _validate_run_directory(cli: KinelensCLI) -> None:
    checkpoint, run, run_dir = cli.invocation.checkpoint, cli.invocation.run, cli.config.run_dir
    if checkpoint and checkpoint.metadata.run_id and not run:
        raise InputError(
            f"{checkpoint.path} is not in its run directory, so that run cannot be resumed. "
            "To continue from it in a new run, pass it as --init_from."
        )
    if run and run_dir and run_dir.resolve() != run.path:
        raise InputError(f"A resumed run stays in {run.path}. Omit --run_dir.")
    if not run and run_dir and is_global_zero():
        RunDirectory(run_dir).require_no_results()


def _uses_generated_data(cli: KinelensCLI) -> bool:
    data_args = cli.config.data.init_args
    return cli.used_demo_overlay or bool(data_args.get("generated") and not data_args.get("root"))


def _prepare_run(cli: KinelensCLI, is_demo: bool) -> CheckpointMetadata:
    """Run the set-up that can fail, before any process, directory or W&B run is created."""
    checkpoint, parent, model = cli.invocation.checkpoint, cli.invocation.parent, cli.model
    if parent:
        with cli.invocation.explain_task_mismatch():
            model.init_from(parent)
    model.load_initial_weights()
    cli.datamodule.prepare_data()
    cli.datamodule.setup("fit")
    model.trainer = cli.create_trainer(Path(), [], None)
    model.configure_optimizers()
    cli.validate_input_shape("val")
    source = checkpoint or parent
    model.metadata_overrides = {
        "config": redact_paths(cli.get_resolved_config()),
        "run_id": (checkpoint and checkpoint.metadata.run_id) or secrets.token_hex(4),
        "recipe": cli.invocation.recipe,
        "demo": is_demo or _uses_generated_data(cli) or bool(source and source.demo),
    }
    return model.build_metadata(cli.datamodule)


def _train_model(cli: KinelensCLI, metadata: CheckpointMetadata) -> None:
    checkpoint = cli.invocation.checkpoint
    with ExitStack() as stack:
        # Only rank zero writes, so the other ranks need not know a new directory's name.
        run = cli.invocation.run or RunDirectory(cli.config.run_dir or Path("runs"))
        wandb_logger = None
        if is_global_zero():
            run = _open_run_directory(cli, metadata, stack)
            wandb_logger = stack.enter_context(
                open_wandb_run(cli.wandb_options, run.path, metadata, cli.configured_loggers)
            )
        callbacks = [BestCheckpoint(run), LastCheckpoint(run), MetricsHistory(run), WandbTables()]
        callbacks.append(TimeEstimate(cli.config.cpu_config))
        if checkpoint:
            callbacks[:0] = [EpochBoundaryResume(), LearningRateOverride(checkpoint, metadata)]
        trainer = cli.create_trainer(run.path, callbacks, wandb_logger)
        try:
            trainer.fit(
                cli.model,
                datamodule=cli.datamodule,
                ckpt_path=checkpoint.path if checkpoint else None,
                weights_only=True,
            )
        except MisconfigurationException as error:
            raise InputError(f"The trainer's settings are invalid: {error}") from None
        except (KeyboardInterrupt, SystemExit) as error:
            if (last_path := run.checkpoints / "last.ckpt").is_file():
                command = format_command("fit", "--ckpt_path", get_display_path(last_path))
                logger.info(f"To resume: {command}")
            else:
                logger.info("No epoch had finished. To start again, repeat the command.")
            # Lightning exits with 0 on SIGTERM, and with 1 on SIGINT.
            if isinstance(error, SIGTERMException):
                raise SystemExit(128 + signal.SIGTERM) from None
            raise KeyboardInterrupt from None
    if is_global_zero():
        _log_result(cli, run.find_selected_checkpoint())


def _open_run_directory(
    cli: KinelensCLI, metadata: CheckpointMetadata, stack: ExitStack
) -> RunDirectory:
    checkpoint, datamodule = cli.invocation.checkpoint, cli.datamodule
    run = cli.invocation.run or RunDirectory(
        cli.config.run_dir or outputs.create_unique_directory(Path("runs", metadata.recipe))
    )
    stack.enter_context(run.lock())
    if checkpoint and cli.invocation.run:
        back_up_later_epochs(run, checkpoint)
    else:
        run.require_no_results()
        run.first_epoch_marker.touch()
    run.write(cli.get_resolved_config(), metadata, getattr(datamodule, "root", None))
    datamodule.save_split(run.split_file)
    train_count, val_count = (len(datamodule.items(split)) for split in ("train", "val"))
    parameter_count = sum(parameter.numel() for parameter in cli.model.parameters())
    logger.info(
        f"Run directory: {get_display_path(run.path)}\n{len(metadata.class_names)} classes, "
        f"{train_count} training and {val_count} validation {datamodule.noun}s, "
        f"{parameter_count / 1e6:.2f} M parameters."
    )
    if metadata.data.clip_level_split:
        logger.info(datamodule.clip_level_note)
    return run


def _log_result(cli: KinelensCLI, path: Path | None) -> None:
    if path is None:
        logger.info("No epoch was saved.")
        return
    checkpoint = Checkpoint.read(path)
    key = checkpoint.metadata.selection.key
    if (value := checkpoint.metadata.metrics.get(key)) is not None:
        qualifiers = checkpoint.format_qualifiers(checkpoint.metadata.data.clip_level_split)
        logger.info(f"Best {key}: {value:.4f} in epoch {checkpoint.epoch}{qualifiers}")
    metrics = checkpoint.metadata.metrics
    if SOURCE_ACCURACY in metrics:
        logger.info(
            f"Accuracy on {len(cli.datamodule.items('val'))} held-out {cli.datamodule.noun}s: "
            f"{metrics['val/accuracy']:.2f}; before fine-tuning: {metrics[SOURCE_ACCURACY]:.2f}"
        )
    model_args = ("--ckpt_path", get_display_path(path))
    predict_args = ("--data.root", cli.datamodule.example_root, "--output", "predictions.csv")
    # Adapting on a sheet of observations holds out no test split.
    has_test_split = cli.model.task != "behaviour" or "test" in cli.datamodule.get_labels_by_split()
    commands = [
        format_command("test" if has_test_split else "validate", *model_args),
        format_command("predict", *model_args, *predict_args),
    ]
    if command := cli.model.analysis_command:
        commands.append(format_command(command, "RECORDING.mp4", *model_args, "--output", command))
    if cli.model.task == "detection":
        commands.append("For lesson, set finder.init_args.ckpt_path to it in a --config file.")
    logger.info("\n  ".join(["Next:", *commands]))
