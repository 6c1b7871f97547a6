"""An early estimate of the training time on a CPU."""

import logging
import math
import time
from typing import Any

from lightning import Callback, LightningModule, Trainer

from lightning_modules.optimization import count_steps

logger = logging.getLogger(__name__)

_MEASUREMENT_SECONDS = 5.0


class TimeEstimate(Callback):
    """Extrapolates from the first steps, and suggests `cpu_config` if there is one."""

    def __init__(self, cpu_config: str | None) -> None:
        self._cpu_config = cpu_config
        self._start_time = 0.0
        self._batch_count = 0
        self._planned_steps = 0.0
        self._is_done = False

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        completed_steps, total_steps = count_steps(trainer)
        self._planned_steps = total_steps - completed_steps
        self._is_done = pl_module.device.type != "cpu" or total_steps == math.inf
        if self._cpu_config and not self._is_done:
            logger.info(
                "This recipe is meant for a GPU. Timing its first steps on this CPU; "
                f"for one that trains on a laptop, use --config {self._cpu_config}"
            )
        self._start_time = time.perf_counter()

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        self._batch_count += 1
        elapsed_seconds = time.perf_counter() - self._start_time
        is_last_batch = trainer.is_last_batch or trainer.global_step == trainer.max_steps
        if self._is_done or (elapsed_seconds < _MEASUREMENT_SECONDS and not is_last_batch):
            return
        self._is_done = True
        step_count = self._batch_count / trainer.accumulate_grad_batches
        remaining_steps = math.ceil(self._planned_steps - step_count)
        step_seconds = elapsed_seconds / step_count
        duration = _format_approximate_duration(remaining_steps * step_seconds)
        logger.info(
            f"On this CPU, training will take about {duration} "
            f"({remaining_steps:,} more steps at {step_seconds:.2f} s, excluding validation)."
        )


def _format_approximate_duration(seconds: float) -> str:
    for unit, unit_seconds in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * unit_seconds:
            return f"{seconds / unit_seconds:.0f} {unit}"
    return f"{seconds:.0f} seconds"
