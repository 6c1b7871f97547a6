"""The loss of the head detector."""

import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision.ops import sigmoid_focal_loss

from kinelens.networks.student_finder import STRIDE, compute_cell_centers, decode_maps

# Distances from a head's center, in head sizes.
_POSITIVE_RADIUS, _BOX_RADIUS, _CROWD_RADIUS = 0.22, 0.5, 0.8
_CROWD_WEIGHT = 0.1
_REFERENCE_SIZE, _MAX_HEAD_WEIGHT = 36.0, 3.0
# One row per `Annotation`. An estimated box has a low weight.
_TERM_WEIGHTS = (
    # objectness, face score, face box, body box, head box
    (1.0, 0.0, 0.15, 0.03, 2.5),
    (1.0, 0.3, 2.5, 0.0, 0.3),
    (1.0, 0.3, 2.5, 1.2, 0.3),
    (0.0, 0.6, 0.3, 1.2, 0.0),
)
_HAS_FACE = (0.0, 1.0, 1.0, 0.0)


def compute_finder_losses(maps: Tensor, targets: Tensor, crowd_mask: Tensor) -> dict[str, Tensor]:
    """`targets` (B, N, 13) and `crowd_mask` (B, H, W) are as in `SceneBatch`."""
    scores, *boxes = (field.flatten(1, 2) for field in decode_maps(maps))
    centers = (targets[..., 8:10] + targets[..., 10:12]) / 2
    extents = (targets[..., 10:12] - targets[..., 8:10]).clamp(min=1)
    grid = compute_cell_centers(maps.shape[2], maps.shape[3], maps.device).flatten(0, 1)
    # The minimum makes the cell that contains a small head's center positive.
    scales = extents.clamp(min=0.72 * STRIDE / _POSITIVE_RADIUS)
    offsets = (grid[None, :, None] - centers[:, None]) / scales[:, None]  # (B, cells, N, 2)
    distances, indices = offsets.norm(dim=-1).nan_to_num(torch.inf).min(dim=2)
    cell_targets = targets.gather(1, indices[..., None].expand(-1, -1, 13)).nan_to_num()
    annotations = cell_targets[..., 12].long()
    term_weights = scores.new_tensor(_TERM_WEIGHTS)[annotations]

    head_sizes = extents.prod(dim=-1).sqrt().gather(1, indices).nan_to_num(1)
    # A large head has many cells, so with equal weights its negatives would outweigh its positives.
    head_weights = (head_sizes / _REFERENCE_SIZE).clamp(1, _MAX_HEAD_WEIGHT)

    def normalize_per_head(weights: Tensor) -> Tensor:
        totals = torch.zeros_like(centers[..., 0]).scatter_add(1, indices, weights)
        return head_weights * weights / totals.gather(1, indices).clamp(min=1)

    is_positive = distances <= _POSITIVE_RADIUS
    positive_weights = normalize_per_head(is_positive.float())
    # 0 at a positive cell, and 1 from `_BOX_RADIUS` on.
    ramp = ((distances - _POSITIVE_RADIUS) / (_BOX_RADIUS - _POSITIVE_RADIUS)).clamp(0, 1)
    # Cells around the positive ones also regress the box, so that NMS removes their detections.
    box_weights = normalize_per_head((1 - ramp) ** 2)

    # Some people in a crowd are not annotated, so its negatives are down-weighted.
    is_crowd = crowd_mask[:, STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE].flatten(1)
    is_far = distances > _CROWD_RADIUS
    weights = torch.where(
        is_positive, positive_weights, 0.5 * ramp**2 / torch.where(is_far, 1, head_weights)
    ) * torch.where(is_far, torch.where(is_crowd, _CROWD_WEIGHT, 1.0), term_weights[..., 0])
    focal_loss = sigmoid_focal_loss(scores[..., 0], is_positive.float(), alpha=-1, gamma=1)
    has_face = scores.new_tensor(_HAS_FACE)[annotations]
    face_loss = F.binary_cross_entropy_with_logits(scores[..., 1], has_face, reduction="none")
    errors = (torch.cat(boxes, dim=-1) - cell_targets[..., :12]).abs() / head_sizes[..., None]
    box_losses = (errors.unflatten(-1, (3, 4)).mean(dim=-1) * term_weights[..., 2:]).sum(dim=-1)
    losses = {
        "objectness": focal_loss * weights,
        "face": face_loss * term_weights[..., 1] * positive_weights,
        "box": box_losses * box_weights,
    }
    head_count = positive_weights.sum().clamp(min=1)
    return {name: loss.sum() / head_count for name, loss in losses.items()}
