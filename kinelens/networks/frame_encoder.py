"""The per-frame encoder of the temporal model: appearance and optical flow on a grid."""

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from kinelens.networks.timm_backbone import TimmBackbone

_FLOW_SCALES = (1, 2, 4)
_FLOW_WINDOW_SIZE = 5
_FLOW_REGULARIZATION = 1e-3
MOTION_CHANNEL_COUNT = 2 * (2 * len(_FLOW_SCALES) + 1)


class FrameEncoder(nn.Module):
    """Maps frames to vectors: `appearance_width` backbone features, then `motion_width` of motion.

    Both parts are laid out as (cells, channels). The second half of the motion channels holds the
    opposite directions of the first half.
    """

    def __init__(self, backbone: str, dropped_stages: int, grid: int, motion_grid: int) -> None:
        super().__init__()
        self.backbone = TimmBackbone(backbone, dropped_stages=dropped_stages).requires_grad_(False)
        self.grid, self.motion_grid = grid, motion_grid
        self.appearance_width = grid**2 * self.backbone.width
        self.motion_width = motion_grid**2 * MOTION_CHANNEL_COUNT
        self.eval()

    def extra_repr(self) -> str:
        return f"{self.backbone.name}, grid={self.grid}, motion_grid={self.motion_grid}"

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    def forward(self, frames: Tensor, previous_frames: Tensor) -> Tensor:
        """Encode RGB `frames` (N, 3, H, W) in 0..1, given each one's predecessor."""
        previous_luma, luma = (
            _standardize_images(x.mean(1, True)) for x in (previous_frames, frames)
        )
        motion = compute_motion_features(previous_luma, luma, self.motion_grid)
        return torch.cat([self.encode_appearance(frames), motion.movedim(1, -1).flatten(1)], dim=1)

    def encode_appearance(self, frames: Tensor) -> Tensor:
        images = _standardize_images(frames) * self.backbone.std + self.backbone.mean
        return F.adaptive_avg_pool2d(self.backbone(images), self.grid).movedim(1, -1).flatten(1)


def compute_motion_features(previous_luma: Tensor, luma: Tensor, grid: int) -> Tensor:
    """Pool optical flow at three scales and the frame difference to (N, 14, `grid`, `grid`).

    Opposite directions are pooled separately, so that they do not cancel within a cell.
    """
    fields = [
        _estimate_flow(F.avg_pool2d(previous_luma, scale), F.avg_pool2d(luma, scale))
        for scale in _FLOW_SCALES
    ]
    fields.append(luma - previous_luma)
    pooled = [F.adaptive_avg_pool2d((sign * f).relu(), grid) for sign in (1, -1) for f in fields]
    return (torch.cat(pooled, dim=1) + 1e-3).sqrt()


def reverse_motion(motion: Tensor) -> Tensor:
    """Return the motion features (..., `motion_width`) of the same frames played backwards."""
    return motion.unflatten(-1, (-1, 2, MOTION_CHANNEL_COUNT // 2)).flip(-2).flatten(-3)


def _estimate_flow(previous_luma: Tensor, luma: Tensor) -> Tensor:
    """One Lucas-Kanade step. Returns (N, 2, H / 2, W / 2) displacements in pixels."""
    padded = F.pad((previous_luma + luma) / 2, (1, 1, 1, 1), mode="replicate")
    dx = (padded[..., 1:-1, 2:] - padded[..., 1:-1, :-2]) / 2
    dy = (padded[..., 2:, 1:-1] - padded[..., :-2, 1:-1]) / 2
    dt = luma - previous_luma
    products = torch.cat([dx * dx, dy * dy, dx * dy, dx * dt, dy * dt], dim=1)
    xx, yy, xy, xt, yt = F.avg_pool2d(products, _FLOW_WINDOW_SIZE, 2, 2).unbind(1)
    xx, yy = xx + _FLOW_REGULARIZATION, yy + _FLOW_REGULARIZATION
    determinant = (xx * yy - xy * xy).clamp(min=_FLOW_REGULARIZATION**2)
    return torch.stack([xy * yt - yy * xt, xy * xt - xx * yt], dim=1) / determinant[:, None]


def _standardize_images(images: Tensor) -> Tensor:
    """Remove each image's brightness and contrast, which darkness and dust change."""
    centered = images - images.mean(dim=(1, 2, 3), keepdim=True)
    return centered / (centered.square().mean(dim=(1, 2, 3), keepdim=True).sqrt() + 0.02)
