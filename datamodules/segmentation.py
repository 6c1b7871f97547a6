"""The DataModule for temporal action segmentation of whole recordings."""

import itertools
import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from jsonargparse.typing import PositiveFloat, PositiveInt
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import DataLoader

from datamodules.videos import VideoDataModule
from kinelens.data.datasets.sampler import BatchShape
from kinelens.data.datasets.sequences import FrameTable, RandomSequences, WholeSequences
from kinelens.data.splits.recordings import RecordingSplitter, assign_member_folds
from kinelens.data.stores.recordings import RecordingStore
from kinelens.data.synthetic.drill_rod import write_demo_recordings
from kinelens.data.synthetic.footage import generate_once
from kinelens.data.transforms.clips import Augmentation
from kinelens.errors import InputError
from kinelens.formats.clips import Clip
from kinelens.inference.encoder_tuning import read_labelled_images
from kinelens.inference.feature_cache import CHUNK_SECONDS, FeatureCache
from kinelens.inference.frame_table import load_frame_table
from kinelens.networks.segmentation import TemporalSegmenter
from kinelens.runs.metadata import DataMetadata, Preprocessing

logger = logging.getLogger(__name__)

_ENCODER_FOLD = 0
_MIN_SIZE = 32
_MIN_SAMPLE_RATE = 2  # Gap detection and thumbnails need samples at least this often.
_SHORT_STEP_QUANTILE = 0.05


