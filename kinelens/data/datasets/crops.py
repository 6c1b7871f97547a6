"""Building batches from student crops in memory."""

import math
import random
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.utils.data import Dataset

from kinelens.data.datasets.sampler import BatchPlan
from kinelens.data.samples import Batch
from kinelens.data.transforms.camera import degrade_image, jitter_color
from kinelens.media.frame import Pixels


class YawBatch(NamedTuple):
    """A `Batch` with each head's yaw, which is NaN where it is not labelled."""

    inputs: Tensor
    targets: Tensor
    ids: Tensor
    yaws: Tensor


@dataclass
class CropBatches(Dataset[Batch | YawBatch]):
    """Indexed by `BatchPlan`, which seeds the RNG. `crops` are RGB (N, S, S, 3)."""

    crops: Pixels
    targets: Tensor
    augment: bool
    flip_probability: float = 0.0
    yaws: Tensor | None = None

    def __len__(self) -> int:
        return len(self.crops)

    def __getitem__(self, plan: BatchPlan) -> Batch | YawBatch:
        crops, rng = self.crops[plan.ids], random.Random(plan.seed)
        is_flipped = np.zeros(len(crops), bool)
        if self.augment:
            crops = np.stack([self._augment_crop(Image.fromarray(crop), rng) for crop in crops])
            is_flipped[:] = [rng.random() < self.flip_probability for _ in crops]
            crops[is_flipped] = crops[is_flipped, :, ::-1]
        inputs = torch.from_numpy(crops).movedim(-1, 1) / 255
        batch = Batch(inputs, self.targets[plan.ids], torch.tensor(plan.ids))
        if self.yaws is None:
            return batch
        return YawBatch(*batch, self.yaws[plan.ids] * torch.from_numpy(1 - 2 * is_flipped))

    def _augment_crop(self, crop: Image.Image, rng: random.Random) -> Pixels:
        """Simulate movement since the last detection with an affine jitter, and another camera."""
        size, angle, zoom = crop.width, rng.gauss(0, 0.08), 1.25 ** rng.uniform(-1, 0.6)
        scale_x, scale_y = (zoom * 1.08 ** rng.uniform(-1, 1) for _ in "xy")
        a, b = scale_x * math.cos(angle), -scale_x * math.sin(angle)
        d, e = scale_y * math.sin(angle), scale_y * math.cos(angle)
        x, y = (size * (0.5 + rng.gauss(0, 0.04)) for _ in "xy")
        matrix = (a, b, x - (a + b) * size / 2, d, e, y - (d + e) * size / 2)
        crop = crop.transform(crop.size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
        return np.asarray(degrade_image(jitter_color(crop, rng), size / 4, rng))
