"""`sweep`: train each run of a grid in its own process, then test each run once."""

import logging
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from kinelens.errors import InputError, raise_problems
from kinelens.formats.json_file import read_json, write_json
from kinelens.formats.paths import get_display_path
from kinelens.runs import outputs
from kinelens.runs.allowlist import collect_class_paths
from kinelens.runs.checkpoint import Checkpoint
from kinelens.runs.metadata import KINELENS_VERSION
from kinelens.runs.run_directory import RunDirectory
from kinelens.runs.settings import find_changed_settings, flatten_settings
from kinelens_app.console import format_command, log_banner
from kinelens_app.training.invocation import Invocation
from kinelens_app.training.lightning_cli import KinelensCLI
from kinelens_app.training.run_tests import ensure_run_tested
from kinelens_app.training.sweep_file import Trial

logger = logging.getLogger(__name__)

_STOP_TIMEOUT_SECONDS = 10
# A resumed run's config no longer records `init_from`.
_PER_RUN_KEYS = {"seed_everything", "data.fold", "init_from"}
_Configs = dict[str, dict[str, Any]]


def resolve_variant_configs(trials: Sequence[Trial]) -> _Configs:
    """Return each variant's resolved config. Raises before any training if one is invalid."""
    configs = {}
    # A variant's trials differ only in seed and fold, so one of them is representative.
    for variant, trial in {trial.variant: trial for trial in trials}.items():
        cli = KinelensCLI(Invocation.read("fit", trial.args))
        cli.build()
        configs[variant] = cli.get_resolved_config()
    return configs


def run_sweep(
    trials: Sequence[Trial], name: str, output: Path | None, test: bool, command_args: Sequence[str]
) -> None:
    """Start or resume the sweep `name`. `command_args` are printed as the command to resume it."""
    if int(os.environ.get("WORLD_SIZE") or os.environ.get("SLURM_STEP_NUM_TASKS") or 1) > 1:
        raise InputError("Start sweep once, not under torchrun or srun; pass --trainer.devices.")
    configs = resolve_variant_configs(trials)
    logger.info(f"{len(trials)} runs of {len(configs)} recipes.")
    directory = output or outputs.create_unique_directory(Path("runs", name))
    if not (directory / "sweep.json").is_file():
        outputs.require_no_results(directory, "--output")
    command = format_command("sweep", *command_args, *([] if output else ["--output", directory]))
    with _handle_interruption(command), RunDirectory(directory).lock():
        state = _SweepState(directory)
        if state.kinelens_version != KINELENS_VERSION:
            trials = _restore_changed_defaults(trials, configs, state)
            configs = resolve_variant_configs(trials)
        for trial in trials:
            _validate_existing_run(state.get_run(trial.name), state, configs[trial.variant])
        failures = _train_trials(trials, state, name)
        if test:
            runs = [state.get_run(trial.name) for trial in trials if trial.name in state.finished]
            failures += _test_runs(runs, collect_class_paths(list(configs.values())))
    if state.finished:
        display_path = get_display_path(directory)
        # Without --output, a second comparison goes to a new directory.
        report_path = display_path / "comparison"
        flags = [
            *["--output", report_path] * (not report_path.exists()),
            *["--no_test"] * (not test),
        ]
        logger.info(f"Next:\n  {format_command('compare', display_path, *flags)}")
    raise_problems("These runs failed, for the reasons above:", failures, f"To retry: {command}")


