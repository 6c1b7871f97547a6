"""Splitting the labelled segments of a few long recordings, and folds for cross-validation."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from kinelens.data.splits.assignment import (
    SPLIT_FRACTIONS,
    Fingerprints,
    assign_splits,
    find_connected_groups,
)
from kinelens.data.splits.splitter import Splitter
from kinelens.formats.clips import Clip

_MIN_GROUP_COUNT = 3
_MIN_RECORDING_COUNT = 4  # With fewer, a whole test recording takes too much from training.


class RecordingSplitter(Splitter):
    """Draws a test split only: without `val` rows or folds, the ensemble cross-validates."""

    def draw_splits(self, clips: list[Clip], pinned_clips: set[Clip]) -> list[Clip]:
        options, fingerprints = self.get_options(), self.store.fingerprints
        if not any(clip.split for clip in clips):
            is_by_group = options.split_by == "group"
            seed = options.split_seed
            clips = draw_test_split(clips, fingerprints, pinned_clips, seed, is_by_group)
        # `assign_splits` validates the stated splits. A placeholder stops it from drawing `val`.
        assign_splits([*clips, replace(clips[0], split="val")], fingerprints, 0, True)
        return clips

    def select_stage(self, stage: str, clips: list[Clip]) -> list[Clip]:
        is_cross_validated = all(clip.split != "val" for clip in clips)
        if stage == "validate" and self.is_source_split and is_cross_validated:
            return clips
        return super().select_stage(stage, clips)


def draw_test_split(
    clips: list[Clip],
    fingerprints: Fingerprints,
    pinned_clips: set[Clip],
    seed: int = 0,
    is_by_group: bool = True,
) -> list[Clip]:
    """Assign each clip to train or test. `pinned_clips` are never assigned to test."""
    if is_by_group and len({clip.path for clip in clips}) >= _MIN_RECORDING_COUNT:
        clips = _hold_out_groups(clips, fingerprints, seed, pinned_clips)
        if any(clip.split == "test" for clip in clips):
            return clips
    return _hold_out_time([replace(clip, split="") for clip in clips], pinned_clips)


def assign_member_folds(
    frames: Sequence[Clip], fingerprints: Fingerprints, fold_count: int
) -> tuple[NDArray[np.int64], bool]:
    """Return each frame's fold, and whether the folds divide groups.

    The folds are whole groups if there are three, else recordings, else equal blocks of time.
    """
    first_indices = {(frame.path, frame.group): index for index, frame in enumerate(frames)}
    recordings = [frames[index] for index in first_indices.values()]
    for is_divided in (False, True):
        units = [replace(clip, group="") for clip in recordings] if is_divided else recordings
        groups = find_connected_groups(units, fingerprints, by_group=True)
        if len(groups) >= _MIN_GROUP_COUNT:
            indices = {recordings[i].path: n for n, group in enumerate(groups) for i in group}
            group_indices = np.array([indices[frame.path] for frame in frames])
            folds, fold_sizes = np.zeros(len(frames), np.int64), np.zeros(fold_count)
            for group_index, size in Counter(group_indices.tolist()).most_common():
                folds[group_indices == group_index] = fold_index = fold_sizes.argmin()
                fold_sizes[fold_index] += size
            return folds, is_divided
    return np.arange(len(frames)) * fold_count // len(frames), True


def _hold_out_groups(
    clips: list[Clip], fingerprints: Fingerprints, seed: int, pinned_clips: set[Clip]
) -> list[Clip]:
    """Assign whole groups, or whole recordings if there are too few groups."""
    groups = find_connected_groups(clips, fingerprints, by_group=True)
    if len(groups) < _MIN_GROUP_COUNT:
        groups = find_connected_groups([replace(c, group="") for c in clips], fingerprints, True)
    label_counts = Counter(clip.label for clip in clips)
    target_count = SPLIT_FRACTIONS["test"] * len(clips)
    test_indices: set[int] = set()
    for group_index in np.random.default_rng(seed).permutation(len(groups)):
        group = groups[group_index]
        counts = Counter(clips[index].label for index in group)
        is_needed = any(2 * count > label_counts[label] for label, count in counts.items())
        is_too_many = test_indices and len(test_indices) + len(group) / 2 > target_count
        if not (is_needed or is_too_many or any(clips[i] in pinned_clips for i in group)):
            test_indices.update(group)
            label_counts -= counts
    return [replace(c, split="test" if i in test_indices else "train") for i, c in enumerate(clips)]


def _hold_out_time(clips: list[Clip], pinned_clips: set[Clip]) -> list[Clip]:
    """Assign the last segments of the recording that has the most. Every class stays trained."""
    ((path, count),) = Counter(clip.path for clip in clips).most_common(1)
    segments = sorted((clip for clip in clips if clip.path == path), key=lambda clip: clip.start)
    test_clips = set(segments[int(count * (1 - SPLIT_FRACTIONS["test"])) :]) - pinned_clips
    trained_labels = {clip.label for clip in clips if clip not in test_clips}
    return [
        replace(c, split="test" if c in test_clips and c.label in trained_labels else "train")
        for c in clips
    ]
