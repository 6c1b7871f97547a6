"""What every task's LightningModule shares: network set-up, metadata and checkpoint loading."""

import inspect
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self

import torch
from lightning.pytorch.cli import LRSchedulerCallable, OptimizerCallable
from lightning.pytorch.utilities.parsing import collect_init_args
from torch import Tensor, nn

from kinelens.errors import InputError
from kinelens.inference.initial_weights import load_for_fine_tuning, load_pretrained
from kinelens.inference.network_loading import describe_network
from kinelens.networks.building import build_network
from kinelens.runs.allowlist import collect_imported_class_paths, validate_class_paths
from kinelens.runs.checkpoint import Checkpoint
from kinelens.runs.class_specs import (
    describe_instance,
    get_class_path,
    instantiate_spec,
    to_plain_data,
)
from kinelens.runs.metadata import CheckpointMetadata, DataMetadata, SelectionMetric, Task
from kinelens.runs.migrations import migrate_metadata, migrate_training_state
from kinelens.runs.privacy import redact_paths
from kinelens.runs.run_directory import find_source_run
from kinelens.runs.source_run import SourceRun
from lightning_modules.optimization import OptimizationModule

logger = logging.getLogger(__name__)

CompileMode = Literal["default", "reduce-overhead", "max-autotune", "max-autotune-no-cudagraphs"]


