"""A clip model's calibrated confidence, rejection of unfamiliar footage, and step limits."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional as F

from kinelens.analysis.recording.model import StepLimits
from kinelens.analysis.rods.step_limits import fit_step_limits
from kinelens.networks.calibration import fit_temperature
from kinelens.predictions import Predictions

_FAMILIARITY_QUANTILE = 0.02
# Validation clips that resemble the training clips closely must not set a stricter threshold.
_MAX_FAMILIARITY_THRESHOLD = 0.5
_DISTANCE_MARGIN = 1.5
_MAX_SMOOTHING = 0.1  # More would keep a clear step below the fixed confidence thresholds.


@dataclass(frozen=True)
class ClipCalibration:
    """All fields are CPU tensors. None describes a single clip.

    Args:
        center: The mean training embedding (width,).
        prototypes: Each class's mean direction from `center` (classes, width). Zero for a class
            without training clips, which is never rejected.
        class_means: Each class's mean offset from `center` (classes, width).
        temperature: The divisor of the logits.
        min_familiarity: A clip with a lower `compute_familiarity` is rejected.
        max_distance: So is a clip whose embedding is farther from every class mean.
        step_limits: Each class's `StepLimits`, one row each.
    """

    center: Tensor
    prototypes: Tensor
    class_means: Tensor
    temperature: Tensor
    min_familiarity: Tensor
    max_distance: Tensor
    step_limits: Tensor

    @classmethod
    def fit(
        cls,
        training_embeddings: Tensor,
        training_labels: Tensor,
        held_out: Predictions,
        held_out_embeddings: Tensor,
        durations: Mapping[str, Sequence[float]],
    ) -> ClipCalibration:
        """`durations` are the seconds of each class's labelled steps."""
        logits, labels = held_out.logits.float(), held_out.labels
        clip_count, class_count = logits.shape
        center = training_embeddings.mean(dim=0)
        directions = F.normalize(training_embeddings - center)
        weights = F.normalize(F.one_hot(training_labels, class_count).T.float(), p=1)
        prototypes = F.normalize(weights @ directions)
        class_means = weights @ (training_embeddings - center)
        offsets = torch.cat([training_embeddings, held_out_embeddings]) - center
        largest_distance = torch.cdist(offsets, class_means).amin(dim=1).max()
        # The lower bound accepts a mixture of two classes, however compact each one is.
        max_distance = max(_DISTANCE_MARGIN * largest_distance, class_means.norm(dim=1).mean())
        # Platt's smoothed targets keep a validation set without errors from implying certainty.
        smoothing = min(class_count / (clip_count + class_count), _MAX_SMOOTHING)
        targets = F.one_hot(labels, class_count) * (1 - smoothing) + smoothing / class_count
        temperature = torch.tensor(fit_temperature(logits, targets))
        probabilities = (logits / temperature).softmax(dim=1)
        limits = [
            fit_step_limits(probabilities[labels == index, index].tolist(), durations.get(name, ()))
            for index, name in enumerate(held_out.class_names)
        ]
        calibration = cls(
            center,
            prototypes,
            class_means,
            temperature,
            torch.zeros(()),
            max_distance,
            torch.tensor(limits),
        )
        familiarity = calibration.compute_familiarity(logits, held_out_embeddings)
        margin = 1 - 1 / math.sqrt(clip_count)  # Few clips underestimate the spread.
        threshold = margin * familiarity.quantile(_FAMILIARITY_QUANTILE)
        return replace(calibration, min_familiarity=threshold.clamp(0, _MAX_FAMILIARITY_THRESHOLD))

    def compute_familiarity(self, logits: Tensor, embeddings: Tensor) -> Tensor:
        """Return the cosine similarity to the nearest prototype times the raw confidence, in 0..1.

        The similarity detects other scenes, on which a network may be confident. The confidence
        detects unknown actions whose embeddings lie between those of known ones.
        """
        confidence = logits.softmax(dim=1).amax(dim=1)
        similarity = (F.normalize(embeddings - self.center) @ self.prototypes.T).amax(dim=1)
        return confidence * similarity.clamp(min=0)

    def compute_probabilities(self, logits: Tensor, embeddings: Tensor) -> Tensor:
        """Return (B, classes) calibrated probabilities, which are all zero for a rejected clip."""
        is_rejected = self.compute_familiarity(logits, embeddings) < self.min_familiarity
        distances = torch.cdist(embeddings - self.center, self.class_means).amin(dim=1)
        is_rejected |= distances > self.max_distance
        is_rejected &= self.prototypes.any(dim=1)[logits.argmax(dim=1)]
        return (logits / self.temperature).softmax(dim=1) * ~is_rejected[:, None]

    def get_step_limits(self, class_names: Sequence[str]) -> dict[str, StepLimits]:
        rows = zip(class_names, self.step_limits.tolist(), strict=True)
        return {name: StepLimits(*row) for name, row in rows}
