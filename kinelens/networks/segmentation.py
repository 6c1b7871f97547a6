"""The temporal model: a frame encoder, an ensemble of TCNs, and their calibration."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn

from kinelens.networks.base import Network
from kinelens.networks.calibration import NoveltyDetector
from kinelens.networks.frame_encoder import FrameEncoder
from kinelens.networks.temporal import (
    DilatedResidualLayer,
    EnsembleLinear,
    compute_moving_average,
    drop_channels,
)

_LOGIT_RADIUS, _NOVELTY_RADIUS = 2, 7
"""Scores are averaged over this many frames to each side, except in training."""


class FrameScores(NamedTuple):
    """`logits` (..., classes), and `novelty` (..., 2): unfamiliar motion and appearance."""

    logits: Tensor
    novelty: Tensor


class TemporalSegmenter(Network):
    """Labels every frame of a recording from the features of the frames around it.

    Args:
        backbone: The timm model that encodes each frame.
        dropped_stages: The number of its final stages to remove.
        grid: Its feature map is pooled to `grid` × `grid` cells.
        motion_grid: The same for optical flow.
        members: The size of the ensemble, and the number of cross-validation folds.
        channels: The width of each member.
        layers: Its dilated layers. Together they see 2 ** `layers` - 1 frames to each side.
        mean_radius: Appearance is taken relative to its mean over this many frames to each side.
        feature_dropout: The probability of dropping an input feature for a whole sequence.
        dropout: The dropout probability in the dilated layers.
    """

    feature_mean: Tensor
    feature_std: Tensor
    temperature: Tensor
    novelty_thresholds: Tensor
    step_limits: Tensor
    """Per class: a step's minimum confidence, and its minimum and maximum duration in seconds."""

    def __init__(
        self,
        num_classes: int,
        backbone: str = "mobilenetv3_large_100.ra_in1k",
        dropped_stages: int = 1,
        grid: int = 4,
        motion_grid: int = 7,
        members: int = 4,
        channels: int = 64,
        layers: int = 6,
        mean_radius: int = 75,
        feature_dropout: float = 0.5,
        dropout: float = 0.2,
    ) -> None:
        super().__init__()
        if members < 2 or min(grid, motion_grid, channels, layers, mean_radius) < 1:
            raise ValueError("members must be at least 2, and the other sizes at least 1")
        self.encoder = encoder = FrameEncoder(backbone, dropped_stages, grid, motion_grid)
        self.member_count, self.mean_radius = members, mean_radius
        self.feature_dropout = feature_dropout
        self.context_size = mean_radius + 2**layers + _NOVELTY_RADIUS
        """The number of frames to each side that can influence a frame's scores."""
        self.appearance_projection = EnsembleLinear(members, encoder.appearance_width, channels)
        self.motion_projection = EnsembleLinear(members, encoder.motion_width, channels)
        self.layers = nn.Sequential(
            *(DilatedResidualLayer(members, channels, 2**i, dropout) for i in range(layers))
        )
        self.classifier = EnsembleLinear(members, channels, num_classes)
        self.motion_discriminator = EnsembleLinear(members, channels, 1)
        self.detectors = nn.ModuleList(
            NoveltyDetector(encoder.backbone.width) for _ in range(members)
        )
        width = encoder.appearance_width + encoder.motion_width
        self.register_buffer("feature_mean", torch.zeros(width))
        self.register_buffer("feature_std", torch.ones(width))
        self.register_buffer("temperature", torch.ones(()))
        self.register_buffer("novelty_thresholds", torch.full((2,), 1e6))
        self.register_buffer("step_limits", torch.tensor([0.5, 0, 1e6]).repeat(num_classes, 1))

    def load_pretrained(self, weights: Mapping[str, Tensor]) -> None:
        self.encoder.backbone.load_pretrained(weights)

    def forward(self, clips: Tensor) -> Tensor:
        """Map RGB clips (B, 3, T, H, W) in 0..1 to the `score_features` of their frames."""
        frames = clips.transpose(1, 2)
        previous_frames = torch.cat([frames[:, :1], frames], dim=1)[:, :-1]
        features = self.encoder(frames.flatten(0, 1), previous_frames.flatten(0, 1))
        return self.score_features(features.unflatten(0, frames.shape[:2]))

    def score_features(self, features: Tensor) -> Tensor:
        """Map features (B, T, width) to (B, T, classes + 1): calibrated logits, then novelty.

        A frame whose novelty is positive is unlike the training data.
        """
        logits, novelty = (scores.mean(dim=0) for scores in self.score_members(features))
        excess = (novelty - self.novelty_thresholds).amax(dim=-1, keepdim=True)
        return torch.cat([logits / self.temperature, excess], dim=-1)

    def score_members(self, features: Tensor) -> FrameScores:
        """Return each member's uncalibrated scores (members, B, T, ...) of the same features."""
        features = features.float()
        logits, motion_novelty = self.run_members(self.standardize(features)[None])
        embeddings = self.embed_appearance(features)
        distances = torch.stack([detector(embeddings) for detector in self.detectors])
        novelty = torch.stack([motion_novelty, (distances + 1e-3).log()], dim=-1)
        return FrameScores(
            compute_moving_average(logits, _LOGIT_RADIUS),
            compute_moving_average(novelty, _NOVELTY_RADIUS),
        )

    def run_members(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Map standardized features (members or 1, B, T, width) to class and novelty logits."""
        features = features.expand(self.member_count, -1, -1, -1)
        if self.training:
            features = drop_channels(features, self.feature_dropout)
        appearance, motion = self.split_features(features)
        appearance = self.appearance_projection(appearance)
        # A local mean removes the background without a pass over the whole recording.
        appearance = appearance - compute_moving_average(appearance, self.mean_radius)
        hidden = self.layers(appearance + self.motion_projection(motion))
        return self.classifier(hidden), self.motion_discriminator(hidden).squeeze(-1)

    def standardize(self, features: Tensor) -> Tensor:
        return (features - self.feature_mean).div_(self.feature_std)

    def split_features(self, features: Tensor) -> list[Tensor]:
        """Return views of the appearance part and the motion part."""
        return list(features.split([self.encoder.appearance_width, self.encoder.motion_width], -1))

    def embed_appearance(self, features: Tensor) -> Tensor:
        """Average the appearance features over the grid."""
        appearance, _ = self.split_features(features)
        return appearance.unflatten(-1, (self.encoder.grid**2, -1)).mean(dim=-2)

    def fit_statistics(self, features: Tensor, fold_indices: Tensor) -> None:
        """Fit to training features (N, width). Member i's detector does not see fold i."""
        cell_counts = (self.encoder.grid**2, self.encoder.motion_grid**2)
        stds, means = [], []
        for part, cell_count in zip(self.split_features(features), cell_counts, strict=True):
            std, mean = torch.std_mean(part.reshape(len(part) * cell_count, -1), 0, correction=0)
            stds.append(std.repeat(cell_count) + 1e-3)
            means.append(mean.repeat(cell_count))
        self.feature_mean.copy_(torch.cat(means))
        self.feature_std.copy_(torch.cat(stds))
        embeddings = self.embed_appearance(features)
        for member_index, detector in enumerate(self.detectors):
            assert isinstance(detector, NoveltyDetector)
            detector.fit(embeddings[fold_indices != member_index])