class KinelensModule(OptimizationModule):
    """Trains a network whose outputs are classes, and records how to rebuild it.

    Args:
        network: A factory that takes the number of classes or, from Python, a built network.
        class_names: The classes in output order. Default: the DataModule's.
        optimizer: A factory that takes the trainable parameters.
        scheduler: A factory that takes the optimizer. Stepped per epoch; `WarmupCosine` per step.
        backbone_rate: The learning rate of the network's `backbone`, as a fraction of the
            optimizer's.
        pretrained: The Hugging Face repository with the network's initial weights.
        weights: A local file with those weights (safetensors, .pth or .pyth), used instead.
        compile: Run the training forward pass through `torch.compile`, optionally in this mode.
    """

    task: Task = "classification"
    analysis_command: str | None = None
    """The command that runs this task's checkpoints over long recordings."""
    network: nn.Module
    selection = SelectionMetric()
    source_run: SourceRun | None = None
    """Set by `load_from_checkpoint`. DataModules read it to keep its classes and split."""
    metadata: CheckpointMetadata | None = None
    """What checkpoints store under `kinelens`. Set by `setup("fit")`."""

    def __init__(
        self,
        network: Callable[[int], nn.Module],
        class_names: list[str] | None = None,
        optimizer: OptimizerCallable = torch.optim.AdamW,
        scheduler: LRSchedulerCallable | None = None,
        backbone_rate: float = 0.05,
        pretrained: str | None = None,
        weights: Path | None = None,
        compile: bool | CompileMode = False,
    ) -> None:
        super().__init__()
        self.save_hyperparameters(self._collect_hyperparameters())
        self.network_factory = None if isinstance(network, nn.Module) else network
        self.optimizer_factory, self.scheduler_factory = optimizer, scheduler
        self.backbone_rate = backbone_rate
        self.pretrained, self.weights = pretrained, weights
        self.compile_mode = "default" if compile is True else compile or None
        self.metadata_overrides: dict[str, Any] = {}
        """Fields of `metadata` that the caller determines, as the CLI does the run id."""
        self.class_names: list[str] = []
        self.has_initial_weights = False
        self._compiled_forward: Callable[[Tensor], Any] | None = None
        self.register_load_state_dict_post_hook(_mark_initialized)
        self.register_state_dict_post_hook(_attach_worker_metadata)
        self.register_load_state_dict_pre_hook(_restore_worker_metadata)
        if isinstance(network, nn.Module):
            self.network = build_network(lambda _: network, 0)
        if class_names:
            self.set_class_names(list(class_names))

    @classmethod
    def load_from_checkpoint(  # type: ignore[override]
        cls, checkpoint_path: Path | str, map_location: Any = None, **overrides: Any
    ) -> Self:
        """Rebuild a module from a checkpoint of any format version, or from `starter:NAME`.

        Unlike Lightning's, it builds only allowed classes and those that the caller has imported.
        `overrides` replace constructor arguments.
        """
        for ignored_name in ("strict", "weights_only"):
            overrides.pop(ignored_name, None)
        checkpoint = Checkpoint.read(checkpoint_path)
        if cls.task not in {checkpoint.metadata.task, "classification"}:
            raise InputError(
                f"{checkpoint_path} is a checkpoint of task {checkpoint.metadata.task}; "
                f"{cls.__name__} has task {cls.task}."
            )
        parameters = _get_init_parameters(cls)
        stored_args = checkpoint.config["model"]["init_args"] | {"class_names": None}
        if "network" not in overrides:
            stored_args["network"] = checkpoint.get_network_spec()
        init_args = {
            name: value
            for name, value in stored_args.items()
            if name in parameters and name not in overrides and value is not None
        }
        trusted = collect_imported_class_paths(init_args) | {get_class_path(cls)}
        spec = {"class_path": get_class_path(cls), "init_args": init_args}
        validate_class_paths({"model": spec}, checkpoint.path, trusted)
        for name, value in init_args.items():
            if isinstance(value, dict | list):
                init_args[name] = instantiate_spec(value, parameters[name], checkpoint.path)
        module = cls(**init_args | overrides)
        module.set_class_names(checkpoint.class_names)
        module.restore_weights(checkpoint)
        module.source_run = find_source_run(checkpoint.path, checkpoint.metadata)
        return module.to(map_location) if isinstance(map_location, str | torch.device) else module

    def set_class_names(self, class_names: list[str]) -> None:
        """Build the network for these classes, or check them against those already set."""
        if self.class_names and self.class_names != class_names:
            raise InputError(
                f"The model has the classes {self.class_names}, in that order, but the data or "
                f"checkpoint has {class_names}. For other classes, fine-tune with fit --init_from."
            )
        self.class_names = self.hparams["class_names"] = class_names
        if class_names and not hasattr(self, "network") and self.network_factory:
            self.network = build_network(self.network_factory, len(class_names))

    def restore_weights(self, checkpoint: Checkpoint) -> None:
        checkpoint.validate_shapes(self.network)
        self.load_state_dict(checkpoint.weights, strict=False)  # The loss may have been replaced.
        self.metadata = checkpoint.metadata

    def init_from(self, checkpoint: Checkpoint | Path | str) -> None:
        """Fine-tune `checkpoint` on this module's classes. Those of equal name keep their rows."""
        if not isinstance(checkpoint, Checkpoint):
            checkpoint = Checkpoint.read(checkpoint)
        if not (self.class_names and self.network_factory):
            raise InputError("init_from needs class_names, and a factory as network.")
        with torch.device("meta"):
            wider_state = self.network_factory(len(self.class_names) + 1).state_dict()
        state = self.network.state_dict()
        per_class_keys = {key for key in state if state[key].shape != wider_state[key].shape}
        load_for_fine_tuning(self.network, self.class_names, checkpoint, per_class_keys)
        self.has_initial_weights = True
        self.source_run = SourceRun(checkpoint.metadata, is_parent=True)

    def load_initial_weights(self) -> None:
        """Load `weights` or `pretrained`, unless the network already has trained weights."""
        if not self.has_initial_weights and hasattr(self, "network"):
            load_pretrained(self.network, self.pretrained, self.weights)
            self.has_initial_weights = True

    def setup(self, stage: str) -> None:
        datamodule = self.trainer.datamodule  # type: ignore[attr-defined]
        if stage != "predict" and hasattr(datamodule, "classes"):
            self.set_class_names(list(datamodule.classes))
        elif not self.class_names:
            with suppress(InputError):  # For unlabelled data, `ckpt_path` supplies the classes.
                self.set_class_names(list(getattr(datamodule, "classes", ())))
        self.load_initial_weights()
        if stage == "fit":
            self.metadata = self.build_metadata(datamodule)

    def teardown(self, stage: str) -> None:
        self._compiled_forward = None  # It cannot be pickled.

    def build_metadata(self, datamodule: Any) -> CheckpointMetadata:
        """Describe this module and `datamodule`, whose `setup("fit")` has run."""
        init_args = {name: value for name, value in self.hparams.items() if name != "class_names"}
        init_args["network"] = describe_network(
            self.network,
            len(self.class_names),
            init_args.get("network") if self.network_factory else None,
        )
        config: dict[str, Any] = {
            "model": {"class_path": get_class_path(type(self)), "init_args": init_args}
        }
        data_metadata, is_generated = DataMetadata(), False
        if hasattr(datamodule, "get_metadata"):
            data_args = to_plain_data(datamodule.hparams)
            config["data"] = {
                "class_path": get_class_path(type(datamodule)),
                "init_args": data_args,
            }
            data_metadata = datamodule.get_metadata()
            is_generated = bool(data_args.get("generated") and not data_args.get("root"))
        metadata = CheckpointMetadata(
            self.task,
            self.class_names,
            redact_paths(config),
            data_metadata,
            self.selection,
            recipe=type(self.network).__name__,
            demo=is_generated or bool(self.source_run and self.source_run.metadata.demo),
        )
        return replace(metadata, **self.metadata_overrides)

    def on_fit_start(self) -> None:
        if not self.metadata or self.metadata.run_id:
            return
        # The CLI records these itself.
        optimizer, config = self.trainer.optimizers[0], self.metadata.config
        config["model"]["init_args"]["optimizer"] = describe_instance(optimizer, optimizer.defaults)
        config["trainer"] = {"max_epochs": self.trainer.max_epochs}
        arguments = {"loss": "loss_function", "scheduler": "scheduler_factory"}
        for name, attribute in arguments.items():
            if getattr(self, attribute, None) and not config["model"]["init_args"].get(name):
                logger.warning(
                    f"{name} is a function, which checkpoints cannot record, so commands and "
                    "load_from_checkpoint will use the default. Pass a class or a partial of one."
                )
        if not config["model"]["init_args"]["network"]:
            logger.warning(
                f"The constructor arguments of {type(self.network).__name__} are unknown, so its "
                "checkpoints load only with load_from_checkpoint(path, network=...). To record "
                "them, pass network=functools.partial(...), or subclass kinelens.Network."
            )

    def on_fit_end(self) -> None:
        """Let a DataModule that is used later recognize this run's training data."""
        if self.metadata:
            self.source_run = SourceRun(self.metadata)

    def dump_metadata(self) -> dict[str, Any]:
        """Return a checkpoint's `kinelens` entry, with the latest logged metrics."""
        metadata = self.metadata or self.build_metadata(None)
        if self._trainer:  # None in the process that spawned or forked the DDP workers.
            metrics = {name: float(value) for name, value in self._trainer.callback_metrics.items()}
            metadata = replace(metadata, metrics=metrics)
        return metadata.to_dict()

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["kinelens"] = self.dump_metadata()
        if data_args := checkpoint.get("datamodule_hyper_parameters"):
            checkpoint["datamodule_hyper_parameters"] = redact_paths(to_plain_data(data_args))

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if class_names := checkpoint.get("kinelens", {}).get("class_names"):
            self.set_class_names(class_names)
        migrate_training_state(checkpoint, self)
        if "kinelens" in checkpoint and self._trainer and self.trainer.state.fn != "fit":
            self._restore_source_run(checkpoint)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.network(inputs)

    def forward_training(self, inputs: Tensor) -> Any:
        """The forward pass of a training step. `compile` applies to this method."""
        return self(inputs)

    def run_training_forward(self, inputs: Tensor) -> Any:
        if self.compile_mode and not self._compiled_forward:
            self._compiled_forward = torch.compile(
                self.forward_training, mode=self.compile_mode, dynamic=False
            )
        return (self._compiled_forward or self.forward_training)(inputs)

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        """Seed each epoch, so that a resumed run equals an uninterrupted one."""
        if batch_idx == 0 and (seed := os.environ.get("PL_GLOBAL_SEED")):
            torch.manual_seed(hash((int(seed), self.current_epoch, self.global_rank)))

    def on_train_epoch_end(self) -> None:
        # This hook runs before ModelCheckpoint's, so the last finite checkpoints are kept.
        if not self.trainer.callback_metrics.get("train/loss", torch.zeros(())).isfinite():
            raise InputError(
                f"Training diverged in epoch {self.current_epoch}: train/loss is not finite. "
                "Lower --model.optimizer.lr, or pass --trainer.precision 32-true."
            )

    def _restore_source_run(self, checkpoint: dict[str, Any]) -> None:
        """Lightning loads `ckpt_path` after `setup`, so the split and leak check are repeated."""
        trainer = self.trainer
        self.metadata = CheckpointMetadata.from_dict(migrate_metadata(checkpoint["kinelens"]))
        self.source_run = find_source_run(Path(str(trainer.ckpt_path)), self.metadata)
        if hasattr(datamodule := getattr(trainer, "datamodule", None), "source_run"):
            datamodule.setup(trainer.state.fn)  # type: ignore[union-attr]

    def _collect_hyperparameters(self) -> dict[str, Any]:
        """Return the constructor arguments as plain data, which `weights_only` loading accepts."""
        frame = inspect.currentframe()
        assert frame and frame.f_back
        init_args: dict[str, Any] = {}
        for local_args in collect_init_args(frame.f_back, [], classes=(KinelensModule,)):
            init_args |= local_args
        parameters = _get_init_parameters(type(self))
        init_args = {name: value for name, value in init_args.items() if name in parameters}
        return redact_paths(to_plain_data(init_args))


