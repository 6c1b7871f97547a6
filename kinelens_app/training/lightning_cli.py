"""The LightningCLI subclass behind `fit`, `check`, `validate`, `test`, `predict` and `explain`."""

import argparse
import importlib
import pkgutil
from pathlib import Path
from typing import Any, NoReturn

import torch
import yaml
from jsonargparse import Namespace
from jsonargparse.typing import PositiveInt
from lightning import Callback, Trainer
from lightning.pytorch.callbacks import Checkpoint as CheckpointCallback
from lightning.pytorch.cli import ArgsType, LightningArgumentParser, LightningCLI
from lightning.pytorch.loggers import Logger, WandbLogger
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from datamodules.base import ClassificationData
from kinelens.errors import InputError, find_root_cause
from kinelens.runs.checkpoint import Checkpoint
from kinelens.runs.migrations import migrate_config
from kinelens.runs.run_directory import find_source_run
from kinelens.runs.source_run import SourceRun
from kinelens_app.console import format_command
from kinelens_app.training.config_layers import build_parser_args
from kinelens_app.training.invocation import Invocation
from kinelens_app.training.parse_errors import summarize_parse_error
from kinelens_app.training.trainer_setup import derive_trainer_args, to_list
from kinelens_app.training.wandb_settings import WandbOptions
from lightning_modules.base import KinelensModule
from lightning_modules.classification import ClassificationModule

_TRAINER_DEFAULTS = {"devices": 1, "num_sanity_val_steps": 0, "enable_model_summary": False}


class _ParseError(Exception):
    pass


class _Parser(LightningArgumentParser):
    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        if self.exit_on_error:
            raise _ParseError(message) from None
        super().error(message, ex)


