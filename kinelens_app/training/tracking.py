"""W&B runs that never prompt, never block indefinitely and record nothing about this machine."""

import logging
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import wandb
from lightning.pytorch.loggers import Logger, WandbLogger

from callbacks.wandb_logger import RunLogger
from kinelens.errors import InputError
from kinelens.formats.json_file import read_json, write_json
from kinelens.formats.paths import get_display_path
from kinelens.runs.metadata import CheckpointMetadata
from kinelens.runs.run_directory import RunDirectory, find_best_epoch
from kinelens_app.console import quote_command
from kinelens_app.training.wandb_settings import (
    InitArgs,
    WandbOptions,
    read_wandb_settings,
    resolve_init_args,
    select_mode,
)

logger = logging.getLogger(__name__)

_INIT_TIMEOUT_SECONDS = 30
_FINISH_TIMEOUT_SECONDS = 60
_UPLOAD_TIMEOUT_SECONDS = 1800
_PRIVACY_SETTINGS: dict[str, Any] = {
    **dict.fromkeys(("host", "username"), "kinelens"),
    **dict.fromkeys(("program", "program_abspath", "program_relpath"), "kinelens"),
    **dict.fromkeys(("disable_git", "disable_code", "disable_job_creation"), True),
    **dict.fromkeys(("x_disable_meta", "x_disable_stats", "x_disable_machine_info"), True),
    **dict.fromkeys(("save_code", "x_save_requirements", "symlink"), False),
    "console": "off",
}


@contextmanager
def open_wandb_run(
    options: WandbOptions,
    run_path: Path,
    metadata: CheckpointMetadata,
    loggers: Sequence[Logger] = (),
) -> Iterator[RunLogger | None]:
    """Start or continue the W&B run of the run directory `run_path`. Yields None if disabled.

    The yielded logger replaces a `WandbLogger` among `loggers`, and takes over its settings.
    """
    user_init_args, logger_args = _read_logger_args(loggers)
    flag_args = options.to_init_args()
    mode = select_mode(flag_args["mode"] or user_init_args.get("mode"), metadata.demo)
    if mode == "disabled":
        yield None
        return
    # A resume or test continues the stored run. The identity from `wandb agent` overrides flags.
    identity_path, agent_path = run_path / "wandb/identity.json", run_path / "wandb/agent.json"
    summary_path = run_path / "wandb/summary.json"
    stored_args, agent_args, stored_summary = (
        read_json(path, "id") if path.is_file() else {}
        for path in (identity_path, agent_path, summary_path)
    )
    layers = (stored_args, user_init_args, flag_args, agent_args)
    init_args = {"dir": run_path} | resolve_init_args(metadata, *layers) | {"mode": mode}
    has_upload = bool(options.upload_checkpoint or logger_args.get("log_model"))
    run = _start_run(init_args, _UPLOAD_TIMEOUT_SECONDS if has_upload else _FINISH_TIMEOUT_SECONDS)
    run_directory, exit_code = RunDirectory(run_path), 1
    try:
        identity = {key: getattr(run, key) for key in ("id", "project", "entity", "group", "name")}
        write_json(agent_path if run.sweep_id else identity_path, identity | {"tags": run.tags})
        config = {**metadata.config, "classes": metadata.class_names}
        run.config.update(config, allow_val_change=True)
        # `wandb sync` replaces the summary with that of the last command, so it must be complete.
        run.summary.update(stored_summary.get("summary", {}))
        run.define_metric("trainer/global_step")
        run.define_metric("*", step_metric="trainer/global_step", step_sync=True)
        logger.info(f"W&B: {'offline' if run.offline else run.url}")
        yield RunLogger(run, options.upload_examples, **logger_args)
        if options.upload_checkpoint and (checkpoint := run_directory.find_selected_checkpoint()):
            # A copy in W&B's own directory, because an artifact would record the file's path.
            run.save(shutil.copy(checkpoint, run.dir), base_path=run.dir, policy="end")
        exit_code = 0
    finally:
        try:
            _summarize_best_epoch(run, run_directory)
            summary = {k: v for k, v in run.summary._as_dict().items() if not k.startswith("_")}
            write_json(summary_path, {"id": run.id, "summary": summary})
        finally:
            _finish_run(run, exit_code, metadata.demo)


def _read_logger_args(loggers: Sequence[Logger]) -> tuple[InitArgs, dict[str, Any]]:
    """Return the arguments of the last `WandbLogger`: those for `wandb.init`, and its own."""
    wandb_loggers = [candidate for candidate in loggers if isinstance(candidate, WandbLogger)]
    if not wandb_loggers:
        return {}, {}
    user_logger = wandb_loggers[-1]
    lightning_defaults = [("project", "lightning_logs"), ("dir", ".")]
    init_args = dict(
        item for item in user_logger._wandb_init.items() if item not in lightning_defaults
    )
    if user_logger._offline:
        init_args["mode"] = "offline"
    return init_args, {
        "log_model": user_logger._log_model,
        "prefix": user_logger._prefix,
        "checkpoint_name": user_logger._checkpoint_name,
    }


def _start_run(init_args: InitArgs, finish_timeout: float) -> wandb.Run:
    """Falls back to offline mode if the service does not accept the run."""
    configured_settings = read_wandb_settings()
    timeouts = {"init_timeout": _INIT_TIMEOUT_SECONDS, "finish_timeout": finish_timeout}
    settings = wandb.Settings(**_PRIVACY_SETTINGS, silent=True, finish_timeout_raises=True)
    for name in timeouts.keys() - configured_settings.model_fields_set:
        setattr(settings, name, timeouts[name])
    settings.update_from_dict(dict(init_args.get("settings") or {}))
    # With `resume`, offline runs of one id also continue their steps when synced.
    init_args = {"resume": "allow"} | init_args | {"settings": settings}
    try:
        return wandb.init(**init_args)
    except wandb.Error as error:
        if init_args["mode"] == "offline":
            raise InputError(f"The W&B run cannot be started: {error}") from None
        logger.warning(f"W&B did not start the run ({error}). Logging offline instead.")
        wandb.teardown()  # The local service keeps the failed run's id reserved.
        init_args["mode"] = "offline"
        return wandb.init(**init_args)


def _summarize_best_epoch(run: wandb.Run, run_directory: RunDirectory) -> None:
    """Reads metrics.csv, which includes the epochs before a resume. W&B keeps only last values."""
    with suppress(InputError):  # A damaged metrics.csv must not fail the command.
        if history := run_directory.read_history():
            best_row = find_best_epoch(history, run_directory.read_selection_metric())
            names = [name for name in best_row if name == "epoch" or name.startswith("val/")]
            run.summary.update({f"best/{name.replace('/', '_')}": best_row[name] for name in names})


def _finish_run(run: wandb.Run, exit_code: int, demo: bool) -> None:
    sync_directory, is_offline = get_display_path(Path(run.dir).parent), run.offline
    # As a module, because the `wandb` executable sends its own path as the run's program.
    sync_command = (sys.executable, "-m", "wandb", "sync")
    try:
        run.finish(exit_code)
    except TimeoutError:
        command = quote_command(*sync_command, "--include-online", sync_directory)
        logger.warning(f"The upload to W&B timed out. To complete it: {command}")
        return
    if is_offline and not demo:
        command = quote_command(*sync_command, sync_directory.parent)
        logger.info(f"To upload this run to W&B: {command}")
