"""Checks whether a crop shows a face. An expression model labels any image, even a blank one."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from kinelens.inference.image_model import OnnxRunner
from kinelens.runs.checkpoint import STARTER_DIRECTORY
from kinelens.runs.metadata import CheckpointMetadata


def requires_face(metadata: CheckpointMetadata) -> bool:
    """The starter and its fine-tuned models know only faces, so they reject other images."""
    return metadata.recipe.startswith("starter_expression")


def detect_face_presence(crops: np.ndarray) -> NDArray[np.bool_]:
    """Return a mask (N,) for grayscale crops (N, 1, H, W), which are uint8 or in 0..1."""
    images = crops / 255 if crops.dtype == np.uint8 else crops
    return _load_runner()(images.astype(np.float32)) > 0


@cache
def _load_runner() -> OnnxRunner:
    return OnnxRunner((STARTER_DIRECTORY / "face_presence.onnx").read_bytes())
