"""One command's arguments, sorted into layers: checkpoint, configs, then flags."""

import argparse
import copy
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kinelens.errors import InputError
from kinelens.runs.allowlist import collect_class_paths, validate_class_paths
from kinelens.runs.checkpoint import Checkpoint
from kinelens.runs.config_files import ConfigFile, read_configs
from kinelens.runs.migrations import migrate_class_path
from kinelens.runs.privacy import restore_paths
from kinelens.runs.run_directory import RunDirectory

logger = logging.getLogger(__name__)

_TRAINING_COMMANDS = {"fit", "check"}
_DATASET_SPECIFIC_ARGS = (
    *("class_names", "generated", "fully_labelled", "skip_unreadable", "label_map", "column_map"),
    *("folds", "fold", "frame_rate", "test_groups", "flip"),
)
_FLAG_ALIASES = {"--region": "--data.region"}


@dataclass(frozen=True)
class Invocation:
    """`checkpoint` is the file that --ckpt_path names, and `parent` that of --init_from."""

    command: str
    configs: list[ConfigFile]
    flags: list[str]
    checkpoint: Checkpoint | None
    parent: Checkpoint | None
    run: RunDirectory | None
    trusted_class_paths: set[str]
    """The classes that the user's configs name."""

    @classmethod
    def read(cls, command: str, args: Sequence[str]) -> Invocation:
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
        parser.add_argument("-c", "--config", action="append", default=[])
        parser.add_argument("--ckpt_path")
        parser.add_argument("--init_from")
        parser.add_argument("--data.root", dest="root")
        try:
            user_args, flags = parser.parse_known_args(args)
        except argparse.ArgumentError as error:
            raise InputError(str(error)) from None
        if user_args.root == "":  # An unset shell variable must not mean the working directory.
            raise InputError("--data.root is empty. Name a directory or a sheet.")
        configs = read_configs(user_args.config)
        ckpt_path, init_from = (
            _pop_path(key, configs, getattr(user_args, key)) for key in ("ckpt_path", "init_from")
        )
        if ckpt_path and not user_args.init_from:
            init_from = None  # A fine-tuned run's config.yaml records its parent.
        if init_from and (ckpt_path or command not in _TRAINING_COMMANDS):
            raise InputError("--init_from starts a new run. Use it with fit, without --ckpt_path.")
        checkpoint, parent = (Checkpoint.read(p) if p else None for p in (ckpt_path, init_from))
        if (source := checkpoint or parent) and "class_path" not in source.config["model"]:
            raise InputError(
                f"{source.path.name} is a detector from Kinelens 0.3.0 or earlier, without a "
                f"recipe, so {command} cannot use it. lesson and crops can."
            )
        trusted_class_paths = collect_class_paths([config.settings for config in configs])
        explicit_configs = configs[len(configs) - len(user_args.config) :]
        if source and not _get_model_class_name(explicit_configs):
            configs = explicit_configs  # The checkpoint's recipe replaces an overlay's base.
        flags = [_normalize_flag(flag) for flag in flags]
        flags += [f"--data.root={user_args.root}"] if user_args.root else []
        run = None
        if checkpoint:
            run = RunDirectory.from_checkpoint(checkpoint.path, checkpoint.metadata)
        return cls(command, configs, flags, checkpoint, parent, run, trusted_class_paths)

    @property
    def flag_names(self) -> set[str]:
        return {flag.partition("=")[0] for flag in self.flags}

    @property
    def has_help_flag(self) -> bool:
        return any(flag in {"-h", "--help"} or ".help" in flag for flag in self.flags)

    @property
    def has_demo_overlay(self) -> bool:
        return any(config.demo for config in self.configs)

    @property
    def names_model_class(self) -> bool:
        has_flag = self.flag_names & {"--model", "--model.class_path", "--model.help"}
        return bool(
            has_flag or self.checkpoint or self.parent or _get_model_class_name(self.configs)
        )

    @property
    def is_empty(self) -> bool:
        """Whether neither a file nor a flag selects a model."""
        has_model_flag = self.flag_names & {"--model", "--print_config"} or self.has_help_flag
        return not (self.configs or self.checkpoint or self.parent or has_model_flag)

    @property
    def recipe(self) -> str:
        """The name under which runs are stored and grouped."""
        if self.checkpoint:
            return self.checkpoint.metadata.recipe
        names = [config.path.stem for config in self.configs]
        if self.parent and not _get_model_class_name(self.configs):
            names = [*self.parent.metadata.recipe.split("+"), *names]
        return "+".join(dict.fromkeys(names)) or "run"

    @contextmanager
    def explain_task_mismatch(self) -> Iterator[None]:
        """Replace an InputError's details where the config and the checkpoint differ in task."""
        try:
            yield
        except InputError:
            source = self.checkpoint or self.parent
            if source is None:
                raise
            stored_name = source.config["model"]["class_path"].rpartition(".")[2]
            if (config_name := _get_model_class_name(self.configs)) in {None, stored_name}:
                raise
            raise InputError(
                f"{source.path} is a checkpoint of another task: its model is {stored_name}, and "
                f"the config's is {config_name}. Omit --config, or pass a checkpoint of this task."
            ) from None

    def get_layers(self, with_demo: bool) -> list[ConfigFile]:
        """In ascending precedence. The demo overlay follows the last config that names one."""
        configs = list(self.configs)
        if with_demo:
            index = max(index for index, config in enumerate(configs) if config.demo)
            configs.insert(index + 1, configs[index].read_reference(str(configs[index].demo)))
        source = self.checkpoint or self.parent
        if source is None or (source is self.parent and _get_model_class_name(self.configs)):
            return configs
        return [ConfigFile(source.path, self._get_stored_config(source)), *configs]

    def _get_stored_config(self, source: Checkpoint) -> dict[str, Any]:
        config = copy.deepcopy(source.config)
        if self.run:
            config = restore_paths(config, self.run.read_config())
        model_args = config["model"]["init_args"]
        if source is self.parent:
            _drop_run_specific_settings(config)
        if self.command not in _TRAINING_COMMANDS:
            sections = ("seed_everything", "model", "data", *["wandb"] * bool(self.run))
            config = {key: config[key] for key in sections if key in config}
            _drop_keys(model_args, "optimizer", "scheduler")
        is_in_script = any(
            class_path.startswith("__main__.")
            for class_path in collect_class_paths([model_args.get(k) for k in ("loss", "metrics")])
        )
        if is_in_script and self.command != "predict":
            logger.warning(
                f"{source.path}: its loss or metrics were defined in a script or notebook, so they "
                "cannot be imported. Using the default loss and metrics."
            )
        if is_in_script or self.command == "predict":
            _drop_keys(model_args, "loss", "loss_targets", "metrics", "selection_metric")
        if not model_args.get("network") and not self.configs:
            source.get_network_spec()  # Raises with the cause.
        _drop_keys(model_args, *[key for key, value in model_args.items() if value is None])
        validate_class_paths(config, source.path, self.trusted_class_paths)
        return config


