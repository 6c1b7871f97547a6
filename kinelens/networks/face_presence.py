"""The network that decides whether a crop shows a face."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import Conv2dNormActivation

INPUT_SIZE = 48


class FacePresenceNetwork(nn.Sequential):
    """Maps grayscale images (N, 1, H, W) in 0..1 to logits (N,), positive for a face."""

    def __init__(self) -> None:
        super().__init__(
            Conv2dNormActivation(1, 16, kernel_size=5, stride=2),
            Conv2dNormActivation(16, 32, stride=2),
            Conv2dNormActivation(32, 32),
            Conv2dNormActivation(32, 64, stride=2),
            Conv2dNormActivation(64, 64, stride=2),
            nn.Flatten(),
            nn.Linear(64 * 3 * 3, 1),
        )

    def forward(self, images: Tensor) -> Tensor:
        images = F.interpolate(images, (INPUT_SIZE, INPUT_SIZE), mode="bilinear", antialias=True)
        std, mean = torch.std_mean(images, dim=(1, 2, 3), keepdim=True)
        return super().forward((images - mean) / (std + 0.02))[:, 0]