class SegmentationDataModule(VideoDataModule):
    """Recordings with labelled segments. An item is one frame, and a batch holds its features.

    Without `val` rows or `folds`, validation is cross-validation of the ensemble's members.

    Args:
        root: A sheet of segments or an annotation export. For `predict`, any video or directory.
        sample_rate: Frames per second. A step should last at least three frames.
        size: Frames are resized to `size` × `size` pixels.
        views: The number of times that training footage is encoded: plain, then augmented.
        augmentation: The augmentation of those copies. Its temporal settings do not apply.
        max_speed: Training sequences play up to this many times faster or slower.
        sequence_length: Frames per training sequence.
        batch_size: Sequences per batch, process and ensemble member.
        sequences_per_epoch: Per ensemble member, whatever the amount of data.
    """

    noun, clip_noun = "frame", "segment"
    clip_level_note = (
        "Split by time or by recording: there are too few groups to hold out whole ones, so "
        "scores and confidence may be too high for other people and other days."
    )
    yields_pixels = False
    splitter_class = RecordingSplitter

    def __init__(
        self,
        root: Path | None = None,
        *,
        sample_rate: PositiveFloat = 5.0,
        size: PositiveInt = 112,
        views: PositiveInt = 1,
        augmentation: Augmentation = Augmentation(),  # noqa: B008
        max_speed: PositiveFloat = 1.4,
        sequence_length: PositiveInt = 128,
        batch_size: PositiveInt = 2,
        sequences_per_epoch: PositiveInt = 256,
        **kwargs: Any,
    ) -> None:
        super().__init__(root, **kwargs)
        if sample_rate < _MIN_SAMPLE_RATE or (sample_rate * CHUNK_SECONDS) % 1:
            raise InputError(
                f"data.sample_rate is {sample_rate:g}; it must be at least {_MIN_SAMPLE_RATE}, "
                "and give a whole number of frames per minute."
            )
        if size < _MIN_SIZE or sequence_length < 2:
            raise InputError(f"data.size must be at least {_MIN_SIZE}, and sequence_length 2.")
        self.sample_rate, self.size, self.views = float(sample_rate), int(size), int(views)
        self.augmentation = (
            Augmentation(**augmentation) if isinstance(augmentation, Mapping) else augmentation
        )
        self.max_speed, self.sequences_per_epoch = float(max_speed), int(sequences_per_epoch)
        self.batch_shape = BatchShape(int(batch_size), int(sequence_length), self.size)
        self._training_table: FrameTable | None = None

    def generate_demo_data(self, cache_dir: Path) -> Path:
        return generate_once(cache_dir / "demo-drill-1", write_demo_recordings) / "steps.csv"

    @cached_property
    def store(self) -> RecordingStore:
        region, infer_frame_size = self._resolve_region()
        return RecordingStore(
            self.cache_dir,
            step=1 / self.sample_rate,
            region=region,
            infer_frame_size=infer_frame_size,
        )

    @property
    def flip_probability(self) -> float:
        return self.augmentation.flip

    @property
    def is_cross_validated(self) -> bool:
        splits = {clip.split for clip in self.splitter.clips}
        return "train" in splits and "val" not in splits

    @property
    def clip_level_split(self) -> bool:
        if self.is_cross_validated:
            training_clips = [clip for clip in self.splitter.clips if clip.split == "train"]
            if assign_member_folds(training_clips, self.store.fingerprints, 2)[1]:
                return True
        return super().clip_level_split

    def get_metadata(self) -> DataMetadata:
        region, durations = self.store.region, self.get_step_durations()
        durations.pop(self.idle_label or "idle", None)  # A sheet may label idle time itself.
        step_seconds = [seconds for values in durations.values() for seconds in values]
        return replace(
            super().get_metadata(),
            preprocessing=Preprocessing(
                self.size,
                region=str(region) if region else None,
                region_frame_size=region.frame_size if region else None,
                sample_rate=self.sample_rate,
            ),
            clip_seconds=float(np.quantile(step_seconds or [1.0], _SHORT_STEP_QUANTILE)),
        )

    def get_training_table(self) -> FrameTable:
        if self._training_table is None:
            self._training_table = self._load_table("train")
        return self._training_table

    def read_tuning_images(self) -> tuple[Tensor, Tensor]:
        """Return training images and their class indices, without the fold that validates."""
        frames = self._samples["train"]
        frames = list(itertools.compress(frames, self._assign_folds(frames) != _ENCODER_FOLD))
        store = self.store
        return read_labelled_images(frames, self.classes, store.step, self.size, store.region)

    def teardown(self, stage: str) -> None:
        self._training_table = None

    def create_loader(self, split: str) -> DataLoader[Any]:
        if split == "train":
            member_count = self._get_network().member_count
            sequences = RandomSequences(self.get_training_table(), member_count, self.max_speed)
            shapes = [self.batch_shape]
            return self._create_batch_loader(split, sequences, shapes, self.sequences_per_epoch, 1)
        is_fitting = self.trainer is not None and self.trainer.state.fn == "fit"
        is_training_data = is_fitting and self.is_cross_validated
        dataset = WholeSequences(
            self.get_training_table() if is_training_data else self._load_table(split)
        )
        shapes = [self.batch_shape._replace(batch_size=1)]
        return self._create_batch_loader(split, dataset, shapes, 0, len(dataset))

    def _collect_samples(self, split: str, clips: list[Clip]) -> list[Clip]:
        """Return the frames in time order. Where segments overlap, the later one applies."""
        source_split = "train" if split == "val" and self.is_cross_validated else split
        frames = super()._collect_samples(source_split, sorted(clips, key=lambda clip: clip.start))
        frames_by_time = {(str(frame.path), frame.start): frame for frame in frames}
        return [frames_by_time[key] for key in sorted(frames_by_time)]

    def _get_network(self) -> TemporalSegmenter:
        network = self.trainer and getattr(self.trainer.lightning_module, "network", None)
        if not isinstance(network, TemporalSegmenter):
            raise InputError(
                "SegmentationDataModule's loaders need the model's encoder. Pass it to a Trainer "
                "as `datamodule`, with a SegmentationModule."
            )
        return network

    def _assign_folds(self, frames: list[Clip]) -> NDArray[np.int64]:
        """Return the index of the ensemble member that holds out each frame, or -1."""
        if frames[0].split != "train" or not self.is_cross_validated:
            return np.full(len(frames), -1)
        member_count = self._get_network().member_count
        return assign_member_folds(frames, self.store.fingerprints, member_count)[0]

    def _load_table(self, split: str) -> FrameTable:
        network, frames = self._get_network(), self._samples[split]
        assert self.trainer
        is_training_data = frames[0].split == "train"
        held_out_clips = [clip for clip in self.splitter.clips if clip.split != "train"]
        table = load_frame_table(
            FeatureCache(
                self.cache_dir, network.encoder, self.store.step, self.size, self.store.region
            ),
            frames,
            class_names=self._get_target_classes(split),
            folds=self._assign_folds(frames),
            excluded_clips=held_out_clips if is_training_data else (),
            augmentation=self.augmentation,
            view_count=self.views if split == "train" else 1,
            rank=self.trainer.global_rank,
            world_size=self.trainer.world_size,
        )
        if is_training_data and self.is_cross_validated:
            logger.info("Validation scores each frame with the one member that held it out.")
            if self.trainer.lightning_module.tuning_steps:  # The encoder trains on the other folds.
                table.ids[table.folds != _ENCODER_FOLD] = -1
        return table