class KinelensCLI(LightningCLI):
    """Parses an invocation. `build` then creates the data and the model."""

    model: KinelensModule
    datamodule: ClassificationData
    wandb_options: WandbOptions

    def __init__(self, invocation: Invocation) -> None:
        self.invocation = invocation
        self.used_demo_overlay = False
        if invocation.has_help_flag or {"--model", "--data"} & invocation.flag_names:
            _import_shipped_classes()
        super().__init__(
            # Without a class path, the parser builds the base class.
            KinelensModule if invocation.names_model_class else ClassificationModule,
            ClassificationData,
            subclass_mode_model=True,
            subclass_mode_data=True,
            save_config_callback=None,
            seed_everything_default=0,
            trainer_defaults=_TRAINER_DEFAULTS,
            parser_class=_Parser,
            parser_kwargs={"prog": format_command(invocation.command), "allow_abbrev": False},
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
            run=False,
        )

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        def add_path(flag: str, help_text: str) -> None:
            parser.add_argument(flag, type=Path | None, default=None, help=help_text)

        if self.invocation.command == "fit":
            add_path("--ckpt_path", "Resume this checkpoint's run, in its run directory.")
            add_path("--init_from", "Fine-tune this checkpoint in a new run, on any classes.")
            add_path("--run_dir", "The directory of a new run. Default: runs/<config>/<time>.")
        elif self.invocation.command == "check":
            add_path("--init_from", "Check the data for fine-tuning this checkpoint.")
            add_path("--output", "The output directory. Default: runs/check/<time>.")
            add_path("--run_dir", argparse.SUPPRESS)  # `check` accepts any `fit` command line.
            parser.add_argument("--strict", action="store_true", help="Fail on warnings too.")
        else:
            add_path("--ckpt_path", "The trained model. Required.")
            add_path("--output", "The output path. Default: a new directory in the run's.")
        if self.invocation.command == "predict":
            parser.epilog = (
                "Instead of --ckpt_path, --prompts FILE classifies by descriptions, with "
                "--prompt_model and --device. For details, add --prompts to --help."
            )
        if self.invocation.command == "explain":
            _add_explain_arguments(parser)
        parser.add_argument("--cpu_config", type=str | None, help="The config to suggest on a CPU.")
        parser.add_argument("--wandb", type=WandbOptions, default=WandbOptions())

    def parse_arguments(self, parser: LightningArgumentParser, args: ArgsType) -> None:
        with self.invocation.explain_task_mismatch():
            self.config = self._parse_layers(with_demo=False)
        data_args = self.config.data.get("init_args", Namespace())
        is_fit = self.invocation.command == "fit"
        lacks_root = is_fit and "root" in data_args and data_args.root is None
        resumes_demo = self.invocation.checkpoint and data_args.get("generated")
        if self.invocation.has_demo_overlay and (lacks_root or resumes_demo):
            self.config = self._parse_layers(with_demo=True)
            self.used_demo_overlay = True
        # Not `link_arguments`, which fails for a network without these parameters.
        for name in ("frames", "size"):
            source, target = f"data.init_args.{name}", f"model.init_args.network.init_args.{name}"
            if source in self.config and target in self.config:
                self.config[target] = int(self.config[source])

    def instantiate_classes(self) -> None:
        """Deferred to `build`, so that a command can check its destination first."""

    def build(self) -> None:
        checkpoint, parent = self.invocation.checkpoint, self.invocation.parent
        try:
            self.config_init = self.parser.instantiate(self.config)
            self.datamodule, self.model = self.config_init.data, self.config_init.model
            self.wandb_options = self.config_init.wandb
            if checkpoint:
                _require_same_fold(checkpoint, self.config.data.init_args)
                self.model.set_class_names(checkpoint.class_names)
                self.datamodule.source_run = find_source_run(checkpoint.path, checkpoint.metadata)
            elif parent:
                self.datamodule.source_run = SourceRun(parent.metadata, is_parent=True)
            self.model.set_class_names(list(self.datamodule.classes))
        except ValueError as error:
            cause = find_root_cause(error)  # jsonargparse wraps a constructor's error repeatedly.
            prefix = "" if isinstance(cause, InputError) else "The config cannot be built: "
            raise InputError(f"{prefix}{cause}") from None
        if checkpoint:
            with self.invocation.explain_task_mismatch():
                self.model.restore_weights(checkpoint)

    def validate_input_shape(self, split: str) -> None:
        """Run one item through the network, so that a shape mismatch is an InputError."""
        if not self.datamodule.yields_pixels:
            return
        training_modes = {module: module.training for module in self.model.modules()}
        with torch.no_grad(), torch.random.fork_rng(devices=[]):
            batch = next(iter(getattr(self.datamodule, f"{split}_dataloader")()))
            inputs = self.datamodule.on_after_batch_transfer(batch, 0)[0][:1]
            try:
                self.model.eval()(inputs)
            except (RuntimeError, AssertionError) as error:
                raise InputError(
                    f"The network cannot take inputs shaped {tuple(inputs.shape[1:])}: {error}\n"
                    "Check --data.size, and --data.frames or --model.network.resolution."
                ) from None
        for module, was_training in training_modes.items():
            module.training = was_training

    def get_resolved_config(self) -> dict[str, Any]:
        """Every setting as plain data, with absolute paths, ready to be passed as --config."""
        config = self.config.clone()
        for key, value in config.items():
            if isinstance(value, Path):
                config[key] = value.expanduser().resolve()
        plain_config = migrate_config(yaml.safe_load(self.parser.dump(config, skip_unset=False)))
        for key in ("ckpt_path", "run_dir", "output"):
            plain_config.pop(key, None)
        plain_config["model"]["init_args"].pop("class_names", None)
        if parent := self.invocation.parent:
            plain_config["init_from"] = str(parent.path.resolve())
        return plain_config

    @property
    def classifier(self) -> ClassificationModule:
        if not isinstance(self.model, ClassificationModule):
            raise InputError(
                f"{self.invocation.command} needs a ClassificationModule or a FinderModule; "
                f"the model is a {type(self.model).__name__}."
            )
        return self.model

    @property
    def configured_loggers(self) -> list[Logger]:
        return to_list(self.config_init.trainer.logger)

    def create_trainer(
        self, directory: Path, callbacks: list[Callback], wandb_logger: Logger | None
    ) -> Trainer:
        """Return the configured Trainer, with `callbacks` and `wandb_logger` added."""
        trainer_args = dict(self.config_init.trainer.items(nested=False, branches=True))
        is_fit = self.invocation.command == "fit"
        callbacks = callbacks + [
            callback
            for callback in to_list(trainer_args["callbacks"])
            if is_fit or not isinstance(callback, CheckpointCallback)
        ]
        # `wandb_logger` has taken over the settings of a configured WandbLogger.
        loggers = [item for item in self.configured_loggers if not isinstance(item, WandbLogger)]
        try:
            return self.instantiate_trainer(
                **derive_trainer_args(trainer_args, callbacks),
                default_root_dir=directory,
                logger=to_list(wandb_logger) + loggers or False,
                enable_checkpointing=is_fit,
            )
        except (MisconfigurationException, ValueError) as error:
            raise InputError(f"The trainer's settings are invalid: {error}") from None

    def _parse_layers(self, with_demo: bool) -> Namespace:
        layers = self.invocation.get_layers(with_demo)
        args = build_parser_args([layer.settings for layer in layers], self.invocation.flags)
        try:
            return self.parser.parse_args(args)
        except _ParseError as error:
            message = str(error)
            for config_arg in args[: len(layers)]:
                message = message.replace(config_arg.removeprefix("--config="), "…")
            sources = "".join(f"{layer.path} or " for layer in layers)
            raise InputError(
                f"A setting in {sources}the flags is wrong.\n"
                f"{summarize_parse_error(message, list(self.parser._option_string_actions))}\n"
                f"See: {format_command(self.invocation.command, '--help')}"
            ) from None


def _add_explain_arguments(parser: LightningArgumentParser) -> None:
    add = parser.add_argument
    add("--max_items", type=PositiveInt, default=24, help="The size of the even sample of items.")
    add("--class_name", type=str | None, help="The class to explain. Default: the predicted one.")
    add("--layer", type=str | None, help="A module's name. Default: the last spatial layer.")
    add("--method", choices=("grad_cam", "hires_cam"), default="grad_cam", help="The heat map.")
    add("--language", choices=("en", "zh"), default="en", help="The report's language.")
    add("--device", type=str | None, help="cpu, cuda or cuda:N. Default: a GPU if one is usable.")


def _import_shipped_classes() -> None:
    """jsonargparse resolves a bare class name only among the subclasses that are imported."""
    for package_name in ("datamodules", "lightning_modules"):
        package = importlib.import_module(package_name)
        for module_info in pkgutil.iter_modules(package.__path__, f"{package_name}."):
            importlib.import_module(module_info.name)


def _require_same_fold(checkpoint: Checkpoint, data_args: Namespace) -> None:
    stored_args = checkpoint.config.get("data", {}).get("init_args", {})
    if any((data_args.get(key) or 0) != (stored_args.get(key) or 0) for key in ("folds", "fold")):
        raise InputError(
            f"{checkpoint.path} keeps the folds that it was trained with. "
            "Omit --data.folds and --data.fold: each fold is a separate run."
        )
