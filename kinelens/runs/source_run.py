"""The run that a resumed, evaluated or fine-tuned checkpoint came from."""

from dataclasses import dataclass
from pathlib import Path

from kinelens.runs.metadata import CheckpointMetadata


@dataclass(frozen=True)
class SourceRun:
    """What a DataModule needs to know about a checkpoint's training data.

    Args:
        metadata: The checkpoint's metadata.
        root: The run's data root, if the checkpoint is in its run directory.
        split_file: The split saved in that run directory.
        is_parent: The checkpoint is being fine-tuned, not resumed or evaluated.
    """

    metadata: CheckpointMetadata
    root: Path | None = None
    split_file: Path | None = None
    is_parent: bool = False
