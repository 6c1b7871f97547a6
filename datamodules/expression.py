"""Face crops with expression labels: FERPlus, or a user's data."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import torch
from jsonargparse.typing import NonNegativeInt, PositiveInt
from torch import Tensor
from torch.nn import functional as F
from torch.utils.data import DataLoader

from datamodules.file_classification import FileClassificationDataModule
from kinelens.data.datasets.faces import FaceBatches
from kinelens.data.datasets.sampler import BatchShape
from kinelens.data.samples import Batch
from kinelens.data.sources.discovery import find_clips, find_unlabelled_faces
from kinelens.data.sources.ferplus import SPLIT_DIRECTORIES, FerPlus
from kinelens.data.splits.leaks import WHOLE_FILE
from kinelens.data.splits.selection import get_base_directory
from kinelens.data.stores.images import FaceStore
from kinelens.data.synthetic.faces import write_demo_faces
from kinelens.data.synthetic.footage import generate_once
from kinelens.data.transforms.face_augmentation import FaceAugmentation
from kinelens.data.transforms.faces import CONDITIONS
from kinelens.data.transforms.mirroring import EXPRESSION_SYNONYMS, get_default_flip_probability
from kinelens.errors import InputError
from kinelens.formats.clips import UNCERTAIN, Clip
from kinelens.formats.ferplus import EXPRESSIONS, get_face_keys, read_face_list
from kinelens.media.files import IMAGES
from kinelens.runs.metadata import DataMetadata, Preprocessing

logger = logging.getLogger(__name__)


class ExpressionDataModule(FileClassificationDataModule):
    """Faces from FERPlus, class directories, a sheet or a list, held in memory.

    Args:
        root: FERPlus's directory, a directory of class directories, a sheet or a list. For
            `predict`, any images.
        size: Faces are converted to grayscale and resized to `size` × `size` pixels.
        batch_size: Faces per batch and process.
        labels: FERPlus's training target: the majority, the vote distribution, or a sampled vote.
        augmentation: The augmentation of training faces.
        min_faces_per_epoch: Repeat a small training set until an epoch has this many faces.
        conditions: The corruptions under which `validate` and `test` also score every face.
        subset_dir: A directory of NAME.txt lists of faces to score separately. Default: FERPlus's
            subsets/.
    """

    noun = "face"
    example_root = "FACES"
    label_synonyms = EXPRESSION_SYNONYMS

    def __init__(
        self,
        root: Path | None = None,
        *,
        size: PositiveInt = 48,
        batch_size: PositiveInt = 64,
        labels: Literal["majority", "votes", "drawn"] = "votes",
        augmentation: FaceAugmentation = FaceAugmentation(),  # noqa: B008
        min_faces_per_epoch: NonNegativeInt = 0,
        conditions: Sequence[str] = tuple(CONDITIONS),
        subset_dir: Path | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(root, **kwargs)
        if unknown_conditions := set(conditions) - set(CONDITIONS):
            raise InputError(
                f"data.conditions: '{unknown_conditions.pop()}' is none of {', '.join(CONDITIONS)}."
            )
        self.subset_dir = Path(subset_dir).expanduser().resolve() if subset_dir else None
        if self.subset_dir and not any(self.subset_dir.glob("*.txt")):
            raise InputError(f"--data.subset_dir {subset_dir}: it contains no NAME.txt list.")
        self.size, self.batch_size = int(size), int(batch_size)
        self.augmentation = (
            FaceAugmentation(**augmentation) if isinstance(augmentation, Mapping) else augmentation
        )
        self.labels, self.conditions = labels, conditions
        self.min_faces_per_epoch = min_faces_per_epoch

    @cached_property
    def store(self) -> FaceStore:
        return FaceStore(self.size, self._ferplus)

    @property
    def flip_probability(self) -> float:
        flip = self.augmentation.flip
        return get_default_flip_probability(self.classes) if flip is None else flip

    @property
    def clip_level_split(self) -> bool:
        return not self._ferplus and super().clip_level_split

    @property
    def allows_label_conflicts(self) -> bool:
        return bool(self._ferplus) or super().allows_label_conflicts

    def generate_demo_data(self, cache_dir: Path) -> Path:
        return generate_once(cache_dir / "demo-faces-1", write_demo_faces)

    def read_clips(self) -> list[Clip]:
        if self.root.name in SPLIT_DIRECTORIES.values() and next(self.root.glob("fer*.png"), None):
            raise InputError(f"{self.root} is one split of FERPlus. Give --data.root its parent.")
        if self._ferplus:
            return self._ferplus.faces
        return find_clips(self.root, media_type=IMAGES, column_map=self.column_map)

    def read_unlabelled(self) -> list[Clip]:
        return find_unlabelled_faces(self.root, self._ferplus, self.column_map)

    def infer_classes(self) -> list[str]:
        if not self._ferplus:
            return super().infer_classes()
        names = dict.fromkeys(map(self.label_map.map_label, EXPRESSIONS))
        return [name for name in names if name != UNCERTAIN]

    def get_metadata(self) -> DataMetadata:
        metadata, fingerprints = super().get_metadata(), self.store.fingerprints
        repeated_fingerprints = self._get_source_repeats()
        if self._ferplus:  # Its official splits share faces, which are reported and not refused.
            held_out_fingerprints = {
                fingerprints[c.path] for c in self.splitter.clips if c.split != "train"
            }
            repeated_fingerprints |= held_out_fingerprints & metadata.trained_on.keys()
        return replace(
            metadata,
            preprocessing=Preprocessing(self.size, grayscale=True),
            trained_on=dict.fromkeys(
                sorted(metadata.trained_on.keys() - repeated_fingerprints), WHOLE_FILE
            ),
            repeated_faces=sorted(repeated_fingerprints),
        )

    def subsets(self, split: str) -> dict[str, list[int]]:
        faces = self._samples[split]
        directory = self.subset_dir or (self._ferplus and get_base_directory(self.root) / "subsets")
        face_keys = [get_face_keys(face.path) for face in faces]
        subsets = {}
        for path in sorted(directory.glob("[!.]*.txt")) if directory else ():
            listed_keys = read_face_list(path)
            indices = [index for index, keys in enumerate(face_keys) if keys & listed_keys]
            subsets[path.stem] = indices
            if len(indices) < len(listed_keys):
                logger.info(
                    f"{path.name} lists {len(listed_keys)} faces; "
                    f"{len(indices)} are among the {split} faces."
                )
        repeated_fingerprints, fingerprints = self._get_source_repeats(), self.store.fingerprints
        indices = [
            i
            for i, face in enumerate(faces)
            if fingerprints[face.path] not in repeated_fingerprints
        ]
        if repeat_count := len(faces) - len(indices):
            logger.info(f"{repeat_count} {split} faces repeat a training face. They are kept.")
            subsets["not_repeated_in_training"] = indices
        return {name: indices for name, indices in subsets.items() if indices}

    def get_condition_loaders(self, split: str) -> dict[str, DataLoader[Batch]]:
        return {name: self.create_loader(split, name) for name in self.conditions}

    def create_loader(self, split: str, condition: str = "") -> DataLoader[Batch]:
        is_training = split == "train"
        dataset = FaceBatches(
            torch.from_numpy(self.store.stack_images(self._samples[split]))[:, None],
            self._compute_targets(split),
            replace(self.augmentation, flip=self.flip_probability) if is_training else None,
            is_training and self.labels == "drawn",
            CONDITIONS.get(condition),
        )
        shapes = [BatchShape(self.batch_size, 1, self.size)]
        return self._create_batch_loader(split, dataset, shapes, self.min_faces_per_epoch)

    @cached_property
    def _ferplus(self) -> FerPlus | None:
        return FerPlus.find(self.root)

    def _get_source_repeats(self) -> set[str]:
        return set(self.source_run.metadata.data.repeated_faces) if self.source_run else set()

    def _compute_targets(self, split: str) -> Tensor:
        uses_votes = split == "train" and self.labels != "majority"
        votes = self._ferplus.vote_counts if self._ferplus and uses_votes else {}
        vote_classes = {name: self.label_map.map_label(name) for name in EXPRESSIONS}
        classes, rows = self._get_target_classes(split), []
        for face in self._samples[split]:
            counts: Counter[str] = Counter() if face.path in votes else Counter([face.label])
            for name, count in votes.get(face.path, {}).items():
                counts[vote_classes[name]] += count
            rows.append([counts[name] for name in classes])
        return F.normalize(torch.tensor(rows, dtype=torch.float32), p=1)
