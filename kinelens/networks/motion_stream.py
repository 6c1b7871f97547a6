"""A small 3D CNN on frame differences."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_INPUT_SIZE = 56


class MotionStream(nn.Module):
    """Classifies the differences between consecutive frames.

    A static background cancels out, which separates actions whose single frames are similar.
    """

    def __init__(self, num_classes: int, channels: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            _build_conv_block(2, channels, (1, 2, 2)),  # (B, C, T-1, 28, 28)
            _build_conv_block(channels, 2 * channels, (1, 2, 2)),  # (B, 2C, T-1, 14, 14)
            _build_conv_block(2 * channels, 2 * channels, (1, 1, 1)),
            _build_conv_block(2 * channels, 4 * channels, (1, 2, 2)),  # (B, 4C, T-1, 7, 7)
            _build_conv_block(4 * channels, 4 * channels, (1, 1, 1)),
        )
        self.classifier = nn.Sequential(nn.Dropout(dropout), nn.Linear(4 * channels, num_classes))

    @staticmethod
    def downsample(frames: Tensor) -> Tensor:
        """Resize `frames` (N, 3, H, W) to this network's input size."""
        return F.adaptive_avg_pool2d(frames, _INPUT_SIZE)

    def forward(self, frames: Tensor) -> Tensor:
        """`frames` (B, T, 3, 56, 56) come from `downsample`."""
        differences = frames.diff(dim=1) if frames.shape[1] > 1 else torch.zeros_like(frames)
        signed_change = differences.mean(dim=2)  # (B, T-1, 56, 56)
        absolute_change = differences.abs().amax(dim=2)
        # Dividing by each clip's contrast makes the input independent of the exposure.
        contrast = frames.mean(dim=2).std(dim=(1, 2, 3), keepdim=True) + 0.02
        if self.training:  # A random sign makes the stream invariant to contrast polarity.
            signed_change = signed_change * torch.randn_like(contrast).sign()
        changes = torch.stack([signed_change, absolute_change], dim=1)
        inputs = (changes * 2 / contrast[:, None]).tanh()
        features = self.layers(inputs.contiguous(memory_format=torch.channels_last_3d))
        return self.classifier(features.amax(dim=(3, 4)).mean(dim=2))


def _build_conv_block(
    in_channels: int, out_channels: int, stride: tuple[int, int, int]
) -> nn.Module:
    return nn.Sequential(
        nn.Conv3d(in_channels, out_channels, 3, stride, padding=1, bias=False),
        nn.BatchNorm3d(out_channels),
        nn.ReLU(inplace=True),
    )
