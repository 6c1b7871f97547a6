"""EfficientNet-B0 at 224², the model size in EmotiEffLib. Its weights are random, for timing."""

import timm
from torch import Tensor, nn

INPUT_SIZE = 224


class EfficientNetClassifier(nn.Module):
    """Maps uint8 images (N, 224, 224, 3) to probabilities, as `ImageNetwork` does."""

    def __init__(self) -> None:
        super().__init__()
        self.network = timm.create_model("efficientnet_b0", num_classes=8)
        self.eval()

    def forward(self, images: Tensor) -> Tensor:
        return self.network(images.permute(0, 3, 1, 2).float() / 255).softmax(dim=1)
