"""A pretrained image backbone with a temporal head."""

from collections.abc import Mapping
from typing import Self

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from kinelens.networks.base import Network
from kinelens.networks.motion_stream import MotionStream
from kinelens.networks.timm_backbone import TimmBackbone


class TemporalHead(nn.Module):
    """A linear classifier on the mean feature and a convolution over the deviations from it."""

    def __init__(
        self, width: int, num_classes: int, dropout: float, hidden_width: int = 128
    ) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        # `over_time` is the temporal convolution's state-dict key in stored checkpoints.
        self.over_time = nn.Conv1d(width, hidden_width, 3, padding=1)
        self.classifier = nn.Linear(width + hidden_width, num_classes)
        nn.init.zeros_(self.classifier.weight)

    def forward(self, features: Tensor) -> Tensor:
        features = F.layer_norm(features, features.shape[-1:])  # (B, T, C)
        mean = features.mean(dim=1, keepdim=True)
        deviations = (features - mean).transpose(1, 2)  # (B, C, T)
        temporal_features = self.over_time(deviations).relu().mean(dim=2)  # (B, hidden_width)
        return self.classifier(self.dropout(torch.cat([mean.squeeze(1), temporal_features], dim=1)))


class FrameClassifier(Network):
    """A timm model for single frames, with an optional motion stream.

    Args:
        num_classes: Set from the data.
        backbone: A timm model name. Its weights come from `model.pretrained` or `model.weights`.
        tuned_layers: The number of final backbone blocks to train. 0 freezes the backbone.
        frame_step: The backbone's temporal stride. The motion stream takes every frame.
        train_frames: In training, sample this many of the backbone's frames, to save time.
        motion_channels: The motion stream's base width. 0 disables the stream.
        motion_weight: The motion stream's weight in the fused logits.
        dropout: The dropout probability before the classifiers.
    """

    def __init__(
        self,
        num_classes: int,
        backbone: str = "resnet18",
        tuned_layers: int = 0,
        frame_step: int = 1,
        train_frames: int | None = None,
        motion_channels: int = 0,
        motion_weight: float = 0.5,
        dropout: float = 0.3,
    ) -> None:
        super().__init__()
        self.frame_step, self.train_frames = frame_step, train_frames
        self.motion_weight = motion_weight
        self.backbone = TimmBackbone(backbone, pooled=True)
        model = self.backbone.model
        layers = timm.models.group_parameters(model, model.group_matcher(), return_values=True)
        for layer_index, parameters in layers.items():
            for parameter in parameters:
                parameter.requires_grad_(layer_index > max(layers) - tuned_layers)
        self.head = TemporalHead(self.backbone.width, num_classes, dropout)
        self.motion = (
            MotionStream(num_classes, motion_channels, dropout) if motion_channels else None
        )
        self.train()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.backbone.eval()  # A batch has too few clips to estimate normalization statistics.
        return self

    def load_pretrained(self, weights: Mapping[str, Tensor]) -> None:
        self.backbone.load_pretrained(weights)

    def forward(self, clips: Tensor) -> Tensor:
        frames = clips.transpose(1, 2)  # (B, T, 3, H, W)
        sampled_frames = self._sample_frames(frames)
        features = self.backbone(sampled_frames.flatten(0, 1)).unflatten(
            0, sampled_frames.shape[:2]
        )
        if self.motion is None:
            return self.head(features)
        downsampled_frames = self.motion.downsample(frames.flatten(0, 1)).unflatten(
            0, frames.shape[:2]
        )
        return self._fuse_logits(self.head(features), self.motion(downsampled_frames))

    def forward_windows(self, frames: Tensor, windows: Tensor) -> Tensor:
        """Classify `windows` (B, T) of indices into `frames` (N, 3, H, W).

        The backbone processes a frame once, however many windows contain it.
        """
        unique_indices, inverse_indices = self._sample_frames(windows).unique(return_inverse=True)
        appearance_logits = self.head(self.backbone(frames[unique_indices])[inverse_indices])
        if self.motion is None:
            return appearance_logits
        motion_logits = self.motion(self.motion.downsample(frames)[windows])
        return self._fuse_logits(appearance_logits, motion_logits)

    def _sample_frames(self, sequences: Tensor) -> Tensor:
        """Select the backbone's time steps from `sequences` (B, T, ...)."""
        sampled_frames = sequences[
            :, min(self.frame_step, sequences.shape[1]) // 2 :: self.frame_step
        ]
        if not (self.training and self.train_frames):
            return sampled_frames
        permutation = torch.randperm(sampled_frames.shape[1], device=sampled_frames.device)
        return sampled_frames[:, permutation[: self.train_frames].sort().values]

    def _fuse_logits(self, appearance_logits: Tensor, motion_logits: Tensor) -> Tensor:
        if self.training:
            # Each stream has its own loss; with a joint loss, the pretrained stream dominates.
            return torch.stack([appearance_logits, motion_logits])  # (2, B, classes)
        return appearance_logits.lerp(motion_logits, self.motion_weight)
