"""Splitting: which clips a Trainer stage uses, given the data and the checkpoint's source run."""

import hashlib
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Literal

from kinelens.data.samples import STAGE_SPLITS
from kinelens.data.splits.assignment import Fold, assign_fold, assign_splits, is_clip_level
from kinelens.data.splits.leaks import (
    FootageIndex,
    build_footage_index,
    find_clips_in_index,
    resolve_aliases,
)
from kinelens.data.splits.selection import (
    apply_current_labels,
    drop_uncertain,
    load_saved_split,
    select_split,
    validate_labels,
)
from kinelens.data.stores.base import SampleStore
from kinelens.errors import InputError, InputErrorList
from kinelens.findings import Findings
from kinelens.formats.clips import UNCERTAIN, Clip, read_clip_sheet
from kinelens.runs.metadata import DataMetadata
from kinelens.runs.source_run import SourceRun


@dataclass(frozen=True, kw_only=True)
class SplitOptions:
    """The `data.*` settings that determine a drawn split."""

    split_by: Literal["group", "clip"] = "group"
    split_seed: int = 0
    folds: int | None = None
    fold: int = 0
    test_groups: list[str] | None = None

    def __post_init__(self) -> None:
        if self.split_by not in {"group", "clip"}:
            raise InputError(f"--data.split_by is '{self.split_by}'; it must be group or clip.")
        Fold.from_options(self.fold, self.folds)


