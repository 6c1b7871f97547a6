"""Batched geometric transforms and corruptions of faces (B, 1, S, S) in 0..1."""

import math
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision.transforms.v2.functional import gaussian_blur

from kinelens.media.images import apply_jpeg_compression, get_jpeg_luma_table
from kinelens.networks.face_views import compute_box_masks

# Left, top, right and bottom, as fractions of the face.
LOWER_FACE = (0.0, 0.5, 1.0, 1.0)
EYES = (0.0, 0.25, 1.0, 0.5)


def apply_affine(faces: Tensor, transforms: Tensor) -> Tensor:
    """`transforms` (B, 2, 3) map output to input coordinates, which run from -1 to 1."""
    grid = F.affine_grid(transforms, list(faces.shape), align_corners=False)
    return F.grid_sample(faces, grid, "bicubic", "border", align_corners=False).clamp(0, 1)


def apply_blur(faces: Tensor, sigma: float) -> Tensor:
    """`sigma` is a fraction of the face's width."""
    sigma_pixels = sigma * faces.shape[-1]
    return gaussian_blur(faces, [2 * round(2.5 * sigma_pixels) + 1] * 2, [sigma_pixels] * 2)


def apply_jpeg(faces: Tensor, quality: int) -> Tensor:
    images = (faces[:, 0] * 255).round().byte().numpy()
    compressed_images = np.stack([apply_jpeg_compression(image, quality) for image in images])
    return torch.from_numpy(compressed_images)[:, None] / 255


def simulate_jpeg(faces: Tensor, quality: int) -> Tensor:
    """Approximate `apply_jpeg` on any device, by quantizing each 8×8 block's DCT."""
    size = faces.shape[-1]
    padded_faces = F.pad(faces, (0, -size % 8, 0, -size % 8), "replicate")
    dct, steps = _build_jpeg_matrices(math.ceil(size / 8), quality, faces.device)
    coefficients = dct @ (padded_faces * 255 - 128) @ dct.T
    pixels = dct.T @ ((coefficients / steps).round() * steps) @ dct + 128
    return pixels[..., :size, :size].round().clamp(0, 255) / 255


def occlude_boxes(faces: Tensor, boxes: Tensor, fill_values: Tensor | float) -> Tensor:
    """Fill each face's box (B, 4), or one common box (1, 4), with a constant value."""
    return faces + (fill_values - faces) * compute_box_masks(boxes, faces.shape[-1])[:, None]


@cache
def _build_jpeg_matrices(
    block_count: int, quality: int, device: torch.device
) -> tuple[Tensor, Tensor]:
    """Return the block-diagonal DCT-II matrix and each coefficient's quantization step."""
    indices = torch.arange(8)
    dct = F.normalize(torch.outer(indices, (indices + 0.5) * math.pi / 8).cos())
    steps = torch.tensor(get_jpeg_luma_table(quality)).view(8, 8).repeat(block_count, block_count)
    return torch.block_diag(*[dct] * block_count).to(device), steps.float().to(device)


def _translate_faces(faces: Tensor, fraction: float) -> Tensor:
    """Translate on both axes. The direction depends on a face's pixel sum, not on its batch."""
    pixel_sums = (faces * 255).round().long().sum(dim=(1, 2, 3))
    signs = torch.stack([pixel_sums % 2, pixel_sums // 2 % 2], dim=1) * 2 - 1
    identity = torch.eye(2).expand(len(faces), 2, 2)
    return apply_affine(faces, torch.cat([identity, (signs * 2 * fraction)[..., None]], dim=2))


CONDITIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "lower_face_masked": partial(occlude_boxes, boxes=torch.tensor([LOWER_FACE]), fill_values=0.0),
    "eyes_masked": partial(occlude_boxes, boxes=torch.tensor([EYES]), fill_values=0.0),
    "shifted": partial(_translate_faces, fraction=0.08),
    "blurred": partial(apply_blur, sigma=1 / 48),
    "jpeg": partial(apply_jpeg, quality=30),
}
"""The corruptions under which `validate` and `test` also score every face."""
