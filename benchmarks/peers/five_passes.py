"""A conventional five-branch network: per-image transforms, and one backbone pass per view."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.utils.data import Dataset
from torchvision.transforms import InterpolationMode, v2
from torchvision.transforms.v2.functional import resized_crop

from kinelens.networks.branch_attention import BranchOutputs
from kinelens.networks.expression import BranchNetwork, FiveBranches

# (top, left, size) as fractions of the face's size.
_CROPS = ((0, 0, 1), (0, 0, 0.75), (0, 0.25, 0.75), (0.25, 0.125, 0.75))


class FivePasses(BranchNetwork):
    """Takes views (B, 5, 1, R, R), and uses the layers of the network from `factory`."""

    def __init__(self, factory: Callable[[int], FiveBranches], num_classes: int) -> None:
        super().__init__()
        network = factory(num_classes)
        self.trunks, self.head = network.trunks, network.head

    def forward_branches(self, views: Tensor) -> BranchOutputs:
        """With PyTorch's own convolutions."""
        return self.head(self.forward_features(views))

    def forward_features(self, views: Tensor) -> Tensor:
        features = [self.trunks[0](view).mean(dim=(2, 3)) for view in views.unbind(dim=1)]
        return torch.stack(features, dim=1)


class FaceViews(Dataset[tuple[Tensor, Tensor, int]]):
    """The views of uint8 faces (N, 1, S, S), with augmentations equivalent to Kinelens's."""

    def __init__(self, faces: Tensor, targets: Tensor, resolution: int, training: bool) -> None:
        self._faces, self._targets = faces, targets
        self._size, self._training = [resolution] * 2, training
        self._augment = v2.Compose(
            [
                v2.RandomApply([v2.JPEG((15, 60))], 0.1),
                v2.RandomHorizontalFlip(),
                v2.RandomAffine(10.8, (0.1, 0.1), (0.89, 1.13), None, InterpolationMode.BILINEAR),
                v2.ColorJitter(brightness=0.3),
                v2.RandomErasing(0.2),
                v2.RandomApply([v2.GaussianBlur(5, (0.5, 1.4))], 0.15),
            ]
        )
        self._occlude = v2.RandomErasing(1, scale=(0.1, 0.5))

    def __len__(self) -> int:
        return len(self._faces)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor, int]:
        face = (self._augment(self._faces[index]) if self._training else self._faces[index]) / 255
        face = (face - face.mean()) / (face.std() + 0.01)
        views = []
        for fractions in _CROPS:
            top, left, size = (round(fraction * face.shape[-1]) for fraction in fractions)
            box = top, left, size, size
            views.append(resized_crop(face, *box, self._size, InterpolationMode.BICUBIC, False))
        above_mouth = (0.6 * self._size[0] - torch.arange(self._size[0])).clamp(0, 1)[:, None]
        views.append(self._occlude(views[0]) if self._training else views[0] * above_mouth)
        return torch.stack(views), self._targets[index], index
