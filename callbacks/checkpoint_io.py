"""The checkpoint plugin of the CLI's Trainer."""

from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins.io import TorchCheckpointIO

from kinelens.errors import InputError
from kinelens.formats.atomic import write_atomically


class AtomicCheckpointIO(TorchCheckpointIO):
    """Replaces a checkpoint atomically, and keeps local paths out of it."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: str | Path, storage_options: Any = None
    ) -> None:
        # The state of a user's ModelCheckpoint holds local paths.
        states = checkpoint.get("callbacks", {}).items()
        checkpoint["callbacks"] = {key: state for key, state in states if "dirpath" not in state}
        try:
            with (
                write_atomically(Path(path), timeout_seconds=30, is_durable=True) as temporary_path,
                temporary_path.open("wb") as file,
            ):
                torch.save(checkpoint, file)
        except RuntimeError as error:  # torch.save reports a full disk as a RuntimeError.
            raise InputError(f"{path}: cannot be written. Is the disk full?") from error