def _get_init_parameters(cls: type) -> dict[str, Any]:
    """Return the type of each constructor parameter, following `**kwargs` into base classes."""
    type_hints: dict[str, Any] = {}
    for base in (base for base in cls.__mro__ if "__init__" in vars(base)):
        _, *parameters = inspect.signature(vars(base)["__init__"]).parameters.values()
        for parameter in parameters:
            if parameter.kind not in {parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD}:
                is_annotated = parameter.annotation is not parameter.empty
                type_hints.setdefault(parameter.name, parameter.annotation if is_annotated else Any)
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            break
    return type_hints


def _mark_initialized(module: KinelensModule, _: object) -> None:
    module.has_initial_weights = True


def _attach_worker_metadata(
    module: KinelensModule, state_dict: Any, prefix: str, local_metadata: dict[str, Any]
) -> None:
    """`ddp_notebook` and `ddp_spawn` return only the state dict from the workers after `fit`."""
    trainer = module._trainer
    if module.metadata and trainer and trainer.state.finished and trainer.world_size > 1:
        local_metadata["kinelens"] = module.dump_metadata()


def _restore_worker_metadata(
    module: KinelensModule, state_dict: Any, prefix: str, local_metadata: dict[str, Any], *_: Any
) -> None:
    """Build the network before its weights arrive, because `setup` ran only in the workers."""
    if "kinelens" in local_metadata:
        module.metadata = CheckpointMetadata.from_dict(local_metadata["kinelens"])
        module.set_class_names(module.metadata.class_names)
        module.source_run = SourceRun(module.metadata)
