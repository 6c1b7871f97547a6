"""The five views of a face: the whole face, three crops, and an occluded copy."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

VIEWS = ("whole", "top_left", "top_right", "bottom", "occluded")
OCCLUDED = VIEWS.index("occluded")

# (left, top, right, bottom) as fractions of the face's size.
_CROP_BOXES = ((0, 0, 1, 1), (0, 0, 0.75, 0.75), (0.25, 0, 1, 0.75), (0.125, 0.25, 0.875, 1))
_MOUTH_TOP = 0.6


def standardize_faces(faces: Tensor) -> Tensor:
    """Scale each face (B, 1, H, W) to zero mean and approximately unit variance."""
    std, mean = torch.std_mean(faces, dim=(2, 3), keepdim=True)
    return (faces - mean) / (std + 0.01)


def resize_faces(faces: Tensor, size: int) -> Tensor:
    return F.interpolate(faces, (size, size), mode="bicubic")


def extract_five_views(faces: Tensor, size: int, random_occlusion: bool = False) -> Tensor:
    """Map zero-mean faces (B, 1, S, S) to views (B, 5, size, size).

    The last view has a random box set to zero if `random_occlusion`, and otherwise the mouth.
    """
    face_size = faces.shape[-1]
    crops = []
    for box in _CROP_BOXES:
        left, top, right, bottom = (round(face_size * edge) for edge in box)
        crops.append(resize_faces(faces[..., top:bottom, left:right], size))
    if random_occlusion:
        boxes = _sample_occlusion_boxes(faces.shape[0], faces.device)
        visibility = 1 - compute_box_masks(boxes, size)[:, None]  # (B, 1, size, size)
    else:
        rows = torch.arange(size, device=faces.device)
        visibility = (_MOUTH_TOP * size - rows).clamp(0, 1)[:, None]  # (size, 1)
    return torch.cat([*crops, crops[0] * visibility.to(crops[0].dtype)], dim=1)


class ViewPooling(nn.Module):
    """Averages a feature map (B, C, H, H) over each view's region, giving (B, 5, C)."""

    boxes: Tensor

    def __init__(self) -> None:
        super().__init__()
        # The occluded view's visible region is everything above the mouth.
        boxes = torch.tensor([*_CROP_BOXES, (0, 0, 1, _MOUTH_TOP)])
        self.register_buffer("boxes", boxes, persistent=False)

    def forward(self, feature_map: Tensor) -> Tensor:
        masks = compute_box_masks(self.boxes, feature_map.shape[-1])
        weights = F.normalize(masks.flatten(1), p=1).to(feature_map.dtype)  # (5, H²)
        return weights @ feature_map.flatten(2).transpose(1, 2)


def compute_box_masks(boxes: Tensor, size: int) -> Tensor:
    """Return the fraction (N, size, size) of each grid cell inside each of `boxes` (N, 4)."""
    indices = torch.arange(size, device=boxes.device)
    fraction_before_edge = (boxes[..., None] * size - indices).clamp(0, 1)  # (N, 4, size)
    x_overlap, y_overlap = (fraction_before_edge[:, 2:] - fraction_before_edge[:, :2]).unbind(1)
    return y_overlap[:, :, None] * x_overlap[:, None]


def _sample_occlusion_boxes(count: int, device: torch.device) -> Tensor:
    """Sample boxes (count, 4) with a width of 0.4 to 1 and a height of 0.25 to 0.5."""
    samples = torch.rand(count, 4, device=device)
    width, height = (samples[:, 0] + 0.4).clamp(max=1), samples[:, 1] * 0.25 + 0.25
    extent = torch.stack([width, height], dim=1)
    top_left = (samples[:, 2:] * 1.4 - 0.2).clamp(0, 1) * (1 - extent)
    return torch.cat([top_left, top_left + extent], dim=1)