def _pop_path(key: str, configs: list[ConfigFile], flag_value: str | None) -> Path | None:
    """Remove `key` from `configs`, and return the value with the highest precedence."""
    values = [config.settings.pop(key, None) for config in configs] + [flag_value]
    return next((Path(str(value)) for value in reversed(values) if value), None)


def _get_model_class_name(configs: list[ConfigFile]) -> str | None:
    for config in reversed(configs):
        if isinstance(model := config.settings.get("model"), dict) and "class_path" in model:
            return str(model["class_path"]).rpartition(".")[2]
    return None


def _drop_run_specific_settings(config: dict[str, Any]) -> None:
    data_args = config.get("data", {}).get("init_args", {})
    _drop_keys(data_args, *_DATASET_SPECIFIC_ARGS)
    _drop_keys(data_args.get("augmentation"), "flip")  # Mirroring may change the new labels.
    _drop_keys(config.get("trainer"), "max_time", "max_steps")
    _drop_keys(config.get("wandb"), "name", "group")


def _drop_keys(settings: dict[str, Any] | None, *keys: str) -> None:
    for key in keys:
        (settings or {}).pop(key, None)


def _normalize_flag(flag: str) -> str:
    name, equals, value = flag.partition("=")
    return migrate_class_path(_FLAG_ALIASES.get(name, name)) + equals + migrate_class_path(value)
