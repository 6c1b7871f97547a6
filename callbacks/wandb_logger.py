"""The logger of a run's W&B record."""

from typing import Any

import wandb
from lightning.pytorch.loggers import WandbLogger


class RunLogger(WandbLogger):
    """`uploads_examples` tells the callbacks whether the user requested clips or faces in W&B."""

    def __init__(self, run: wandb.Run, uploads_examples: bool, **logger_args: Any) -> None:
        super().__init__(experiment=run, save_dir=run.settings.root_dir, **logger_args)
        self.uploads_examples = uploads_examples

    def log_hyperparams(self, *args: Any, **kwargs: Any) -> None:
        """Hyperparameters hold local paths. The run already has the config without them."""
