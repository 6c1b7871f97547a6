"""Checks of labelled clips that read no file. Each returns one message per problem."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

from kinelens.data.splits.assignment import SPLIT_FRACTIONS, Fingerprints
from kinelens.data.splits.leaks import TOLERANCE_SECONDS
from kinelens.formats.clips import Clip
from kinelens.formats.labels import normalize_label

MIN_CLASS_SIZE = 10


def find_label_variants(clips: Iterable[Clip], get_name: Callable[[Clip], str]) -> list[str]:
    """Find distinct names that `normalize_label` makes equal, each with its first occurrence."""
    variants = defaultdict(list)
    for name, clip in _get_first_by_key(clips, get_name).items():
        variants[normalize_label(name)].append(f"'{name}' ({clip.location or clip.path.parent})")
    return [" and ".join(spellings) for spellings in variants.values() if len(spellings) > 1]


def find_overlapping_clips(clips: Iterable[Clip]) -> list[str]:
    """Find each clip that starts before an earlier clip of the same file ends."""
    lines = []
    for file_clips in _group_by_key(clips, lambda clip: clip.path):
        previous_clip, *later_clips = sorted(file_clips, key=lambda clip: clip.span)
        for clip in later_clips:
            if min(previous_clip.span[1], clip.span[1]) - clip.start > TOLERANCE_SECONDS:
                relation = "repeats" if clip.span == previous_clip.span else "overlaps"
                lines.append(
                    f"{clip}: {_describe_segment(clip)} {relation} "
                    f"{previous_clip.location} ({_describe_segment(previous_clip)})"
                )
            previous_clip = max(previous_clip, clip, key=lambda candidate: candidate.span[1])
    return lines


def find_label_conflicts(clips: Iterable[Clip], fingerprints: Fingerprints) -> list[str]:
    """Find pairs of clips with the same content and interval, but different labels."""
    return [
        f"{clip_a} is {_describe_segment(clip_a)}, but {clip_b} is '{clip_b.label}'"
        for copies in _group_by_key(clips, lambda clip: fingerprints[clip.path])
        for clip_a, clip_b in itertools.pairwise(sorted(copies, key=lambda clip: clip.span))
        if clip_a.label != clip_b.label and _have_same_interval(clip_a, clip_b)
    ]


def find_groups_across_splits(clips: Sequence[Clip]) -> list[str]:
    """Find groups, and recordings without a group, that are in more than one split."""
    lines = []
    for members in _group_by_key(clips, lambda clip: clip.group.casefold() or clip.path):
        if len(examples := _get_first_by_key(members, lambda clip: clip.split)) > 1:
            name = f"'{members[0].group}'" if members[0].group else members[0].path.name
            splits = (f"{split} ({clip.location or clip.path})" for split, clip in examples.items())
            lines.append(f"{name} is in {' and '.join(splits)}")
    return lines


def find_conflicting_duplicates(clips: Iterable[Clip], fingerprints: Fingerprints) -> list[str]:
    """Find files with the same content that differ in label or split."""
    lines = []
    for copies in _group_by_key(clips, lambda clip: (fingerprints[clip.path], clip.span)):
        examples = _get_first_by_key(copies, lambda c: f"{c.label}, {c.split or 'no split'}")
        if len({clip.path for clip in examples.values()}) > 1:
            lines.append(" = ".join(f"{clip} ({usage})" for usage, clip in examples.items()))
    return lines


def find_small_classes(clips: Sequence[Clip], classes: Sequence[str]) -> list[str]:
    """Find trained classes with fewer than `MIN_CLASS_SIZE` clips, or missing from a split."""
    counts = Counter((clip.label, clip.split) for clip in clips)
    splits = [split for split in SPLIT_FRACTIONS if any(counts[name, split] for name in classes)]
    return [
        f"'{name}' has " + ", ".join(f"{counts[name, split]} {split}" for split in splits)
        for name in classes
        if counts[name, "train"]
        and (counts[name, "train"] < MIN_CLASS_SIZE or not all(counts[name, s] for s in splits))
    ]


def _group_by_key(clips: Iterable[Clip], key: Callable[[Clip], Hashable]) -> list[list[Clip]]:
    """Return the groups of two or more clips that have the same `key`."""
    groups = defaultdict(list)
    for clip in clips:
        groups[key(clip)].append(clip)
    return [members for members in groups.values() if len(members) > 1]


def _get_first_by_key(clips: Iterable[Clip], key: Callable[[Clip], str]) -> dict[str, Clip]:
    first_clips: dict[str, Clip] = {}
    for clip in clips:
        first_clips.setdefault(key(clip), clip)
    return first_clips


def _have_same_interval(clip_a: Clip, clip_b: Clip) -> bool:
    # Relative for short clips, so that consecutive single frames are distinct.
    tolerance = min(TOLERANCE_SECONDS, (clip_a.span[1] - clip_a.start) / 4)
    bounds = zip(clip_a.span, clip_b.span, strict=True)
    return all(a == b or abs(a - b) <= tolerance for a, b in bounds)


def _describe_segment(clip: Clip) -> str:
    interval = "" if clip.end is None else f" at {clip.start:.10g} to {clip.end:.10g} s"
    return f"'{clip.label}'{interval}"
