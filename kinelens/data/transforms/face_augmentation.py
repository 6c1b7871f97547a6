"""Augmentation of a batch of faces."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from kinelens.data.transforms.faces import (
    EYES,
    LOWER_FACE,
    apply_affine,
    apply_blur,
    occlude_boxes,
    simulate_jpeg,
)
from kinelens.errors import require_fraction


@dataclass
class FaceAugmentation:
    """The augmentation of training faces. Every value is from 0 to 1.

    Args:
        flip: The probability of a horizontal flip. Default: 0.5 if every class is a known
            flip-invariant expression, else 0.
        shift: The maximum translation on each axis, as a fraction of the image size.
        zoom: The maximum change of scale, as a fraction.
        tilt: The maximum rotation, as a fraction of 90 degrees.
        light: The strength of the gamma jitter.
        blur: The probability of Gaussian blur.
        jpeg: The probability of strong JPEG compression.
        mask: The probability of occluding the lower face, the eyes or a random box.
    """

    flip: float | None = None
    shift: float = 0.1
    zoom: float = 0.12
    tilt: float = 0.12
    light: float = 0.3
    blur: float = 0.15
    jpeg: float = 0.1
    mask: float = 0.2

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            require_fraction(value or 0, f"data.augmentation.{name}")

    def apply(self, faces: Tensor, generator: torch.Generator) -> Tensor:
        """Return augmented copies of `faces` (B, 1, S, S) in 0..1. `generator` is a CPU's."""
        count, device = len(faces), faces.device

        def to_device(tensor: Tensor) -> Tensor:
            return tensor.to(device, non_blocking=True)

        def sample_uniform(low: float, high: float, *shape: int) -> Tensor:
            return torch.rand(shape, generator=generator) * (high - low) + low

        def sample_mask(probability: float) -> Tensor:
            return sample_uniform(0, 1, count) < probability

        angle = sample_uniform(-self.tilt, self.tilt, count) * math.pi / 2
        cos, sin = angle.cos(), angle.sin()
        rotation = torch.stack([cos, -sin, sin, cos], 1).view(-1, 2, 2)
        rotation[sample_mask(self.flip or 0), 0] *= -1
        scale = sample_uniform(-self.zoom, self.zoom, count, 1, 1).exp()
        offset = sample_uniform(-self.shift, self.shift, count, 2, 1) * 2
        faces = apply_affine(faces, to_device(torch.cat([rotation * scale, offset], dim=2)))
        faces = faces ** to_device(sample_uniform(-self.light, self.light, count, 1, 1, 1).exp())
        if (selected_mask := sample_mask(self.mask)).any():
            center = sample_uniform(0.1, 0.9, count, 2)
            half_size = sample_uniform(0.12, 0.3, count, 2)
            boxes = torch.cat([center - half_size, center + half_size], dim=1)
            box_type, jitter = sample_uniform(0, 1, count), sample_uniform(-0.1, 0.1, count, 4)
            for box, uses_box in ((LOWER_FACE, box_type < 0.5), (EYES, box_type > 0.8)):
                edges = torch.tensor(box)
                boxes[uses_box] = (edges + jitter * (edges % 1 > 0))[uses_box]
            # Clamping makes pure black and white frequent.
            fill_values = sample_uniform(-0.3, 1.15, count, 1, 1, 1).clamp(0, 1)
            boxes[~selected_mask] = 0
            faces = occlude_boxes(faces, to_device(boxes), to_device(fill_values))
        if (selected_mask := sample_mask(self.blur)).any():
            # The whole batch, because cuDNN would autotune for each size of a selection.
            blurred_faces = apply_blur(faces, sample_uniform(0.01, 0.03).item())
            faces = blurred_faces.where(to_device(selected_mask).view(-1, 1, 1, 1), faces)
        if (selected_mask := sample_mask(self.jpeg)).any():
            indices = to_device(selected_mask.nonzero()[:, 0])
            faces[indices] = simulate_jpeg(faces[indices], int(sample_uniform(15, 60)))
        return faces
