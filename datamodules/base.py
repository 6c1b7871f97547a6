"""The interface that commands and LightningModules require of a classification data set."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, is_dataclass
from functools import cache, cached_property
from pathlib import Path

from jsonargparse import ArgumentParser
from lightning import LightningDataModule
from torch.utils.data import DataLoader

from kinelens.data.samples import STAGE_SPLITS, Batch, Item
from kinelens.findings import Findings
from kinelens.formats.table import write_table
from kinelens.runs.class_specs import to_plain_data
from kinelens.runs.metadata import DataMetadata
from kinelens.runs.source_run import SourceRun


class ClassificationData(LightningDataModule, ABC):
    """A data set whose loaders yield `Batch`es. Subclasses implement `classes` and `items`."""

    noun = "clip"
    """What messages call an item."""
    example_root = "VIDEOS"
    clip_level_note = (
        "Clip-level split: clips of one recording or person may be in different splits, so "
        "scores may be too high. Give a group column or --data.group_pattern."
    )
    yields_pixels = True
    """False if the loaders yield features, which need a Trainer with the model."""
    source_run: SourceRun | None = None

    @cached_property
    def findings(self) -> Findings:
        """The data's errors and warnings. `setup` adds to them, then calls `announce()`."""
        return Findings()

    @property
    @abstractmethod
    def classes(self) -> list[str]:
        """Class names, in the order of the network's outputs."""

    @abstractmethod
    def items(self, split: str) -> Sequence[Item]:
        """Return the items of `train`, `val`, `test` or `predict`, after `setup`."""

    @property
    def clip_level_split(self) -> bool:
        """Whether related items may be in different splits, which inflates scores."""
        return True

    @property
    def is_source_split(self) -> bool:
        """Whether this is the split that the checkpoint was trained with."""
        return False

    def get_metadata(self) -> DataMetadata:
        """Describe the training data for the checkpoint, after `setup("fit")`."""
        return DataMetadata(clip_level_split=self.clip_level_split)

    def save_split(self, path: Path) -> None:
        """Write each item's split as CSV, after `setup("fit")`."""
        rows = [(*item, split) for split in STAGE_SPLITS["fit"] for item in self.items(split)]
        write_table(path, (*Item._fields, "split"), rows)

    def get_labels_by_split(self) -> dict[str, list[str]]:
        """Return the labels that `check` counts, after `setup("fit")`."""
        if self.findings.errors:
            return {}
        return {split: [item.label for item in self.items(split)] for split in STAGE_SPLITS["fit"]}

    def subsets(self, split: str) -> dict[str, list[int]]:
        """Return named lists of indices into `items(split)`, which are also scored separately."""
        return {}

    def get_condition_loaders(self, split: str) -> dict[str, DataLoader[Batch]]:
        """Return loaders of the same items under named corruptions, which are also scored."""
        return {}

    def save_plain_hyperparameters(self) -> None:
        """Call from `__init__` to make `hparams` valid `init_args` of built-in types only."""
        self.save_hyperparameters(logger=False)
        values, parameter_names = dict(self.hparams), _get_parameter_names(type(self))
        self.hparams.clear()
        for name, value in values.items():
            if name in parameter_names:
                is_options = is_dataclass(value) and name != "finder"
                self.hparams[name] = to_plain_data(asdict(value) if is_options else value)
        self._hparams_initial = copy.deepcopy(self.hparams)


@cache
def _get_parameter_names(cls: type) -> set[str]:
    """Return the keywords that `cls` accepts, including those it forwards as `**kwargs`."""
    keys = ArgumentParser().add_class_arguments(cls, fail_untyped=False)
    return {key.partition(".")[0] for key in keys}
