"""Attention-weighted fusion and classification of a face network's branches."""

from typing import NamedTuple

import torch
from torch import Tensor, nn


class BranchOutputs(NamedTuple):
    logits: Tensor  # (B, classes)
    branch_logits: Tensor  # (B, branches, classes)
    attention: Tensor  # (B, branches), each in 0..1


class BranchAttention(nn.Module):
    """q = sigmoid(W2 relu(W1 F)) for each branch; the classifier's input is Σ q·F / Σ q."""

    def __init__(
        self, width: int, num_classes: int, dropout: float, hidden_width: int = 64
    ) -> None:
        super().__init__()
        # `weigh` is the attention MLP's state-dict key in stored checkpoints.
        self.weigh = nn.Sequential(
            nn.Linear(width, hidden_width), nn.ReLU(), nn.Linear(hidden_width, 1)
        )
        self.classifier = nn.Sequential(nn.Dropout(dropout), nn.Linear(width, num_classes))

    def forward(self, features: Tensor) -> BranchOutputs:
        # 16-bit precision cannot resolve the margin loss's margin of a few hundredths.
        with torch.autocast(features.device.type, enabled=False):
            features = features.float()  # (B, branches, C)
            attention = self.weigh(features).sigmoid()  # (B, branches, 1)
            fused = (attention * features).sum(dim=1) / attention.sum(dim=1).clamp(min=1e-12)
            return BranchOutputs(
                self.classifier(fused), self.classifier(features), attention.squeeze(2)
            )
