"""The model interfaces that lesson assessment depends on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinelens.detection.finder import Finder
from kinelens.media.frame import Pixels
from kinelens.runs.metadata import CheckpointMetadata


@dataclass(frozen=True)
class CropClassifier:
    """`predict` maps RGB crops (N, size, size, 3) to probabilities (N, classes).

    A behaviour model may add each head's yaw as a last column. `detect_faces` maps the same
    crops to a mask (N,) of those that an expression model should classify.
    """

    predict: Callable[[Pixels], NDArray[np.float32]]
    class_names: list[str]
    size: int
    demo: bool = False
    is_starter: bool = False
    digest: str | None = None
    metadata: CheckpointMetadata | None = None
    detect_faces: Callable[[Pixels], NDArray[np.bool_]] | None = None


@dataclass(frozen=True)
class LessonModels:
    """If `expression` is None, faces are not classified."""

    finder: Finder
    behaviour: CropClassifier
    expression: CropClassifier | None = None

    def get_model_ids(self) -> dict[str, str | None]:
        return {
            "finder": self.finder.get_model_id(),
            "behaviour": self.behaviour.digest,
            "expression": self.expression.digest if self.expression else None,
        }
