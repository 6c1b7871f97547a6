"""A classifier for the behaviour of the student at the center of a crop."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from kinelens.networks.base import Network
from kinelens.networks.timm_backbone import TimmBackbone


class BehaviourNetwork(Network):
    """Maps RGB crops (B, 3, S, S) in 0..1 to logits.

    Args:
        num_classes: Set from the data.
        backbone: A timm model name. Its weights come from `model.pretrained` or `model.weights`.
        dropped_stages: The number of final backbone stages to remove.
        dropout: The dropout probability before the classifier.
        predicts_yaw: Add a head for the head's yaw, from about -1 (left profile in the image) to 1.
            `lesson` compares it with the usual yaw at that seat.
    """

    def __init__(
        self,
        num_classes: int,
        backbone: str = "convnext_atto",
        dropped_stages: int = 0,
        dropout: float = 0.2,
        predicts_yaw: bool = False,
    ) -> None:
        super().__init__()
        # `trunk` is the backbone's state-dict key in stored checkpoints.
        self.trunk = TimmBackbone(backbone, dropped_stages=dropped_stages)
        width = self.trunk.width
        self.classifier = nn.Sequential(
            nn.LayerNorm(width), nn.Dropout(dropout), nn.Linear(width, num_classes)
        )
        self.yaw_head = (
            nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 1)) if predicts_yaw else None
        )

    def forward_features(self, crops: Tensor) -> Tensor:
        feature_map = self.trunk(crops)  # (B, C, H, H)
        # Pool with a Hann window, because adjacent students appear at the crop's edges.
        size = feature_map.shape[-1]
        centers = torch.arange(size, device=feature_map.device) + 0.5
        window = torch.sin(centers * torch.pi / size) ** 2
        weights = F.normalize(torch.outer(window, window).flatten(), p=1, dim=0)
        return feature_map.flatten(2) @ weights  # (B, C)

    def forward(self, crops: Tensor) -> Tensor:
        return self.classifier(self.forward_features(crops))

    def forward_with_yaw(self, crops: Tensor) -> Tensor:
        """Return (B, classes + 1): the logits, then the yaw. Needs `predicts_yaw`."""
        assert self.yaw_head is not None
        features = self.forward_features(crops)
        return torch.cat([self.classifier(features), self.yaw_head(features)], dim=1)

    def load_pretrained(self, weights: Mapping[str, Tensor]) -> None:
        self.trunk.load_pretrained(weights)
