"""Images with head boxes, from COCO or YOLO annotations."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from jsonargparse.typing import NonNegativeInt, PositiveInt
from torch.utils.data import DataLoader

from datamodules.file_classification import FileClassificationDataModule
from kinelens.data.catalog import LabelMap
from kinelens.data.datasets.detection import SceneCrops, WholeScenes
from kinelens.data.datasets.sampler import BatchShape
from kinelens.data.sources.box_annotations import read_annotated_images
from kinelens.data.sources.discovery import find_clips, infer_groups
from kinelens.data.splits.splitter import Splitter
from kinelens.data.stores.scenes import SceneStore
from kinelens.data.synthetic.classrooms import write_demo_classrooms
from kinelens.data.synthetic.footage import generate_once
from kinelens.data.validation import DatasetValidator
from kinelens.detection.finder import SIZE_DIVISOR
from kinelens.errors import InputError
from kinelens.formats.clips import Clip
from kinelens.media.files import IMAGES
from kinelens.networks.student_finder import SCORES
from kinelens.runs.metadata import DataMetadata, Preprocessing


class _SceneSplitter(Splitter):
    store: SceneStore

    def draw_splits(self, clips: list[Clip], pinned_clips: set[Clip]) -> list[Clip]:
        """An image in which some heads may have no box cannot measure precision."""
        incomplete_clips = {clip for clip in clips if not self.store.scenes[clip.path].is_complete}
        return super().draw_splits(clips, pinned_clips | incomplete_clips)


class FinderDataModule(FileClassificationDataModule):
    """Trains on random crops, and evaluates whole images. An item is an image.

    A box's label is `head`, `face`, `body` or `group`; `label_map` maps other labels to those.

    Args:
        root: A COCO file or directory, or a YOLO directory. For `predict`, any images.
        size: Whole images are resized to the area of a 16:9 image of this width.
        crop_size: The side of a training crop in pixels, a multiple of 32.
        batch_size: Training crops per batch and process.
        min_crops_per_epoch: An epoch has one crop per training image, and at least this many.
    """

    noun = "image"
    example_root = "IMAGES"
    clip_level_note = (
        "Image-level split: if images of one room are in different splits, scores are too high. "
        "Put each room's images in a directory, or give --data.group_pattern."
    )
    yields_pixels = False  # Not as a `Batch`.
    splitter_class = _SceneSplitter

    def __init__(
        self,
        root: Path | None = None,
        *,
        size: PositiveInt = 1024,
        crop_size: PositiveInt = 256,
        batch_size: PositiveInt = 8,
        min_crops_per_epoch: NonNegativeInt = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(root, **kwargs)
        if crop_size % SIZE_DIVISOR or crop_size < 2 * SIZE_DIVISOR:
            raise InputError(f"--data.crop_size is {crop_size}; expected 64, 96, 128 and so on.")
        self.size, self.crop_size, self.batch_size = int(size), int(crop_size), int(batch_size)
        self.min_crops_per_epoch = min_crops_per_epoch
        self._box_label_map, self.label_map = self.label_map, LabelMap()

    @cached_property
    def store(self) -> SceneStore:
        return SceneStore()

    @property
    def classes(self) -> list[str]:
        return list(SCORES)

    def generate_demo_data(self, cache_dir: Path) -> Path:
        return generate_once(cache_dir / "demo-classrooms-1", write_demo_classrooms)

    def read_clips(self) -> list[Clip]:
        if (images := read_annotated_images(self.root, self.store.annotation_errors)) is None:
            raise InputError(f"{self.root}: expected COCO or YOLO annotations with head boxes.")
        self.store.add_annotations(images, self._box_label_map)
        clips = [Clip(image.path, SCORES[0], split=image.split) for image in images]
        return [
            replace(clip, group=clip.group or image.group)
            for clip, image in zip(infer_groups(clips, self.group_pattern), images, strict=True)
        ]

    def read_unlabelled(self) -> list[Clip]:
        return find_clips(self.root, labelled=False, media_type=IMAGES, column_map=self.column_map)

    def get_metadata(self) -> DataMetadata:
        return replace(super().get_metadata(), preprocessing=Preprocessing(self.size))

    def create_loader(self, split: str) -> DataLoader[Any]:
        scenes = [self.store.scenes[sample.path] for sample in self._samples[split]]
        if split != "train":
            shapes = [BatchShape(1, 1, self.size)]
            return self._create_batch_loader(split, WholeScenes(scenes), shapes, 0)
        shapes = [BatchShape(self.batch_size, 1, self.crop_size)]
        dataset = SceneCrops(scenes, self.size)
        return self._create_batch_loader(split, dataset, shapes, self.min_crops_per_epoch)

    def _collect_samples(self, split: str, clips: list[Clip]) -> list[Clip]:
        samples = super()._collect_samples(split, clips)
        scenes = [self.store.scenes[sample.path] for sample in samples]
        self.findings.error(
            "incomplete_boxes",
            f"These '{split}' images have no head boxes, so they can only be trained on:",
            [str(scene.path) for scene in scenes if split != "train" and not scene.is_complete],
        )
        if split != "predict" and scenes and not any(len(scene.heads) for scene in scenes):
            raise InputError(f"{self.root}: the '{split}' images have no box.")
        return samples

    def _check_training_data(self, validator: DatasetValidator, clips: list[Clip]) -> None:
        leaked_clips = validator.check_leaks(clips, self.get_metadata().trained_on)
        by_group = self.split_options.split_by == "group"
        validator.check_related_clips([c for c in clips if c not in leaked_clips], by_group)
