"""Networks for facial expressions. Each takes grayscale faces (B, 1, S, S) in 0..1.

`trunk` and `trunks` are the backbones' state-dict keys in stored checkpoints.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from kinelens.networks.base import Network
from kinelens.networks.branch_attention import BranchAttention, BranchOutputs
from kinelens.networks.face_views import (
    VIEWS,
    ViewPooling,
    extract_five_views,
    resize_faces,
    standardize_faces,
)
from kinelens.networks.timm_backbone import TimmBackbone
from kinelens.networks.winograd import use_winograd


class _FaceNetwork(Network):
    def load_pretrained(self, weights: Mapping[str, Tensor]) -> None:
        for module in self.modules():
            if isinstance(module, TimmBackbone):
                module.load_pretrained(weights)


class BranchNetwork(_FaceNetwork, ABC):
    """A network with a branch for each of `VIEWS`."""

    head: BranchAttention

    @abstractmethod
    def forward_features(self, faces: Tensor) -> Tensor:
        """Return one feature vector per view, (B, 5, C)."""

    def forward_branches(self, faces: Tensor) -> BranchOutputs:
        with use_winograd(self, faces):
            features = self.forward_features(faces)
        return self.head(features)

    def forward(self, faces: Tensor) -> Tensor:
        return self.forward_branches(faces).logits


class FiveBranches(BranchNetwork):
    """The paper's network: five views of the face, weighted by attention.

    Args:
        num_classes: Set from the data.
        backbone: A timm model name. Its weights come from `model.pretrained` or `model.weights`.
        resolution: The height and width that each view is resized to.
        dropped_stages: The number of final backbone stages to remove.
        shared: One backbone processes all views as one batch. Otherwise, one backbone per view.
        dropout: The dropout probability before the classifier.
    """

    def __init__(
        self,
        num_classes: int,
        backbone: str = "resnet18",
        resolution: int = 224,
        dropped_stages: int = 0,
        shared: bool = True,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.resolution = resolution
        backbone_count = 1 if shared else len(VIEWS)
        backbones = [
            _build_backbone(backbone, dropped_stages, resolution) for _ in range(backbone_count)
        ]
        self.trunks = nn.ModuleList(backbones)
        self.head = BranchAttention(backbones[0].width, num_classes, dropout)

    def forward_features(self, faces: Tensor) -> Tensor:
        views = extract_five_views(standardize_faces(faces), self.resolution, self.training)
        chunks = views.chunk(len(self.trunks), dim=1)  # Each (B, 5 or 1, R, R).
        features = [
            backbone(chunk.flatten(0, 1)[:, None]).mean(dim=(2, 3)).unflatten(0, chunk.shape[:2])
            for backbone, chunk in zip(self.trunks, chunks, strict=True)
        ]
        return torch.cat(features, dim=1)


class SharedTrunk(BranchNetwork):
    """One pass over the face. Each branch pools its view's region of the feature map.

    Args:
        num_classes: Set from the data.
        backbone: A timm model name. Its weights come from `model.pretrained` or `model.weights`.
        resolution: The height and width that the face is resized to.
        dropped_stages: The number of final backbone stages to remove.
        dropout: The dropout probability before the classifier.
    """

    def __init__(
        self,
        num_classes: int,
        backbone: str = "resnet18",
        resolution: int = 80,
        dropped_stages: int = 1,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.resolution = resolution
        self.trunk = _build_backbone(backbone, dropped_stages, resolution)
        self.pool = ViewPooling()
        self.head = BranchAttention(self.trunk.width, num_classes, dropout)

    def forward_features(self, faces: Tensor) -> Tensor:
        return self.pool(self.trunk(resize_faces(standardize_faces(faces), self.resolution)))


class SingleBranch(_FaceNetwork):
    """The baseline: the whole face through the backbone, and a linear classifier.

    Args:
        num_classes: Set from the data.
        backbone: A timm model name. Its weights come from `model.pretrained` or `model.weights`.
        resolution: The height and width that the face is resized to.
        dropped_stages: The number of final backbone stages to remove.
        dropout: The dropout probability before the classifier.
    """

    def __init__(
        self,
        num_classes: int,
        backbone: str = "resnet18",
        resolution: int = 224,
        dropped_stages: int = 0,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.resolution = resolution
        self.trunk = _build_backbone(backbone, dropped_stages, resolution)
        self.classifier = nn.Sequential(
            nn.Dropout(dropout), nn.Linear(self.trunk.width, num_classes)
        )

    def forward(self, faces: Tensor) -> Tensor:
        with use_winograd(self, faces):
            feature_map = self.trunk(resize_faces(standardize_faces(faces), self.resolution))
        return self.classifier(feature_map.mean(dim=(2, 3)))


def _build_backbone(name: str, dropped_stages: int, resolution: int) -> TimmBackbone:
    return TimmBackbone(name, dropped_stages=dropped_stages, grayscale=True, input_size=resolution)
