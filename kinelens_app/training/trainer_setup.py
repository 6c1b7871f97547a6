"""The Trainer arguments that the CLI derives from the hardware and the environment."""

import os
import sys
from typing import Any

import torch
from lightning.pytorch.callbacks import ProgressBar, TQDMProgressBar
from lightning.pytorch.plugins import TorchSyncBatchNorm
from lightning.pytorch.plugins.environments import ClusterEnvironment, LightningEnvironment
from timm.layers import convert_sync_batchnorm
from torch import nn

from callbacks.checkpoint_io import AtomicCheckpointIO
from kinelens.errors import InputError
from kinelens.inference.hardware import detect_accelerator, select_dtype

_PRECISIONS = {torch.bfloat16: "bf16-mixed", torch.float16: "16-mixed", torch.float32: "32-true"}


def select_hardware_args(accelerator: str, precision: str | None) -> dict[str, Any]:
    """Return the Trainer's `accelerator` and `precision`, resolving `auto` and None."""
    accelerator = detect_accelerator() if accelerator == "auto" else accelerator
    device_type = "cuda" if accelerator == "gpu" else accelerator
    if device_type == "cuda" and not torch.cuda.is_available():
        raise InputError(f"--trainer.accelerator is {accelerator}, but PyTorch finds no CUDA GPU.")
    precision = precision or _PRECISIONS[select_dtype(device_type)]
    return {"accelerator": accelerator, "precision": precision}


def derive_trainer_args(trainer_args: dict[str, Any], callbacks: list[Any]) -> dict[str, Any]:
    """Return the overrides for the configured `trainer_args`, with `callbacks` as all callbacks."""
    if any(name in str(trainer_args["strategy"]) for name in ("spawn", "fork", "notebook")):
        raise InputError(
            "The command line cannot use spawned or forked strategies; use --trainer.strategy ddp."
        )
    overrides = select_hardware_args(trainer_args["accelerator"], trainer_args["precision"])
    if trainer_args["benchmark"] is None and not trainer_args["deterministic"]:
        overrides["benchmark"] = True  # cuDNN autotuning: there are few input shapes.
    plugins = [AtomicCheckpointIO(), *to_list(trainer_args["plugins"])]
    if trainer_args["sync_batchnorm"]:
        plugins.append(_TimmSyncBatchNorm())
    # Lightning would leave it to SLURM to start the processes, though it starts only one.
    is_single_slurm_task = os.environ.get("SLURM_NTASKS") == "1" and "RANK" not in os.environ
    if is_single_slurm_task and not any(isinstance(p, ClusterEnvironment) for p in plugins):
        plugins.append(LightningEnvironment())
    has_progress_bar = any(isinstance(callback, ProgressBar) for callback in callbacks)
    if trainer_args["enable_progress_bar"] is not False and not has_progress_bar:
        # Lightning's default Rich bar writes nothing to a log file.
        callbacks = [*callbacks, _ProgressBar(refresh_rate=1 if sys.stdout.isatty() else 20)]
    return overrides | {"plugins": plugins, "callbacks": callbacks}


def to_list(value: Any) -> list[Any]:
    """Normalize a Trainer argument that is an object, a list, None or a boolean.

    Of several objects with one class or `state_key`, the last is kept.
    """
    values = value if isinstance(value, list) else [value]
    objects = [item for item in values if not isinstance(item, bool | None)]
    return list({getattr(item, "state_key", type(item)): item for item in objects}.values())


class _TimmSyncBatchNorm(TorchSyncBatchNorm):
    """PyTorch's conversion drops the activation of timm's `BatchNormAct2d`."""

    def apply(self, model: nn.Module) -> nn.Module:
        return convert_sync_batchnorm(model)

    def revert(self, model: nn.Module) -> nn.Module:
        """Lightning's reversion drops it too. In eval mode the synchronized layers are local."""
        return model


class _ProgressBar(TQDMProgressBar):
    def get_metrics(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        metrics = super().get_metrics(*args, **kwargs)
        return {name: value for name, value in metrics.items() if name != "v_num"}
