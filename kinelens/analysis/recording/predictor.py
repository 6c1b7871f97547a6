"""The interface between the analyses and a model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from kinelens.analysis.recording.model import StepLimits, TimeRange
from kinelens.analysis.recording.progress import ArrayStore
from kinelens.analysis.recording.sampling import FrameSampler
from kinelens.analysis.recording.thumbnails import Thumbnails
from kinelens.media.frame import Pixels
from kinelens.media.region import Region


@runtime_checkable
class CacheableScorer(Protocol):
    """A `Predictor.score` whose results can be stored. Replacing it also removes the cache."""

    def open_store(self, paths: Sequence[Path]) -> ArrayStore:
        """Return entries that are specific to this scorer and to the content of `paths`."""


@dataclass(frozen=True)
class Predictor:
    """A model with its class names and input shape.

    Args:
        score: Maps images (N, size, size, 3) and windows (B, frames) of indices into them to
            probabilities (B, classes), which are all zero where the footage is unlike the
            training data. Windows overlap, so a 2D encoder can run once per image.
        digest: Identifies the model's weights.
        is_training_region: `region` comes from the checkpoint, so it refers to other footage.
    """

    score: Callable[[Pixels, NDArray[np.int64]], NDArray[np.float32]]
    class_names: list[str]
    frames: int
    size: int
    clip_seconds: float
    region: Region | None = None
    demo: bool = False
    digest: str | None = None
    is_training_region: bool = False
    step_limits: Mapping[str, StepLimits] = field(default_factory=dict)


@dataclass(frozen=True)
class SequencePredictor:
    """A temporal model. The fields that `Predictor` also has mean the same.

    Args:
        create_sampler: Returns a sampler whose samples have `features`.
        score: Maps consecutive features (T, width) to probabilities (T, classes), which are all
            zero where the footage is unlike the training data.
        context_size: The number of samples to each side that can influence a score.
        clip_seconds: The duration of a short step in the training data.
        unchecked: The classes come from descriptions, so no labelled data has measured them.
    """

    create_sampler: Callable[[Sequence[Path], Thumbnails | None, TimeRange], FrameSampler]
    score: Callable[[NDArray[np.float16]], NDArray[np.float32]]
    class_names: list[str]
    sample_seconds: float
    context_size: int
    clip_seconds: float
    step_limits: Mapping[str, StepLimits]
    region: Region | None = None
    demo: bool = False
    digest: str | None = None
    is_training_region: bool = False
    unchecked: bool = False


type AnyPredictor = Predictor | SequencePredictor
