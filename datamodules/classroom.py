"""Student crops with behaviour labels, from crop files, box annotations or observation sheets."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from jsonargparse.typing import NonNegativeInt, PositiveInt
from torch.utils.data import DataLoader

from datamodules.file_classification import FileClassificationDataModule
from kinelens.data.box_crops import BoxCropExtractor
from kinelens.data.catalog import relabel_clips
from kinelens.data.datasets.crops import CropBatches
from kinelens.data.datasets.sampler import BatchShape
from kinelens.data.observation_crops import ObservationCropExtractor, read_labelled_rows
from kinelens.data.samples import Batch
from kinelens.data.sources.box_annotations import read_annotated_images
from kinelens.data.sources.discovery import find_clips
from kinelens.data.stores.images import CropStore
from kinelens.data.synthetic.footage import generate_once
from kinelens.data.synthetic.students import write_demo_students
from kinelens.data.transforms.mirroring import get_default_flip_probability
from kinelens.detection.finder import Finder
from kinelens.errors import InputError, raise_problems, require_fraction
from kinelens.formats.clips import Clip
from kinelens.formats.crop_sheet import CANDIDATE_SEPARATOR, is_observation_sheet, read_yaws
from kinelens.media.files import IMAGES
from kinelens.runs.allowlist import validate_class_paths
from kinelens.runs.class_specs import instantiate_spec
from kinelens.runs.metadata import DataMetadata, Preprocessing


class ClassroomDataModule(FileClassificationDataModule):
    """Crops of students, held in memory.

    An annotated image whose name does not match `group_pattern` is grouped by its directory.

    Args:
        root: A directory of class directories, a sheet of crops, a COCO file, a YOLO directory,
            or a corrected observations.csv or spot check of `lesson`. For `predict`, any crops.
        size: Crops are resized to `size` × `size` pixels.
        batch_size: Crops per batch and process.
        finder: Detects the heads in annotated images, so that crops match those of `lesson`.
        renamed: Maps box labels to class names. `label_map` takes precedence.
        group_labels: Classes whose boxes enclose several students.
        augment: Augment the training crops' position, brightness, colour and sharpness.
        flip: The probability of a horizontal flip. Default: 0.5 if every class is a known
            flip-invariant behaviour and `root` is not a sheet of observations, else 0.
        min_crops_per_epoch: Repeat a small training set until an epoch has this many crops.
        test_groups: The rooms or recordings of the test split. Default: drawn at random.
    """

    noun = "crop"
    example_root = "CROPS"

    def __init__(
        self,
        root: Path | None = None,
        *,
        size: PositiveInt = 96,
        batch_size: PositiveInt = 32,
        finder: Finder | None = None,
        renamed: dict[str, str] | None = None,
        group_labels: tuple[str, ...] = (),
        augment: bool = True,
        flip: float | None = None,
        min_crops_per_epoch: NonNegativeInt = 0,
        test_groups: list[str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(root, **kwargs)
        require_fraction(flip or 0, "data.flip")
        if isinstance(finder, Mapping):  # From `hparams`, which may be another user's checkpoint.
            validate_class_paths({"data": dict(finder)}, Path("data.finder"), set())
            finder = instantiate_spec(finder, Finder, Path("data.finder"))
        self.size, self.batch_size = int(size), int(batch_size)
        self.finder, self.renamed, self.group_labels = finder, renamed or {}, group_labels
        self.augment, self.flip, self.min_crops_per_epoch = augment, flip, min_crops_per_epoch
        self.split_options = replace(self.split_options, test_groups=test_groups)
        if root and self._has_observations:  # The model is for this room's own seats.
            self.split_options = replace(self.split_options, split_by="clip")
            self.clip_level_note = "Validation uses other observations of the same lessons."
        self._candidate_classes: dict[tuple[Path, float], list[str]] = {}
        self._yaws: dict[Path, float] = {}

    @cached_property
    def store(self) -> CropStore:
        return CropStore(self.size)

    @property
    def flip_probability(self) -> float:
        # Within one room, the direction that a student faces is evidence of turning.
        default = 0.0 if self._has_observations else get_default_flip_probability(self.classes)
        return (default if self.flip is None else self.flip) if self.augment else 0.0

    def generate_demo_data(self, cache_dir: Path) -> Path:
        return generate_once(cache_dir / "demo-students-1", write_demo_students)

    def infer_classes(self) -> list[str]:
        """Corrections rarely cover every class, so a sheet of them keeps all of the parent's."""
        classes = super().infer_classes()
        return (
            sorted({*classes, *self._get_source_classes()}) if self._has_observations else classes
        )

    def read_clips(self) -> list[Clip]:
        if self._has_observations:
            return self._read_observations()
        errors = self.store.annotation_errors
        if (annotations := read_annotated_images(self.root, errors)) is None:
            clips = find_clips(self.root, media_type=IMAGES, column_map=self.column_map)
            self._yaws = read_yaws(self.root)
            return self._split_partial_labels(clips)
        if self.finder is None:
            raise InputError("Box annotations need data.finder, as in configs/classroom.yaml.")
        extractor = BoxCropExtractor(
            finder=self.finder,
            store=self.store,
            rename_label=self._rename_box_label,
            is_group_label=self._is_group_label,
            group_pattern=self.group_pattern,
        )
        with torch.random.fork_rng(devices=[]):  # Building the finder's network uses the RNG.
            clips = extractor.extract_clips(annotations)
        if not clips:
            message = f"{self.root}: no student was detected in any box."
            raise_problems(f"{message} These images or boxes cannot be read:", errors)
            raise InputError(message)
        return clips

    def read_unlabelled(self) -> list[Clip]:
        return find_clips(self.root, labelled=False, media_type=IMAGES, column_map=self.column_map)

    def get_metadata(self) -> DataMetadata:
        return replace(super().get_metadata(), preprocessing=Preprocessing(self.size))

    def create_loader(self, split: str) -> DataLoader[Batch]:
        samples, classes = self._samples[split], self._get_target_classes(split)
        candidates = [self._candidate_classes.get((s.path, s.start), [s.label]) for s in samples]
        yaws = torch.tensor([self._yaws.get(sample.path, torch.nan) for sample in samples])
        dataset = CropBatches(
            self.store.stack_images(samples),
            torch.tensor([[name in names for name in classes] for names in candidates]).float(),
            self.augment and split == "train",
            self.flip_probability,
            yaws if self._yaws and split == "train" else None,
        )
        shapes = [BatchShape(self.batch_size, 1, self.size)]
        return self._create_batch_loader(split, dataset, shapes, self.min_crops_per_epoch)

    @cached_property
    def _has_observations(self) -> bool:
        return is_observation_sheet(self.root)

    def _get_source_classes(self) -> list[str]:
        return self.source_run.metadata.class_names if self.source_run else []

    def _read_observations(self) -> list[Clip]:
        class_names = self._get_fixed_classes() or self._get_source_classes()
        rows = read_labelled_rows(self.root, class_names, self.label_map.map_label)
        with torch.random.fork_rng(devices=[]):
            clips = ObservationCropExtractor(finder=self.finder, store=self.store).extract_clips(
                rows
            )
        if self.source_run is None or self.source_run.is_parent:
            # Labels are scarce, so only a validation split is held out.
            clips = [replace(clip, split="train") for clip in clips]
        return self._split_partial_labels(clips)

    def _split_partial_labels(self, clips: list[Clip]) -> list[Clip]:
        """Label each clip with its first candidate class, and store the others."""
        for clip in clips:
            if CANDIDATE_SEPARATOR in clip.label:
                names = [name.strip() for name in clip.label.split(CANDIDATE_SEPARATOR)]
                self._candidate_classes[clip.path, clip.start] = names
        return relabel_clips(clips, lambda label: label.split(CANDIDATE_SEPARATOR)[0].strip())

    def _rename_box_label(self, label: str) -> str:
        """The catalog applies `label_map` afterwards."""
        return label if label in self.label_map else self.renamed.get(label, label)

    def _is_group_label(self, label: str) -> bool:
        names = {label, self.renamed.get(label), self.label_map.map_label(label)}
        return not names.isdisjoint(self.group_labels)
