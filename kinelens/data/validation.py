"""Reporting the results of the data set checks as errors and warnings."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from kinelens.data import checks
from kinelens.data.catalog import list_class_directories
from kinelens.data.splits.assignment import Fingerprints
from kinelens.data.splits.leaks import FootageIndex, describe_leaks, find_clips_in_index
from kinelens.errors import InputError
from kinelens.findings import Findings
from kinelens.formats.clips import Clip
from kinelens.formats.labels import normalize_label
from kinelens.media.files import list_files


@dataclass(kw_only=True)
class DatasetValidator:
    """Adds a data set's problems to `findings`. `noun` is what messages call an item."""

    root: Path
    noun: str
    findings: Findings
    fingerprints: Fingerprints

    def report_unreadable(self, errors: Sequence[str], skip_unreadable: bool) -> None:
        count = f"{len(errors)} {self.noun}(s)"
        if skip_unreadable:
            heading = f"Skipping {count} that cannot be read:"
            self.findings.warn("unreadable", heading, errors, untruncated=True)
        else:
            advice = "Fix or remove them, or pass --data.skip_unreadable true to skip them."
            self.findings.error("unreadable", f"{count} cannot be read:", errors, advice)

    def check_rows(self, clips: list[Clip]) -> None:
        warn = self.findings.warn
        warn(
            "excel_time",
            "These times may have been converted by Excel, and are read as stored:",
            [f"{clip}: {clip.time_warning}" for clip in clips if clip.time_warning],
        )
        warn("overlap", "These rows cover the same footage:", checks.find_overlapping_clips(clips))
        warn(
            "spelling",
            "These groups differ only in spacing or a trailing period, and count as two groups:",
            checks.find_label_variants(clips, lambda clip: clip.group.casefold()),
        )

    def check_label_conflicts(self, clips: list[Clip]) -> None:
        self.findings.error(
            "label_conflict",
            f"These {self.noun}s have the same content but different labels:",
            checks.find_label_conflicts(clips, self.fingerprints),
            f"Keep one label for each {self.noun}.",
        )

    def check_leaks(self, clips: list[Clip], training_footage: FootageIndex) -> set[Clip]:
        """Report and return the held-out clips that overlap `training_footage`."""
        training_clips = [clip for clip in clips if clip.split == "train"]
        held_out_clips = [clip for clip in clips if clip.split != "train"]
        leaked_clips = find_clips_in_index(training_footage, held_out_clips, self.fingerprints)
        self.findings.error(
            "leak",
            f"The model is trained on these {self.noun}s, or on copies, so they cannot score it:",
            describe_leaks(leaked_clips, training_clips, self.fingerprints),
            "Remove them from the validation and test data.",
        )
        return set(leaked_clips)

    def check_related_clips(self, clips: list[Clip], by_group: bool) -> None:
        self.findings.warn(
            "divided_group",
            "These groups or recordings are in more than one split, which inflates scores:",
            checks.find_groups_across_splits(clips) if by_group else [],
        )
        if not any(error.kind == "label_conflict" for error in self.findings.errors):
            self.findings.warn(
                "copy",
                f"These {self.noun}s are duplicates, with two labels or in two splits:",
                checks.find_conflicting_duplicates(clips, self.fingerprints),
            )

    def check_classes(
        self, clips: list[Clip], classes: list[str], source_classes: Collection[str]
    ) -> None:
        """`source_classes` are the checkpoint's, which need no training data."""
        warn = self.findings.warn
        trained_classes = {clip.label for clip in clips if clip.split == "train"}
        untrained_classes = [name for name in classes if name not in trained_classes]
        warn(
            "thin_class",
            f"These classes have fewer than {checks.MIN_CLASS_SIZE} training {self.noun}s, "
            "or none in another split:",
            checks.find_small_classes(clips, classes),
        )
        warn(
            "kept_class",
            f"These classes of the checkpoint are kept, but have no training {self.noun}:",
            [name for name in untrained_classes if name in source_classes],
        )
        self.findings.error(
            "untrained_class",
            f"{self.root}: these classes have no training {self.noun}:",
            [name for name in untrained_classes if name not in source_classes],
        )
        class_keys = set(map(normalize_label, classes))
        dropped_classes = [c for c in source_classes if normalize_label(c) not in class_keys]
        warn(
            "dropped_class",
            "These classes of the checkpoint are not in the data, so the new model drops them:",
            dropped_classes if len(dropped_classes) < len(source_classes) else [],
            "To keep one, create an empty directory of its name or list it in --data.class_names.",
            untruncated=True,
        )
        warn(
            "empty_directory",
            "These directories are empty, so they are not classes:",
            [
                str(directory)
                for directory in list_class_directories(self.root)
                if normalize_label(directory.name) not in class_keys and not list_files(directory)
            ],
        )
        if len(classes) < 2:
            raise InputError(f"{self.root}: training needs at least two classes.")