def launch_fit(args: Sequence[str]) -> int:
    """In its own process, a run can use DDP, and an out-of-memory kill ends only that run."""
    # This process's import path, in which the working directory cannot shadow installed packages.
    variables = {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONSAFEPATH": "1"}
    process = subprocess.Popen(
        [sys.executable, "-m", "kinelens_app", "fit", *args], env=os.environ | variables
    )
    try:
        return process.wait()
    except KeyboardInterrupt, SystemExit:
        # A terminal sends SIGINT to the child too, but a scheduler may signal only this process.
        with suppress(subprocess.TimeoutExpired):
            process.wait(_STOP_TIMEOUT_SECONDS)
        process.terminate()
        process.wait()
        raise


@contextmanager
def _handle_interruption(resume_command: str) -> Iterator[None]:
    """On SIGINT or SIGTERM, print `resume_command`. SIGTERM exits with status 143."""
    previous_handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    except (KeyboardInterrupt, SystemExit) as error:
        logger.info(f"To resume the sweep: {resume_command}")
        if getattr(error, "code", None) == 128 + signal.SIGTERM:
            raise
        raise KeyboardInterrupt from None  # Lightning converts KeyboardInterrupt to SystemExit.
    finally:
        signal.signal(signal.SIGTERM, previous_handler)


class _SweepState:
    """sweep.json: the version that created the sweep, and its started and finished runs."""

    def __init__(self, directory: Path) -> None:
        self._path = directory / "sweep.json"
        content = read_json(self._path, "finished") if self._path.is_file() else {}
        self.kinelens_version: str = (
            content.get("kinelens_version", "0.2.0") if content else KINELENS_VERSION
        )
        self.started: set[str] = set(content.get("started", ()))
        runs = (self.get_run(name) for name in content.get("finished", ()))
        # Kinelens 0.2.0, which stored no version, also listed runs that SIGTERM had stopped.
        self.finished: set[str] = {
            run.path.name
            for run in runs
            if run.path.is_dir() and ("kinelens_version" in content or _has_reached_limit(run))
        }

    def get_run(self, name: str) -> RunDirectory:
        return RunDirectory(self._path.parent / name)

    def save(self) -> None:
        names = {"started": sorted(self.started), "finished": sorted(self.finished)}
        write_json(self._path, {**names, "kinelens_version": self.kinelens_version})


def _has_reached_limit(run: RunDirectory) -> bool:
    return bool(run.read_history()) and (run.may_stop_early() or run.is_complete())


def _restore_changed_defaults(
    trials: Sequence[Trial], configs: _Configs, state: _SweepState
) -> list[Trial]:
    """Give all trials the defaults that the sweep's existing runs were trained with."""
    settings = {variant: flatten_settings(config) for variant, config in configs.items()}
    stored_values = {}
    for trial in trials:
        run, current_settings = state.get_run(trial.name), settings[trial.variant]
        stored_settings = flatten_settings(run.read_config()) if run.config_file.is_file() else {}
        for key in set(find_changed_settings(stored_settings, current_settings)) - _PER_RUN_KEYS:
            is_class_path = any(other_key.startswith(f"{key}.") for other_key in stored_settings)
            if not (is_class_path or key == "data.root" or trial.sets_explicitly(key)):
                stored_values[key, repr(current_settings[key])] = stored_settings[key]
    for (key, default), value in stored_values.items():
        logger.warning(
            f"This sweep keeps {key}={value} from Kinelens {state.kinelens_version}. "
            f"A new sweep would use {default}."
        )
    return [
        trial.with_settings(
            {
                key: value
                for (key, default), value in stored_values.items()
                if repr(settings[trial.variant].get(key)) == default
                and not trial.sets_explicitly(key)
            }
        )
        for trial in trials
    ]


def _validate_existing_run(run: RunDirectory, state: _SweepState, config: dict[str, Any]) -> None:
    """Refuse a run directory that this sweep did not create, or that has other settings."""
    if run.path.name not in state.started and run.path.exists():
        raise InputError(
            f"Run directory {run.path} exists but is not listed in sweep.json. "
            "Move it, or name another --output."
        )
    if run.find_selected_checkpoint() or run.path.name in state.finished:
        settings = flatten_settings(run.read_config()), flatten_settings(config)
        raise_problems(
            f"{run.path} was trained with other values for:",
            [key for key in find_changed_settings(*settings) if key not in _PER_RUN_KEYS],
            "Repeat the command that started this sweep, or name another --output.",
        )


def _train_trials(trials: Sequence[Trial], state: _SweepState, sweep_name: str) -> list[str]:
    """Returns the names of the trials that failed."""
    failures = []
    for index, trial in enumerate(trials):
        heading, run = f"Run {index + 1} of {len(trials)}: {trial.name}", state.get_run(trial.name)
        if trial.name in state.finished:
            logger.info(f"{heading} is finished.")
            continue
        log_banner(heading)
        state.started.add(trial.name)
        state.save()
        exit_status = _train_trial(trial, run, sweep_name)
        if exit_status == 128 + signal.SIGINT:
            raise KeyboardInterrupt
        if exit_status == 0:
            state.finished.add(trial.name)
            state.save()
        elif state.finished or run.path.exists():
            failures.append(f"{trial.name} (exit status {exit_status})")
        else:
            raise InputError(f"{trial.name} could not start, for the reason above.")
    return failures


def _train_trial(trial: Trial, run: RunDirectory, sweep_name: str) -> int:
    """Start or resume the run, and return the exit status of `fit`."""
    last_path = run.checkpoints / "last.ckpt"
    if last_path.is_file():
        is_saved = run.read_history() and (
            Checkpoint.read(last_path).epoch == run.read_history()[-1]["epoch"]
        )
        if is_saved and run.is_complete():
            return 0
        return launch_fit([*trial.resume_args, f"--ckpt_path={last_path}"])
    if run.path.exists():
        with run.lock():  # Raises while the process of an earlier attempt is still training.
            pass
        shutil.rmtree(run.path)  # The attempt stopped in its first epoch, without a checkpoint.
    group = f"{sweep_name} {trial.variant}".strip()
    wandb_flags = [f"--wandb.group={group}", f"--wandb.name={trial.name}"]
    return launch_fit([*wandb_flags, *trial.args, f"--run_dir={run.path}"])


def _test_runs(runs: Sequence[RunDirectory], trusted_class_paths: set[str]) -> list[str]:
    """Returns the names of the runs whose test failed."""
    failures = []
    for run in runs:
        try:
            ensure_run_tested(run, trusted_class_paths)
        except InputError as error:
            logger.warning(f"{run.path.name} cannot be tested: {error}")
            failures.append(f"{run.path.name} (in its test)")
    return failures
