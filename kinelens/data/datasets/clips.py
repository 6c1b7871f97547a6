"""Building batches from cached clips."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np
import torch
from torch import Tensor

from kinelens.data.clip_cache import ClipCache
from kinelens.data.datasets.device import PixelBatches
from kinelens.data.datasets.sampler import BatchPlan
from kinelens.data.samples import Batch
from kinelens.data.transforms.clips import Augmentation, augment_clips, mix_clips
from kinelens.data.views import Views
from kinelens.media.frame import Pixels

# Each validation creates another training loader for calibration, which shares the first's frames.
_PRELOADED_FRAMES: WeakValueDictionary[tuple[object, ...], Tensor] = WeakValueDictionary()


class CachedClip(NamedTuple):
    """`class_index` is -1 without a label. One input spans `window_fraction` of the entry."""

    entry_path: Path
    frame_count: int
    size: int
    class_index: int
    window_fraction: float


class ClipBatches(PixelBatches):
    """Clips from the cache. Those of one data set have equal `size`."""

    def __init__(
        self,
        clips: Sequence[CachedClip],
        num_classes: int,
        augmentation: Augmentation | None,
        cache: ClipCache,
    ) -> None:
        self._clips = clips
        self._num_classes = num_classes
        self._augmentation = augmentation
        self._cache = cache  # The entries stay reserved while it is referenced.
        self._data_offsets: dict[Path, int] = {}
        self._frames: Tensor | None = None  # (all frames, H, W, 3), after `preload`.
        self._first_frames = np.cumsum([0, *(clip.frame_count for clip in clips)])

    def __len__(self) -> int:
        return len(self._clips)

    @property
    def byte_count(self) -> int:
        return sum(clip.frame_count * clip.size**2 * 3 for clip in self._clips)

    def preload(self) -> None:
        key = (self.device, *(clip.entry_path for clip in self._clips))
        if (frames := _PRELOADED_FRAMES.get(key)) is None:
            size, frame_counts = self._clips[0].size, [clip.frame_count for clip in self._clips]
            shape = sum(frame_counts), size, size, 3
            frames = torch.empty(shape, dtype=torch.uint8, device=self.device)
            for clip, clip_frames in zip(self._clips, frames.split(frame_counts), strict=True):
                clip_frames.copy_(torch.from_numpy(np.load(clip.entry_path)))
        self._frames = _PRELOADED_FRAMES[key] = frames

    def read_pixels(self, plan: BatchPlan) -> Tensor:
        """Return (B, T, H, W, 3)."""
        clips, rng = [self._clips[index] for index in plan.ids], np.random.default_rng(plan.seed)
        indices = np.stack([self._sample_indices(clip, plan.shape.frames, rng) for clip in clips])
        if self._frames is None:
            frames = list(map(self._read_frames, clips, indices, strict=True))
            return torch.from_numpy(np.stack(frames))
        indices += self._first_frames[plan.ids, None]
        return self._frames[self.to_device(torch.from_numpy(indices))]

    def build_batch(self, pixels: Tensor, plan: BatchPlan) -> Batch:
        planes = pixels.movedim(-1, 1)  # (B, 3, T, H, W)
        inputs = planes.to(torch.float32, memory_format=torch.contiguous_format).div_(255)
        labels = torch.tensor([self._clips[index].class_index for index in plan.ids])
        targets = self.to_device((labels[:, None] == torch.arange(self._num_classes)).float())
        if self._augmentation is not None:
            generator = torch.Generator().manual_seed(plan.seed)
            inputs = augment_clips(inputs, plan.shape.size, self._augmentation, generator)
            inputs, targets = mix_clips(inputs, targets, self._augmentation, generator)
        return Batch(inputs, targets, torch.tensor(plan.ids))

    def _sample_indices(self, clip: CachedClip, count: int, rng: np.random.Generator) -> np.ndarray:
        if self._augmentation is None:
            return np.arange(clip.frame_count)
        min_duration = self._augmentation.min_duration
        # A window inside a longer clip can be lengthened as well as shortened.
        max_length = min(clip.window_fraction / min_duration, 1.0)
        length = rng.uniform(clip.window_fraction * min_duration, max_length)
        fractions = rng.uniform(0, 1 - length) + length * (np.arange(count) + 0.5) / count
        return (fractions * clip.frame_count).astype(int)

    def _read_frames(self, clip: CachedClip, indices: np.ndarray) -> Pixels:
        # Offsets are memoized: parsing a header takes longer than reading a small clip.
        if clip.entry_path not in self._data_offsets:
            self._data_offsets[clip.entry_path] = np.load(clip.entry_path, mmap_mode="r").offset
        frame_shape, first_index = (clip.size, clip.size, 3), int(indices[0])
        frame_bytes = math.prod(frame_shape)
        byte_offset = self._data_offsets[clip.entry_path] + first_index * frame_bytes
        byte_count = (int(indices[-1]) + 1 - first_index) * frame_bytes
        data = np.fromfile(clip.entry_path, np.uint8, byte_count, "", byte_offset)
        return data.reshape(-1, *frame_shape)[indices - first_index]


class ViewBatches(ClipBatches):
    """Inputs are (B, views, 3, T, size, size). `clips` lists each item's windows consecutively."""

    def __init__(
        self, clips: Sequence[CachedClip], num_classes: int, views: Views, cache: ClipCache
    ) -> None:
        super().__init__(clips, num_classes, None, cache)
        self._views = views

    def __len__(self) -> int:
        return len(self._clips) // self._views.clip_count

    def read_pixels(self, plan: BatchPlan) -> Tensor:
        return super().read_pixels(self._select_windows(plan))

    def build_batch(self, pixels: Tensor, plan: BatchPlan) -> Batch:
        windows, targets, _ = super().build_batch(pixels, self._select_windows(plan))
        size = plan.shape.size
        crops = [
            windows[..., top : top + size, left : left + size]
            for top, left in self._views.list_crop_offsets(size)
        ]
        inputs = torch.stack(crops, dim=1).view(len(plan.ids), -1, *crops[0].shape[1:])
        return Batch(inputs, targets[:: self._views.clip_count], torch.tensor(plan.ids))

    def _select_windows(self, plan: BatchPlan) -> BatchPlan:
        count = self._views.clip_count
        return plan._replace(ids=[i * count + offset for i in plan.ids for offset in range(count)])
