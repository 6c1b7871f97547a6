"""Building batches from faces in memory."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from kinelens.data.datasets.device import PixelBatches
from kinelens.data.datasets.sampler import BatchPlan
from kinelens.data.samples import Batch
from kinelens.data.transforms.face_augmentation import FaceAugmentation


@dataclass
class FaceBatches(PixelBatches):
    """Faces that are already decoded.

    Args:
        faces: uint8 pixels (N, 1, S, S).
        targets: Class probabilities (N, classes).
        augmentation: Random transforms, for training.
        sample_labels: Sample one class from a face's probabilities each time it is used.
        condition: A deterministic corruption of every face.
    """

    faces: Tensor
    targets: Tensor
    augmentation: FaceAugmentation | None = None
    sample_labels: bool = False
    condition: Callable[[Tensor], Tensor] | None = None

    def __len__(self) -> int:
        return len(self.faces)

    @property
    def byte_count(self) -> int:
        return self.faces.nbytes

    def preload(self) -> None:
        self.faces = self.faces.to(self.device)

    def read_pixels(self, plan: BatchPlan) -> Tensor:
        return self.faces[torch.tensor(plan.ids).to(self.faces.device, non_blocking=True)]

    def build_batch(self, pixels: Tensor, plan: BatchPlan) -> Batch:
        ids, generator = torch.tensor(plan.ids), torch.Generator().manual_seed(plan.seed)
        faces, targets = pixels / 255, self.targets[ids]
        if self.augmentation:
            faces = self.augmentation.apply(faces, generator)
        if self.sample_labels:
            class_indices = torch.multinomial(targets, 1, generator=generator)[:, 0]
            targets = F.one_hot(class_indices, targets.shape[1]).float()
        return Batch(self.condition(faces.cpu()) if self.condition else faces, targets, ids)
