"""The DataModule for labelled video clips, shared by the teacher-action and drill-rod tasks."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from jsonargparse.typing import NonNegativeInt, PositiveFloat, PositiveInt
from torch.utils.data import DataLoader

from datamodules.videos import VideoDataModule
from kinelens.data.datasets.clips import ClipBatches, ViewBatches
from kinelens.data.datasets.sampler import BatchShape
from kinelens.data.samples import Batch
from kinelens.data.stores.clips import ClipStore
from kinelens.data.transforms.clips import Augmentation
from kinelens.data.views import Views
from kinelens.errors import InputError
from kinelens.runs.metadata import DataMetadata, Preprocessing


class ClipDataModule(VideoDataModule):
    """Labelled clips from class directories, a sheet, a list or an annotation export.

    Args:
        root: A directory of class directories, a sheet, a list or an annotation export. For
            `predict`, any video or directory.
        frames: Evenly spaced frames per clip.
        size: Frames are resized to `size` × `size` pixels.
        batch_size: Clips per batch and process.
        window_seconds: Train on windows of this length, not on whole clips.
        length_scales: Training batches cycle through these multiples of `frames`.
        size_scales: Training batches cycle through these multiples of `size`.
        augmentation: The augmentation of training clips.
        min_clips_per_epoch: Repeat a small training set until an epoch has this many clips.
        test_views: `test` and `predict` average this many windows of each clip or, given as
            [CLIPS, CROPS], that many windows with 1, 3 or 5 crops of each.
    """

    def __init__(
        self,
        root: Path | None = None,
        *,
        frames: PositiveInt = 16,
        size: PositiveInt = 32,
        batch_size: PositiveInt = 8,
        window_seconds: PositiveFloat | None = None,
        length_scales: Sequence[PositiveFloat] = (1.0,),
        size_scales: Sequence[PositiveFloat] = (1.0,),
        augmentation: Augmentation = Augmentation(),  # noqa: B008
        min_clips_per_epoch: NonNegativeInt = 0,
        test_views: int | tuple[int, int] = 1,
        **kwargs: Any,
    ) -> None:
        super().__init__(root, **kwargs)
        if not (length_scales and size_scales):
            raise InputError("data.length_scales and data.size_scales each need a value.")
        self.frames, self.size, self.batch_size = int(frames), int(size), int(batch_size)
        self.window_seconds = None if window_seconds is None else float(window_seconds)
        self.length_scales, self.size_scales = length_scales, size_scales
        self.augmentation = (
            Augmentation(**augmentation) if isinstance(augmentation, Mapping) else augmentation
        )
        self.min_clips_per_epoch = min_clips_per_epoch
        self.test_views = Views.parse(test_views)

    @property
    def train_shapes(self) -> list[BatchShape]:
        return [
            BatchShape(
                max(round(self.batch_size / length_scale), 1),
                math.ceil(self.frames * length_scale),
                round(self.size * size_scale),
            )
            for size_scale in self.size_scales
            for length_scale in self.length_scales
        ]

    @property
    def flip_probability(self) -> float:
        return self.augmentation.flip

    @cached_property
    def store(self) -> ClipStore:
        # Training clips are cached with extra frames and pixels for the random crops.
        frame_factor = min(1 / self.augmentation.min_duration, 3)
        size_factor = min(self.augmentation.min_area**-0.5, 1.25)
        region, infer_frame_size = self._resolve_region()
        return ClipStore(
            self.cache_dir,
            evaluation_shape=(self.frames, self.size),
            training_shape=(
                max(shape.frames for shape in self.train_shapes) * frame_factor,
                round(max(shape.size for shape in self.train_shapes) * size_factor),
            ),
            window_seconds=self.window_seconds,
            test_views=self.test_views,
            region=region,
            infer_frame_size=infer_frame_size,
        )

    def get_step_durations(self) -> dict[str, list[float]]:
        """Whole files may be excerpts of longer steps, so they set no maximum duration."""
        durations = super().get_step_durations()
        if any(clip.start for clip in self.splitter.clips):
            return durations
        return {name: [*seconds, math.inf] for name, seconds in durations.items() if seconds}

    def get_metadata(self) -> DataMetadata:
        region = self.store.region
        training_clips = [clip for clip in self.splitter.clips if clip.split == "train"]
        return replace(
            super().get_metadata(),
            preprocessing=Preprocessing(
                self.size,
                self.frames,
                region=str(region) if region else None,
                region_frame_size=region.frame_size if region else None,
            ),
            clip_seconds=self.store.compute_input_seconds(training_clips)
            if training_clips
            else None,
        )

    def create_loader(self, split: str) -> DataLoader[Batch]:
        is_training = split == "train"
        class_indices = {name: index for index, name in enumerate(self._get_target_classes(split))}
        clips = [
            clip
            for sample in self._samples[split]
            for clip in self.store.list_cached_clips(sample, class_indices.get(sample.label, -1))
        ]
        if (views := self.store.get_views(split)) == Views():
            augmentation = self.augmentation if is_training else None
            dataset = ClipBatches(clips, len(class_indices), augmentation, self.store.cache)
        else:
            dataset = ViewBatches(clips, len(class_indices), views, self.store.cache)
        evaluation_shapes = [BatchShape(self.batch_size, self.frames, self.size)]
        shapes = self.train_shapes if is_training else evaluation_shapes
        return self._create_batch_loader(split, dataset, shapes, self.min_clips_per_epoch)
