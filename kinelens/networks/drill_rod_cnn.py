"""The drill-rod 3D CNN (Dang et al., 2020)."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from kinelens.networks.base import Network
from kinelens.networks.winograd import use_winograd


class DrillRodCNN(Network):
    """Two pairs of 3×3×3 convolutions, each followed by pooling, then two linear layers.

    Args:
        num_classes: Set from the data.
        frames: The number of frames in a clip. Set from the data.
        size: The frames' width and height. Set from the data.
        batch_norm: Apply batch normalization after each convolution.
        grey: Convert the input to grayscale.
    """

    def __init__(
        self,
        num_classes: int,
        frames: int = 10,
        size: int = 32,
        batch_norm: bool = True,
        grey: bool = False,
    ) -> None:
        super().__init__()
        self.grayscale = grey

        def build_conv_block(in_channels: int, out_channels: int) -> nn.Module:
            return nn.Sequential(
                nn.Conv3d(in_channels, out_channels, 3, padding=1, bias=not batch_norm),
                nn.BatchNorm3d(out_channels) if batch_norm else nn.Identity(),
                nn.ReLU(inplace=True),
            )

        self.features = nn.Sequential(
            build_conv_block(1 if grey else 3, 32),
            build_conv_block(32, 32),
            _SamePool(),  # (B, 32, 4, 11, 11) for the paper's input
            nn.Dropout(0.25),
            build_conv_block(32, 64),
            build_conv_block(64, 64),
            _SamePool(),  # (B, 64, 2, 4, 4)
            nn.Dropout(0.25),
        )
        position_count = math.ceil(frames / 9) * math.ceil(size / 9) ** 2
        self.classifier = nn.Sequential(
            nn.Flatten(),
            nn.Linear(64 * position_count, 512),
            nn.ReLU(inplace=True),
            nn.Dropout(0.5),
            nn.Linear(512, num_classes),
        )

    def forward_features(self, clips: Tensor) -> Tensor:
        if self.grayscale:
            clips = clips[:, :1] * 0.299 + clips[:, 1:2] * 0.587 + clips[:, 2:] * 0.114
        with use_winograd(self, clips):
            return self.features((clips * 4 - 2).contiguous(memory_format=torch.channels_last_3d))

    def forward(self, clips: Tensor) -> Tensor:
        return self.classifier(self.forward_features(clips))


class _SamePool(nn.Module):
    """3×3×3 max pooling with stride 3 and 'same' padding: a dimension of size n becomes ⌈n / 3⌉."""

    def forward(self, features: Tensor) -> Tensor:
        padding = [-size % 3 // 2 for size in features.shape[2:]]
        # CPU autocast would upcast the input; upcasting the smaller output gives the same values.
        needs_upcast = features.is_cpu and torch.is_autocast_enabled("cpu")
        with torch.autocast("cpu", enabled=False):
            pooled = F.max_pool3d(features, 3, 3, padding, ceil_mode=True)
        return pooled.float() if needs_upcast else pooled
