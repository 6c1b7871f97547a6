"""A learning-rate schedule that scales to the length of the run."""

import math

from torch import Tensor
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler


class WarmupCosine(LRScheduler):
    """Linear warmup over the first `warmup` fraction of the steps, then cosine decay to zero."""

    def __init__(self, optimizer: Optimizer, warmup: float = 0.1) -> None:
        self.warmup = warmup
        self.total_steps = 1
        super().__init__(optimizer)

    def set_progress(self, completed_steps: int, total_steps: int) -> None:
        self.last_epoch, self.total_steps = completed_steps, max(total_steps, 1)
        for group, learning_rate in zip(self.optimizer.param_groups, self.get_lr(), strict=True):
            group["lr"] = learning_rate

    def get_lr(self) -> list[float | Tensor]:
        progress = min((self.last_epoch + 0.5) / self.total_steps, 1.0)
        if progress < self.warmup:
            factor = progress / self.warmup
        else:
            decay_progress = (progress - self.warmup) / max(1 - self.warmup, 1e-9)
            factor = (1 + math.cos(math.pi * decay_progress)) / 2
        return [learning_rate * factor for learning_rate in self.base_lrs]
