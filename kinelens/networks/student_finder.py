"""A small head detector that also predicts each head's face score and upper-body box."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import Conv2dNormActivation

from kinelens.networks.base import Network
from kinelens.networks.timm_backbone import TimmBackbone

STRIDE = 8
SCORES = ("student", "face")
# A head's corners, (left, top) and (right, bottom), as fractions of its face box.
FACE_TO_HEAD = ((-0.37, -0.48), (1.37, 1.13))
# Typical sizes in pixels, so that log sizes start near zero.
_REFERENCE_FACE_SIZE, _REFERENCE_HEAD_SIZE = 24.0, 32.0


class Detections(NamedTuple):
    """Boxes are (left, top, right, bottom). `scores` has a column for each of `SCORES`.

    `heads` are face boxes, as in `Students`; `full_heads` include the hair.
    """

    scores: Tensor
    heads: Tensor
    boxes: Tensor
    full_heads: Tensor


class StudentFinder(Network):
    """Maps RGB images (B, 3, H, W) in 0..1 to maps (B, 14, H/8, W/8). See `decode_maps`.

    Args:
        num_classes: The number of `SCORES`.
        backbone: A timm model whose last three stages have strides of 8, 16 and 32.
        width: The number of channels after the backbone.
        full_heads: Predict the whole head's box too, and calibrate the student score with
            `score_offset`. Without it, there are 10 channels.
    """

    score_offset: Tensor | None

    def __init__(
        self,
        num_classes: int,
        backbone: str = "convnext_atto",
        width: int = 64,
        full_heads: bool = False,
    ) -> None:
        super().__init__()
        # `trunk` (backbone) and `mixers` (FPN convolutions) are stored state-dict keys.
        self.trunk = TimmBackbone(backbone, stage_count=3)
        self.laterals = nn.ModuleList(
            Conv2dNormActivation(channels, width, 1) for channels in self.trunk.widths
        )
        self.mixers = nn.ModuleList(Conv2dNormActivation(width, width) for _ in range(2))
        output_conv = nn.Conv2d(width, num_classes + (12 if full_heads else 8), 1)
        assert output_conv.bias is not None
        nn.init.constant_(output_conv.bias[:1], -4.0)  # Nearly every position is background.
        self.head = nn.Sequential(Conv2dNormActivation(width, width), output_conv)
        self.register_buffer("score_offset", torch.zeros(()) if full_heads else None)

    def load_pretrained(self, weights: Mapping[str, Tensor]) -> None:
        self.trunk.load_pretrained(weights)

    def forward_features(self, images: Tensor) -> Tensor:
        stages = zip(self.laterals, self.trunk.forward_stages(images), strict=True)
        *finer_maps, feature_map = [lateral(stage) for lateral, stage in stages]
        for conv, finer_map in zip(self.mixers, reversed(finer_maps), strict=True):
            feature_map = conv(finer_map + F.interpolate(feature_map, scale_factor=2.0))
        return feature_map

    def forward(self, images: Tensor) -> Tensor:
        maps = self.head(self.forward_features(images))
        if self.training or self.score_offset is None:
            return maps
        return torch.cat([maps[:, :1] + self.score_offset, maps[:, 1:]], dim=1)


def decode_maps(maps: Tensor) -> Detections:
    """Decode every position of `maps` to fields shaped (B, H, W, …), with scores as logits.

    The channels are the scores, the face box, the distances from its center to the edges of the
    body box, and the head box. Offsets and distances are normalized by sqrt(width × height).
    """
    channels = maps.float().movedim(1, -1)
    cell_centers = compute_cell_centers(maps.shape[2], maps.shape[3], maps.device)
    heads, centers, scales = _decode_boxes(channels[..., 2:6], cell_centers, _REFERENCE_FACE_SIZE)
    edge_distances = (channels[..., 6:10] + 1.3).clamp(min=0.3) * scales
    boxes = torch.cat([centers - edge_distances[..., :2], centers + edge_distances[..., 2:]], -1)
    if channels.shape[-1] > 10:
        full_heads, _, _ = _decode_boxes(channels[..., 10:], cell_centers, _REFERENCE_HEAD_SIZE)
    else:
        weights = torch.tensor(FACE_TO_HEAD, dtype=heads.dtype, device=heads.device)
        full_heads = (
            heads[..., None, :2] * (1 - weights) + heads[..., None, 2:] * weights
        ).flatten(-2)
    return Detections(channels[..., :2], heads, boxes, full_heads)


def _decode_boxes(
    channels: Tensor, cell_centers: Tensor, reference_size: float
) -> tuple[Tensor, Tensor, Tensor]:
    """Return boxes, their centers and their scales from center offsets and log sizes."""
    sizes = channels[..., 2:].clamp(-3, 3).exp() * reference_size
    scales = (sizes[..., :1] * sizes[..., 1:]).sqrt().detach()
    centers = cell_centers + channels[..., :2] * scales
    return torch.cat([centers - sizes / 2, centers + sizes / 2], dim=-1), centers, scales


def compute_cell_centers(
    row_count: int, column_count: int, device: torch.device | None = None
) -> Tensor:
    """Return the (x, y) pixel coordinates of the output grid, as (row_count, column_count, 2)."""
    axes = [torch.arange(count, device=device) for count in (column_count, row_count)]
    return (torch.stack(torch.meshgrid(axes, indexing="xy"), dim=-1) + 0.5) * STRIDE
