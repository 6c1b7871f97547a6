"""Seeded, stratified splits that keep related clips in the same split."""

import random
from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kinelens.errors import InputError, raise_problems
from kinelens.formats.clips import Clip
from kinelens.media.files import IMAGES

SPLIT_FRACTIONS = {"train": 0.70, "val": 0.15, "test": 0.15}
Fingerprints = Mapping[Path, str]


@dataclass(frozen=True)
class Fold:
    """Fold `index` of `count` is the validation split, and the others are the training split."""

    index: int
    count: int

    @classmethod
    def from_options(cls, index: int, count: int | None) -> Fold | None:
        """Validate the values of --data.fold and --data.folds."""
        if count is None:
            if index:
                raise InputError(f"--data.fold {index} needs --data.folds, the number of folds.")
            return None
        if count < 2:
            raise InputError(f"--data.folds is {count}; it must be at least 2.")
        if not 0 <= index < count:
            raise InputError(f"--data.fold is {index}; {count} folds run from 0 to {count - 1}.")
        return cls(index, count)


def assign_splits(
    clips: list[Clip],
    fingerprints: Fingerprints,
    seed: int,
    by_group: bool,
    pinned_clips: Container[Clip] = (),
) -> list[Clip]:
    """Keep the splits that `clips` state, and draw the missing ones.

    A group that contains one of `pinned_clips` is assigned to the training split.
    """

    def split_stratified(subset: list[Clip], fractions: Mapping[str, float]) -> list[Clip]:
        groups = find_connected_groups(subset, fingerprints, by_group)
        return _split_stratified(subset, groups, fractions, seed, pinned_clips)

    stated_splits = {clip.split for clip in clips}
    if stated_splits == {""}:
        return split_stratified(clips, SPLIT_FRACTIONS)
    raise_problems(
        "Other clips name their split, but these do not:",
        [str(clip) for clip in clips if not clip.split],
    )
    if "train" not in stated_splits:
        raise InputError("The data names a split for every clip, and none of them is 'train'.")
    if "val" in stated_splits:
        return clips
    training_clips = [clip for clip in clips if clip.split == "train"]
    reassigned_clips = iter(split_stratified(training_clips, {"train": 0.85, "val": 0.15}))
    return [next(reassigned_clips) if clip.split == "train" else clip for clip in clips]


def assign_fold(
    clips: list[Clip],
    fingerprints: Fingerprints,
    seed: int,
    by_group: bool,
    fold: Fold,
    pinned_clips: Container[Clip] = (),
) -> list[Clip]:
    """Partition the training and validation clips into folds. The test split is unchanged.

    A group that is pinned, or is the only one of a class, is in every fold's training split.
    """
    fold_clips = [clip for clip in clips if clip.split != "test"]
    groups = find_connected_groups(fold_clips, fingerprints, by_group)
    label_counts = [Counter(fold_clips[index].label for index in group) for group in groups]
    groups_per_label = Counter(label for counts in label_counts for label in counts)
    eligible_groups = [
        (group, counts)
        for group, counts in zip(groups, label_counts, strict=True)
        if all(groups_per_label[label] > 1 for label in counts)
        and not any(fold_clips[index] in pinned_clips for index in group)
    ]
    if len(eligible_groups) < fold.count:
        raise InputError(
            f"--data.folds {fold.count} needs as many groups to validate on, but outside the test "
            f"split there are {len(eligible_groups)}. Use fewer folds, or add recordings."
        )
    fractions = {str(index): 1 / fold.count for index in range(fold.count)}
    fold_names = _find_best_assignment([c for _, c in eligible_groups], set(), fractions, seed)
    validation_indices = {
        index
        for (group, _), fold_name in zip(eligible_groups, fold_names, strict=True)
        if fold_name == str(fold.index)
        for index in group
    }
    reassigned_clips = (
        replace(clip, split="val" if index in validation_indices else "train")
        for index, clip in enumerate(fold_clips)
    )
    return [clip if clip.split == "test" else next(reassigned_clips) for clip in clips]


def is_clip_level(clips: Sequence[Clip]) -> bool:
    """Whether most clips have no group, or a group or file is in more than one split.

    The segments of one recording form a group. The crops of one image do not, because other
    images probably show the same people.
    """
    splits: dict[Path | str, set[str]] = defaultdict(set)
    for clip in clips:
        splits[clip.path].add(clip.split)
        if clip.group:
            splits[clip.group.casefold()].add(clip.split)
    clips_per_file = Counter(clip.path for clip in clips)
    ungrouped_count = sum(
        not clip.group and (clips_per_file[clip.path] == 1 or IMAGES.includes(clip.path))
        for clip in clips
    )
    return ungrouped_count > len(clips) / 2 or any(len(names) > 1 for names in splits.values())


