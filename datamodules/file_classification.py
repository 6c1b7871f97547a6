"""The base class that connects discovery, splitting and loading to Lightning's hooks."""

import logging
import os
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal

import torch
from jsonargparse.typing import NonNegativeInt
from lightning.pytorch.utilities import suggested_max_num_workers
from torch.utils.data import DataLoader, Dataset

from datamodules.base import ClassificationData
from kinelens.data.cache import get_default_cache_dir
from kinelens.data.catalog import (
    ClipCatalog,
    LabelMap,
    list_class_directories,
    match_class_names,
    relabel_clips,
)
from kinelens.data.datasets.device import DeviceLoader, PixelBatches
from kinelens.data.datasets.sampler import BatchShape, FixedBatchSampler, MultigridBatchSampler
from kinelens.data.samples import STAGE_SPLITS, Batch, Item
from kinelens.data.splits.assignment import SPLIT_FRACTIONS
from kinelens.data.splits.leaks import build_footage_index
from kinelens.data.splits.selection import find_saved_column_map, list_items
from kinelens.data.splits.splitter import SplitOptions, Splitter
from kinelens.data.stores.base import SampleStore
from kinelens.data.transforms.mirroring import find_directional_classes
from kinelens.data.validation import DatasetValidator
from kinelens.errors import InputError
from kinelens.formats.clips import UNCERTAIN, Clip, write_clip_sheet
from kinelens.formats.labels import normalize_label
from kinelens.runs.metadata import DataMetadata
from kinelens.runs.source_run import SourceRun

logger = logging.getLogger(__name__)

_MAX_DEFAULT_WORKERS = 8
_INPUT_ARGS = ("frames", "size", "region", "window_seconds")


