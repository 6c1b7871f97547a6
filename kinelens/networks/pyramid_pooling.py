"""Spatio-temporal pyramid pooling."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class PyramidPooling(nn.Module):
    """Max-pools a feature map of any length and size into a fixed number of bins."""

    def __init__(self, bins: Sequence[int]) -> None:
        super().__init__()
        self.bins = tuple(bins)
        self.bin_count = sum(count**3 for count in bins)

    def forward(self, features: Tensor) -> Tensor:
        features = features.contiguous()
        levels = [F.adaptive_max_pool3d(features, count).flatten(1) for count in self.bins]
        # Adjacent bins are highly correlated. Without the division, they would multiply the
        # classifier's effective learning rate by `bin_count`.
        return torch.cat(levels, dim=1) / self.bin_count  # (B, C × bin_count)
