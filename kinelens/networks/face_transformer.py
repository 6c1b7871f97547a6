"""A vision transformer for grayscale faces, as the teacher in distillation."""

from collections.abc import Mapping

from torch import Tensor, nn

from kinelens.networks.base import Network
from kinelens.networks.face_views import resize_faces, standardize_faces
from kinelens.networks.timm_backbone import TimmBackbone


class FaceTransformer(Network):
    """Classifies faces (B, 1, S, S) in 0..1 from the class token and the mean patch token.

    Args:
        num_classes: Taken from the data.
        backbone: A timm ViT's name. Its weights come from `model.pretrained` or `model.weights`.
        resolution: Faces are resized to this many pixels per side, a multiple of the patch size.
        drop_path: The stochastic depth rate of the last block.
    """

    def __init__(
        self,
        num_classes: int,
        backbone: str = "vit_small_patch14_dinov2",
        resolution: int = 140,
        drop_path: float = 0.1,
    ) -> None:
        super().__init__()
        self.resolution = resolution
        self.backbone = TimmBackbone(
            backbone, pooled=True, grayscale=True, input_size=resolution, drop_path_rate=drop_path
        )
        self.classifier = nn.Linear(self.backbone.width, num_classes)
        # A random classifier's first gradients would degrade the pretrained features.
        nn.init.zeros_(self.classifier.weight)

    def load_pretrained(self, weights: Mapping[str, Tensor]) -> None:
        self.backbone.load_pretrained(weights)

    def forward_features(self, faces: Tensor) -> Tensor:
        return self.backbone(resize_faces(standardize_faces(faces), self.resolution))  # (B, C)

    def forward(self, faces: Tensor) -> Tensor:
        return self.classifier(self.forward_features(faces))