class FileClassificationDataModule(ClassificationData):
    """Labelled files. A `Clip` is an interval of a video, or an image.

    Paths may also be strings. They are annotated as `Path` so that the CLI saves them as absolute.

    Args:
        root: The data: a directory of class directories, a sheet, a list or an annotation export.
        class_names: The classes in order. Default: the checkpoint's, or the sorted labels.
        label_map: Maps labels or numeric class ids to class names, as in {1: surprise}.
        column_map: Maps a sheet's headers to columns, as in {t0: start_ms, pupil: group}.
        split_by: Where the data states no split, assign whole groups or single clips.
        split_seed: Seed of the split, separate from the training seed so runs share a test set.
        group_pattern: A regular expression that finds the group in a file's name.
        folds: Cross-validate: partition the training and validation groups into this many folds.
        fold: The index of the validation fold, from 0. All folds have the same test split.
        skip_unreadable: Skip unreadable items with a warning, instead of failing.
        cache_dir: The cache directory. Default: KINELENS_CACHE, or the user's cache directory.
        generated: Without a root, use generated data. Set by the demo overlays.
        num_workers: Loader processes. Default: up to 8 for training on CUDA, unless the data is
            kept on the GPU; else 0.
    """

    idle_label: str | None = None
    splitter_class = Splitter
    clip_noun: str | None = None
    """What messages call a labelled clip, if that is not an item."""
    label_synonyms: ClassVar[Mapping[str, str]] = {}

    def __init__(
        self,
        root: Path | None = None,
        *,
        class_names: list[str] | None = None,
        label_map: dict[str | int, str] | None = None,
        column_map: dict[str, str] | None = None,
        split_by: Literal["group", "clip"] = "group",
        split_seed: int = 0,
        group_pattern: str = r"_(g\d+)_",
        folds: int | None = None,
        fold: int = 0,
        skip_unreadable: bool = False,
        cache_dir: Path | None = None,
        generated: bool = False,
        num_workers: NonNegativeInt | None = None,
    ) -> None:
        super().__init__()
        self.save_plain_hyperparameters()
        self.split_options = SplitOptions(
            split_by=split_by, split_seed=split_seed, folds=folds, fold=fold
        )
        if root is None and not generated:
            raise InputError("No data is given. Pass --data.root with a directory or a sheet.")
        self._root = None if root is None else Path(root).expanduser().resolve()
        if self._root and not self._root.exists():
            raise InputError(f"--data.root {root}: no such file or directory")
        self.class_names, self.group_pattern = class_names, group_pattern
        self.label_map, self._column_map = LabelMap(label_map), column_map or {}
        self.cache_dir = Path(cache_dir or get_default_cache_dir()).expanduser().absolute()
        self.skip_unreadable, self.num_workers = skip_unreadable, num_workers
        self._samples: dict[str, list[Clip]] = {}
        self._setup_run: SourceRun | None = None
        self._module_run: SourceRun | None = None
        self._module_classes: list[str] | None = None

    @abstractmethod
    def generate_demo_data(self, cache_dir: Path) -> Path:
        """Write the demo data unless it exists, and return its root."""

    @abstractmethod
    def read_clips(self) -> list[Clip]:
        """Return every labelled clip of `self.root`. Override this for another data layout."""

    @abstractmethod
    def read_unlabelled(self) -> list[Clip]:
        """Return every clip of `self.root` that `predict` classifies."""

    @cached_property
    @abstractmethod
    def store(self) -> SampleStore:
        """Reads the files of the clips."""

    @abstractmethod
    def create_loader(self, split: str) -> DataLoader[Batch]: ...

    @cached_property
    def root(self) -> Path:
        return self._root or self.generate_demo_data(self.cache_dir).resolve()

    @property
    def column_map(self) -> dict[str, str]:
        return find_saved_column_map(self.source_run, self.root) | self._column_map

    @cached_property
    def catalog(self) -> ClipCatalog:
        return ClipCatalog(
            self.read_clips,
            findings=self.findings,
            group_pattern=self.group_pattern,
            label_map=self.label_map,
            class_names=self._get_fixed_classes(),
        )

    @cached_property
    def splitter(self) -> Splitter:
        return self.splitter_class(
            root=self.root,
            store=self.store,
            findings=self.findings,
            options=self.split_options,
            source_run=self.source_run,
            idle_label=self.idle_label,
            allow_fine_tuning=self.source_run is self._module_run,
        )

    @property
    def classes(self) -> list[str]:
        return self._get_fixed_classes() or self.infer_classes()

    @property
    def clip_level_split(self) -> bool:
        return self.splitter.is_clip_level()

    @property
    def is_source_split(self) -> bool:
        return self.splitter.is_source_split

    @property
    def flip_probability(self) -> float:
        """The probability that a training sample is flipped horizontally."""
        return 0.0

    @property
    def allows_label_conflicts(self) -> bool:
        """Whether identical content with two labels is a warning instead of an error."""
        return self.is_source_split

    def infer_classes(self) -> list[str]:
        """Return the sorted labels, plus the parent run's classes whose directories are empty."""
        labels = (self.catalog.labels | {self.idle_label or UNCERTAIN}) - {UNCERTAIN}
        if self.source_run:
            names = (self.label_map.map_label(d.name) for d in list_class_directories(self.root))
            empty_keys = set(map(normalize_label, names)) - set(map(normalize_label, labels))
            parent_classes = self.source_run.metadata.class_names
            labels |= {name for name in parent_classes if normalize_label(name) in empty_keys}
        return sorted(labels)

    def prepare_data(self) -> None:
        """Generate the demo data. `setup` fills the cache, so that all processes share the work."""
        if self._root is None:
            self.generate_demo_data(self.cache_dir)

    def setup(self, stage: str) -> None:
        """Validate, split and load the data. Idempotent, and safe in concurrent processes."""
        self._read_module_state(stage)
        if not all(split in self._samples for split in STAGE_SPLITS[stage]):
            with self.findings.collect_errors("stopped"):
                self._load_stage(stage)
        self.findings.announce()

    def train_dataloader(self) -> DataLoader[Batch]:
        return self.create_loader("train")

    def val_dataloader(self) -> DataLoader[Batch]:
        return self.create_loader("val")

    def test_dataloader(self) -> DataLoader[Batch]:
        return self.create_loader("test")

    def predict_dataloader(self) -> DataLoader[Batch]:
        return self.create_loader("predict")

    def items(self, split: str) -> list[Item]:
        return list_items(self._samples[split], self.root)

    def get_metadata(self) -> DataMetadata:
        return replace(self.splitter.get_metadata(), clip_level_split=self.clip_level_split)

    def save_split(self, path: Path) -> None:
        write_clip_sheet(path, self.splitter.saved_clips or self.splitter.clips)

    def get_labels_by_split(self) -> dict[str, list[str]]:
        return {
            split or "no split": labels
            for split in (*SPLIT_FRACTIONS, "")
            if (labels := [clip.label for clip in self.splitter.clips if clip.split == split])
        }

    def _get_fixed_classes(self) -> list[str]:
        run = self.source_run
        source_classes = run.metadata.class_names if run and not run.is_parent else None
        return list(self.class_names or source_classes or self._module_classes or ())

    def _get_target_classes(self, split: str) -> list[str]:
        """Return the columns of `Batch.targets`. Unlabelled data alone defines none."""
        is_unlabelled = split == "predict" and not self._samples[split][0].label
        return (
            self._get_fixed_classes()
            if is_unlabelled and "train" not in self._samples
            else self.classes
        )

    def _read_module_state(self, stage: str) -> None:
        """Take the source run and classes from the Trainer's module, unless they were set."""
        module = self.trainer.lightning_module if self.trainer else None
        if module is not None and self.source_run in (None, self._module_run):
            self.source_run = self._module_run = getattr(module, "source_run", None)
        if self.source_run is not self._setup_run and not self._matches_source_run():
            # The split, the classes and the findings all depend on the source run.
            for name in ("splitter", *(("findings", "catalog", "store") if self._samples else ())):
                vars(self).pop(name, None)
            self._samples = {}
        self._setup_run = self.source_run
        if self._module_run and stage != "fit":
            self._warn_of_changed_inputs(self._module_run)
        # Data that is only evaluated may have no labels, or lack some classes.
        is_evaluation = stage != "fit" and "train" not in self._samples
        self._module_classes = getattr(module, "class_names", None) if is_evaluation else None

    def _warn_of_changed_inputs(self, run: SourceRun) -> None:
        stored_args = run.metadata.config.get("data", {}).get("init_args", {})
        for name in _INPUT_ARGS:
            if name in stored_args and self.hparams.get(name) != stored_args[name]:
                logger.warning(
                    f"The model was trained with {name}={stored_args[name]!r}, but the DataModule "
                    f"has {name}={self.hparams.get(name)!r}. For the stored settings, use "
                    f"{type(self).__name__}.load_from_checkpoint(path, root=...)."
                )

    def _matches_source_run(self) -> bool:
        """Whether the source run was trained on the split that is loaded, as after `fit`."""
        if self.source_run is None or self.source_run.is_parent or not self._samples.get("train"):
            return False
        loaded_footage, stored_footage = (
            build_footage_index((), {}, metadata.trained_on)
            for metadata in (self.get_metadata(), self.source_run.metadata.data)
        )
        return loaded_footage == stored_footage

    def _load_stage(self, stage: str) -> None:
        validator = DatasetValidator(
            root=self.root,
            noun=self.clip_noun or self.noun,
            findings=self.findings,
            fingerprints=self.store.fingerprints,
        )
        if stage == "predict":
            clips = relabel_clips(self.read_unlabelled(), self.label_map.map_label)
            clips, errors = self.store.inspect([replace(clip, split=stage) for clip in clips])
            clips, load_errors = self.store.load(clips)
            errors += load_errors
            validator.check_rows(clips)
        else:
            clips = match_class_names(self.catalog.clips, self.classes, self.label_synonyms)
            validator.check_rows(clips)
            errors = self.splitter.load_stage(stage, clips, self.classes)
            clips = self.splitter.clips
            if not self.allows_label_conflicts:
                validator.check_label_conflicts(clips)
        validator.report_unreadable(errors, self.skip_unreadable)
        # `fit` loads the test split too, so that an unreadable file fails before training.
        for split in {*STAGE_SPLITS[stage], *(clip.split for clip in clips)}:
            self._samples[split] = self._collect_samples(split, clips)
        if any(error.kind == "split" for error in self.findings.errors):
            return
        for split in STAGE_SPLITS[stage]:
            if not self._samples[split]:
                raise InputError(f"{self.root}: the '{split}' split has no readable {self.noun}.")
        if stage == "fit":
            self._check_training_data(validator, clips)
        elif stage != "predict":
            validator.check_leaks(clips, self.splitter.get_source_footage())

    def _collect_samples(self, split: str, clips: list[Clip]) -> list[Clip]:
        return [s for clip in clips if clip.split == split for s in self.store.get_samples(clip)]

    def _check_training_data(self, validator: DatasetValidator, clips: list[Clip]) -> None:
        leaked_clips = validator.check_leaks(clips, self.get_metadata().trained_on)
        by_group = self.split_options.split_by == "group"
        validator.check_related_clips([c for c in clips if c not in leaked_clips], by_group)
        run = self.splitter.source_run
        validator.check_classes(clips, self.classes, run.metadata.class_names if run else ())
        self.findings.warn(
            "flip",
            f"flip is {self.flip_probability:g}, but mirroring may change the label of:",
            find_directional_classes(self.classes) if self.flip_probability else [],
            "Set flip to 0 if the direction distinguishes these classes.",
        )
        if run and run.is_parent and run.metadata.starter:
            starter_footage, fingerprints = run.metadata.data.trained_on, self.store.fingerprints
            if count := sum(fingerprints[clip.path] in starter_footage for clip in clips):
                logger.warning(
                    f"The starter was trained on {count} of these {self.noun}s, "
                    "so scores may be too high."
                )

    def _get_batch_device(self) -> torch.device:
        """Outside a Trainer's loops, the model is on the CPU and so are the batches."""
        if self.trainer and self.trainer.state.status == "running":
            device = self.trainer.strategy.root_device
            if device.type == "cuda":
                return device
        return torch.device("cpu")

    def _create_batch_loader(
        self,
        split: str,
        dataset: Dataset[Any],
        shapes: Sequence[BatchShape],
        min_per_epoch: int,
        item_count: int | None = None,
    ) -> DataLoader[Any]:
        is_training, trainer = split == "train", self.trainer
        is_reshuffled = is_training and not getattr(trainer, "overfit_batches", 0)
        sampler = (MultigridBatchSampler if is_reshuffled else FixedBatchSampler)(
            item_count or len(self._samples[split]),
            shapes,
            shuffle=is_training,
            seed=int(os.environ.get("PL_GLOBAL_SEED", 0)),
            min_per_epoch=min_per_epoch if is_training else 0,
            rank=trainer.global_rank if trainer else 0,
            world_size=trainer.world_size if trainer else 1,
        )
        # Workers start before Lightning's first `set_epoch`, which matters on resuming.
        sampler.set_epoch(trainer.current_epoch if trainer else 0)
        device, is_preloaded = self._get_batch_device(), False
        if isinstance(dataset, PixelBatches):
            dataset.device = device
            is_reused = split in STAGE_SPLITS["fit"]
            if is_preloaded := is_reused and not self.num_workers and dataset.fits_on_device():
                dataset.preload()
        needs_transfer = device.type == "cuda" and not is_preloaded
        worker_count = self.num_workers or 0
        if self.num_workers is None and trainer and needs_transfer and is_training:
            worker_count = min(suggested_max_num_workers(trainer.num_devices), _MAX_DEFAULT_WORKERS)
        return (DeviceLoader if isinstance(dataset, PixelBatches) else DataLoader)(
            dataset,
            batch_size=None,
            sampler=sampler,
            num_workers=worker_count,
            persistent_workers=worker_count > 0,
            pin_memory=needs_transfer,
            generator=torch.Generator(),  # Iterating must not advance the global RNG.
        )