@dataclass(kw_only=True)
class Splitter:
    """Restores the source run's split if `root` holds that run's data, and else draws a new one.

    Args:
        idle_label: The class of the recordings' unlabelled time, if it is to be used.
        allow_fine_tuning: In `fit` on other data, treat `source_run` as a parent run.
    """

    root: Path
    store: SampleStore
    findings: Findings
    options: SplitOptions
    source_run: SourceRun | None = None
    idle_label: str | None = None
    allow_fine_tuning: bool = False

    def __post_init__(self) -> None:
        self.clips: list[Clip] = []
        """The readable clips of the latest `load_stage`, with their splits."""
        self.saved_clips: list[Clip] | None = None
        self.is_source_split = False
        self._dataset_digest: str | None = None

    def load_stage(self, stage: str, clips: list[Clip], classes: list[str]) -> list[str]:
        """Set `self.clips` for `fit` (all splits), `validate` or `test`, and load them.

        Returns an error message for each unreadable clip.
        """
        run = self.source_run
        self.saved_clips = load_saved_split(run, self.root, clips)
        self.is_source_split = bool(self.saved_clips)
        if self.saved_clips:
            clips = apply_current_labels(self.saved_clips, clips, self.idle_label)
        elif run and not run.is_parent:
            self.is_source_split = self._has_source_digest(clips, classes)
            if stage == "fit" and not self.is_source_split:
                self._start_fine_tuning(run)
        if not self.saved_clips and self._needs_assignment(stage, clips):
            clips, errors = self.store.inspect(self._drop_unknown_labels(clips, classes))
            clips = self.select_stage(stage, self._assign_splits(clips, len(errors)))
        else:
            clips = self.select_stage(stage, drop_uncertain(clips))
            clips, errors = self.store.inspect(self._drop_unknown_labels(clips, classes))
        self.clips, load_errors = self.store.load(clips)
        return errors + load_errors

    def get_source_footage(self) -> FootageIndex:
        """Return the footage that the source run was trained on, which must not be scored.

        A starter's public training images may be scored after fine-tuning, as ImageNet's may.
        """
        run = self.source_run
        if run is None or (run.is_parent and run.metadata.starter):
            return {}
        return resolve_aliases(run.metadata.data.trained_on, self.store.fingerprint_aliases)

    def get_metadata(self) -> DataMetadata:
        """Return the fields of the checkpoint's data metadata that describe the split."""
        training_clips = [clip for clip in self.clips if clip.split == "train"]
        footage = self.get_source_footage()
        digest, legacy_columns = self._dataset_digest, False
        if self.source_run and self.is_source_split:
            source_data = self.source_run.metadata.data
            digest, legacy_columns = source_data.dataset_digest, source_data.legacy_columns
        return DataMetadata(
            trained_on=dict(build_footage_index(training_clips, self.store.fingerprints, footage)),
            parent_trained_on=dict(self._get_parent_footage()),
            clip_level_split=self.is_clip_level(),
            dataset_digest=digest,
            legacy_columns=legacy_columns,
        )

    def is_clip_level(self) -> bool:
        """Whether evaluated clips may be related to training clips."""
        run = self.source_run
        if run is None or run.is_parent:
            return is_clip_level(self.clips)
        if self.is_source_split:
            return run.metadata.data.clip_level_split
        source_clips = read_clip_sheet(run.split_file) if run.split_file else []
        groups = {clip.group for clip in source_clips if clip.split == "train"} - {""}
        footage, fingerprints = self.get_source_footage(), self.store.fingerprints
        return any(c.group in groups or fingerprints[c.path] in footage for c in self.clips)

    def draw_splits(self, clips: list[Clip], pinned_clips: set[Clip]) -> list[Clip]:
        """Return `clips` with the splits that they do not state. `pinned_clips` must train."""
        options, fingerprints = self.get_options(), self.store.fingerprints
        by_group = options.split_by == "group"
        return assign_splits(clips, fingerprints, options.split_seed, by_group, pinned_clips)

    def _has_source_digest(self, clips: list[Clip], classes: list[str]) -> bool:
        digest = self.source_run and self.source_run.metadata.data.dataset_digest
        if not digest:
            return False
        labels = {*classes, UNCERTAIN}
        readable_clips, _ = self.store.inspect([clip for clip in clips if clip.label in labels])
        return self._compute_digest(readable_clips) == digest

    def _compute_digest(self, clips: list[Clip]) -> str:
        fingerprints = self.store.fingerprints
        rows = [(fingerprints[c.path], c.label, float(c.start), c.group, c.split) for c in clips]
        return hashlib.sha256(repr(rows).encode()).hexdigest()[:24]

    def _start_fine_tuning(self, run: SourceRun) -> None:
        if not self.allow_fine_tuning:
            raise InputError(
                f"{self.root} is not the data that this run was trained on. "
                "To train on other data, pass the checkpoint as --init_from."
            )
        self.source_run = replace(run, is_parent=True)

    def _needs_assignment(self, stage: str, clips: list[Clip]) -> bool:
        if stage == "fit" or self.is_source_split:
            return True
        if self.source_run and not self.source_run.is_parent:
            return False
        return any(clip.split in {"", "train"} for clip in clips)

    def select_stage(self, stage: str, clips: list[Clip]) -> list[Clip]:
        return clips if stage == "fit" else select_split(clips, STAGE_SPLITS[stage][0], self.root)

    def _drop_unknown_labels(self, clips: list[Clip], classes: list[str]) -> list[Clip]:
        with self.findings.collect_errors("unknown_label"):
            validate_labels(clips, classes)
        labels = {*classes, UNCERTAIN}
        return [clip for clip in clips if clip.label in labels]

    def _get_parent_footage(self) -> FootageIndex:
        """Return the footage of this data set that is pinned to the training split."""
        if self.source_run and self.is_source_split:
            return self.source_run.metadata.data.parent_trained_on
        fingerprints = set(self.store.fingerprints.values())
        return {key: s for key, s in self.get_source_footage().items() if key in fingerprints}

    def get_options(self) -> SplitOptions:
        """The source run's settings take precedence when its split is drawn again."""
        if not (self.source_run and self.is_source_split):
            return self.options
        stored_args = self.source_run.metadata.config.get("data", {}).get("init_args", {})
        names = stored_args.keys() & {field.name for field in fields(SplitOptions)}
        return replace(self.options, **{name: stored_args[name] for name in names})

    def _assign_splits(self, clips: list[Clip], unreadable_count: int) -> list[Clip]:
        """Return `clips` with their splits. On failure, record the error and return them as is."""
        self._dataset_digest = self._compute_digest(clips)
        if self.idle_label and clips:
            clips = self.store.add_idle_clips(clips, self.idle_label)
        if not (clips := drop_uncertain(clips)):
            return clips
        options, footage = self.get_options(), self._get_parent_footage()
        fingerprints, by_group = self.store.fingerprints, options.split_by == "group"
        clips = _assign_test_groups(clips, options.test_groups)
        try:
            pinned_clips = set(find_clips_in_index(footage, clips, fingerprints))
            clips = self.draw_splits(clips, pinned_clips)
            if fold := Fold.from_options(options.fold, options.folds):
                pinned_clips = set(find_clips_in_index(footage, clips, fingerprints))
                clips = assign_fold(
                    clips, fingerprints, options.split_seed, by_group, fold, pinned_clips
                )
        except InputError as error:
            if unreadable_count and not isinstance(error, InputErrorList):
                error = InputError(f"{error} {unreadable_count} unreadable item(s) are excluded.")
            self.findings.add_exception("split", error)
        return clips


def _assign_test_groups(clips: list[Clip], test_groups: list[str] | None) -> list[Clip]:
    if test_groups is None:
        return clips
    groups = {clip.group for clip in clips}
    if unknown_groups := set(test_groups) - groups:
        raise InputError(
            f"--data.test_groups: '{unknown_groups.pop()}' is none of {', '.join(sorted(groups))}."
        )
    return [replace(c, split="test" if c.group in test_groups else "train") for c in clips]
