"""Loading uint8 pixels, and turning them into batches on the training device."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import starmap

import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from kinelens.data.datasets.sampler import BatchPlan
from kinelens.data.samples import Batch

_MAX_FREE_MEMORY_FRACTION = 1 / 8


class PixelBatches(Dataset[tuple[Tensor, BatchPlan]], ABC):
    """Indexed by `BatchPlan`. Loader workers run `read_pixels`; `DeviceLoader` runs the rest.

    Random parameters are sampled on the CPU from the plan's seed, so a batch depends neither on
    the device nor on `num_workers`.
    """

    device = torch.device("cpu")

    @property
    @abstractmethod
    def byte_count(self) -> int:
        """The size of all pixels."""

    @abstractmethod
    def preload(self) -> None:
        """Copy all pixels to `device`. Loader workers cannot read them there."""

    @abstractmethod
    def read_pixels(self, plan: BatchPlan) -> Tensor:
        """Return the uint8 pixels of one batch."""

    @abstractmethod
    def build_batch(self, pixels: Tensor, plan: BatchPlan) -> Batch:
        """Convert and augment `pixels`, which are on `device`."""

    def __getitem__(self, plan: BatchPlan) -> tuple[Tensor, BatchPlan]:
        return self.read_pixels(plan), plan

    def fits_on_device(self) -> bool:
        """Whether `device` is a GPU that would keep most of its free memory after `preload`."""
        if self.device.type != "cuda":
            return False
        free_bytes, _ = torch.cuda.mem_get_info(self.device)
        cache = torch.cuda.memory_reserved(self.device) - torch.cuda.memory_allocated(self.device)
        return self.byte_count <= (free_bytes + cache) * _MAX_FREE_MEMORY_FRACTION

    def to_device(self, tensor: Tensor) -> Tensor:
        return tensor.to(self.device, non_blocking=True)


class DeviceLoader(DataLoader[Batch]):
    """Yields the `Batch`es of a `PixelBatches` on its device."""

    dataset: PixelBatches  # type: ignore[assignment]

    def __iter__(self) -> Iterator[Batch]:  # type: ignore[override]
        return starmap(self._build_batch, super().__iter__())

    def _build_batch(self, pixels: Tensor, plan: BatchPlan) -> Batch:
        batch = self.dataset.build_batch(self.dataset.to_device(pixels), plan)
        return Batch(*map(self.dataset.to_device, batch))
