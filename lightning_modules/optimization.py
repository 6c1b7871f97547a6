"""The LightningModule hooks for optimizers, schedulers and gradient clipping."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.cli import LRSchedulerCallable, OptimizerCallable
from lightning.pytorch.utilities.types import LRSchedulerConfigType, OptimizerLRScheduler
from torch.optim import Optimizer
from torch.optim.lr_scheduler import ReduceLROnPlateau
from torch.overrides import TorchFunctionMode

from kinelens.errors import InputError
from kinelens.inference import hardware
from kinelens.schedulers import WarmupCosine

_BACKBONE_PREFIXES = (
    "network.backbone.",
    "network.backbones.",
    "network.trunk.",
    "network.trunks.",
)


def count_steps(trainer: Trainer) -> tuple[int, float]:
    """Return the completed and total optimizer steps at an epoch's start. The total may be inf.

    Completed steps are derived from the epoch, since a resumed run may change the batch size.
    """
    total_steps = trainer.estimated_stepping_batches
    if total_steps == trainer.max_steps:
        return trainer.global_step, math.inf if total_steps < 0 else total_steps
    steps_per_epoch = math.ceil(trainer.num_training_batches / trainer.accumulate_grad_batches)
    return trainer.current_epoch * steps_per_epoch, total_steps


class OptimizationModule(LightningModule):
    """Builds the optimizer and the scheduler from factories. `KinelensModule` sets them."""

    optimizer_factory: OptimizerCallable
    scheduler_factory: LRSchedulerCallable | None
    backbone_rate: float
    lr: float | None = None
    """Overrides the optimizer's learning rate. Lightning's Tuner sets it."""

    def configure_optimizers(self) -> OptimizerLRScheduler:
        head_parameters, backbone_parameters = [], []
        for name, parameter in self.named_parameters():
            if parameter.requires_grad and name.startswith(_BACKBONE_PREFIXES):
                backbone_parameters.append(parameter)
            elif parameter.requires_grad:
                head_parameters.append(parameter)
        try:
            optimizer = self.optimizer_factory(head_parameters or backbone_parameters)
            if self.lr is not None:
                optimizer.defaults["lr"] = optimizer.param_groups[0]["lr"] = self.lr
            if backbone_parameters and head_parameters:
                backbone_lr = optimizer.defaults["lr"] * self.backbone_rate
                optimizer.add_param_group({"params": backbone_parameters, "lr": backbone_lr})
            if self.scheduler_factory is None:
                return optimizer
            scheduler = self.scheduler_factory(optimizer)
        except (ValueError, TypeError, RuntimeError) as error:
            raise InputError(f"model.optimizer or model.scheduler is invalid: {error}") from error
        config: LRSchedulerConfigType = {"scheduler": scheduler, "monitor": "val/loss"}
        if isinstance(scheduler, WarmupCosine):
            config["interval"] = "step"
        elif isinstance(scheduler, ReduceLROnPlateau):
            config["frequency"] = self.trainer.check_val_every_n_epoch or 1
        return {"optimizer": optimizer, "lr_scheduler": config}

    def on_train_start(self) -> None:
        for config in self.trainer.lr_scheduler_configs:
            if isinstance(config.scheduler, WarmupCosine):
                completed_steps, total_steps = count_steps(self.trainer)
                if total_steps == math.inf:
                    raise InputError("WarmupCosine needs --trainer.max_epochs or max_steps.")
                config.scheduler.set_progress(completed_steps, int(total_steps))

    def on_train_epoch_start(self) -> None:
        learning_rate = self.trainer.optimizers[0].param_groups[0]["lr"]
        self.log("train/learning_rate", learning_rate, sync_dist=True)

    def configure_gradient_clipping(
        self,
        optimizer: Optimizer,
        gradient_clip_val: float | None = None,
        gradient_clip_algorithm: str | None = None,
    ) -> None:
        """Also clips for fused optimizers, which Lightning refuses under mixed precision."""
        if not (gradient_clip_val and optimizer.defaults.get("fused")):
            self.clip_gradients(optimizer, gradient_clip_val, gradient_clip_algorithm)
            return
        precision_plugin = self.trainer.precision_plugin
        if scaler := getattr(precision_plugin, "scaler", None):
            scaler.unscale_(optimizer)
        if gradient_clip_algorithm == "value":
            precision_plugin.clip_grad_by_value(optimizer, gradient_clip_val)
        else:
            precision_plugin.clip_grad_by_norm(optimizer, gradient_clip_val)

    def optimizer_step(
        self,
        epoch: int,
        batch_idx: int,
        optimizer: Any,
        optimizer_closure: Callable[[], Any] | None = None,
    ) -> None:
        """timm's Muon updates in bfloat16, which takes seconds where that type is emulated."""
        is_muon = "Muon" in type(optimizer).__name__
        if not is_muon or hardware.select_dtype(self.device.type) == torch.bfloat16:
            optimizer.step(closure=optimizer_closure)
            return
        with ExitStack() as stack:

            def run_closure() -> Any:
                loss = optimizer_closure() if optimizer_closure else None
                stack.enter_context(_Float32Mode())  # After the forward and backward passes.
                return loss

            optimizer.step(closure=run_closure)


class _Float32Mode(TorchFunctionMode):
    """Replaces the keyword argument `dtype=torch.bfloat16` with float32."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if kwargs and kwargs.get("dtype") is torch.bfloat16:
            kwargs = kwargs | {"dtype": torch.float32}
        return func(*args, **kwargs or {})