def _split_stratified(
    clips: list[Clip],
    groups: list[list[int]],
    fractions: Mapping[str, float],
    seed: int,
    pinned_clips: Container[Clip],
) -> list[Clip]:
    label_counts = [Counter(clips[index].label for index in group) for group in groups]
    pinned_groups = {
        group_index
        for group_index, group in enumerate(groups)
        if any(clips[index] in pinned_clips for index in group)
    }
    assignment = _find_best_assignment(label_counts, pinned_groups, fractions, seed)
    if set(assignment) != set(fractions):
        qualifier = " that the checkpoint was not trained on" if pinned_groups else ""
        raise InputError(
            f"There are too few groups ({len(groups) - len(pinned_groups)}{qualifier}) for the "
            f"splits {', '.join(fractions)}: each class should appear in at least {len(fractions)} "
            "recordings or groups. Add recordings, give the sheet a split column, or pass "
            "--data.split_by clip to split clip by clip (scores will then be optimistic)."
        )
    splits = {i: split for group, split in zip(groups, assignment, strict=True) for i in group}
    return [replace(clip, split=splits[index]) for index, clip in enumerate(clips)]


def find_connected_groups(
    clips: list[Clip], fingerprints: Fingerprints, by_group: bool
) -> list[list[int]]:
    """Return the indices of clips that share a group or content, directly or transitively."""
    from scipy.cluster.hierarchy import DisjointSet  # Slow to import, and `predict` needs none.

    components = DisjointSet(range(len(clips)))
    first_indices: dict[Hashable, int] = {}
    for index, clip in enumerate(clips):
        keys: list[Hashable] = [(fingerprints[clip.path], clip.start)]
        if by_group:
            keys = [("file", fingerprints[clip.path]), ("group", clip.group.casefold() or index)]
        for key in keys:
            components.merge(index, first_indices.setdefault(key, index))
    return sorted(sorted(group) for group in components.subsets())


def _find_best_assignment(
    label_counts: list[Counter[str]],
    pinned_groups: set[int],
    fractions: Mapping[str, float],
    seed: int,
) -> list[str]:
    """Return the most balanced of several greedy assignments, which vary with few groups."""
    rng, attempt_count = random.Random(seed), max(1, min(50, 5000 // len(label_counts)))
    attempts = (
        _assign_groups(label_counts, pinned_groups, fractions, rng) for _ in range(attempt_count)
    )
    return min(attempts, key=lambda attempt: attempt[0])[1]


def _assign_groups(
    label_counts: list[Counter[str]],
    pinned_groups: set[int],
    fractions: Mapping[str, float],
    rng: random.Random,
) -> tuple[float, list[str]]:
    """Assign each group, in random order, to the split with the largest deficit of its classes.

    Returns the squared error of the class fractions, and each group's split.
    """
    totals: Counter[str] = Counter()
    for counts in label_counts:
        totals.update(counts)
    assigned_fractions = {split: dict.fromkeys(totals, 0.0) for split in fractions}
    assignment, sizes = [""] * len(label_counts), dict.fromkeys(fractions, 0)
    order = rng.sample(range(len(label_counts)), len(label_counts))
    for index in sorted(order, key=lambda index: index not in pinned_groups):
        weights = [(label, count / totals[label]) for label, count in label_counts[index].items()]
        deficits = {
            split: sum(
                weight * (1 - assigned_fractions[split][label] / target)
                for label, weight in weights
            )
            for split, target in fractions.items()
        }
        if "train" not in fractions:  # Folds: empty ones come first, and the smallest wins a tie.
            split = max(deficits, key=lambda f: (not sizes[f], round(deficits[f], 9), -sizes[f]))
        elif index in pinned_groups or any(
            not assigned_fractions["train"][label] for label, _ in weights
        ):
            split = "train"
        else:
            split = max(deficits, key=deficits.__getitem__)
        assignment[index] = split
        sizes[split] += label_counts[index].total()
        for label, weight in weights:
            assigned_fractions[split][label] += weight
    error = sum(
        (value - fractions[s]) ** 2 for s in fractions for value in assigned_fractions[s].values()
    )
    return error + 1e6 * len(set(fractions) - set(assignment)), assignment
