"""A test split on which a retrained model can be compared with the previous one."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kinelens.data.splits.assignment import SPLIT_FRACTIONS, is_clip_level
from kinelens.data.splits.recordings import draw_test_split
from kinelens.formats.clips import Clip

_MIN_TEST_FRACTION = SPLIT_FRACTIONS["test"] / 3
_MIN_OVERLAP_SECONDS = 0.01


def draw_comparable_split(clips: list[Clip], previous_clips: Sequence[Clip]) -> list[Clip]:
    """Assign train and test, with a test split that the previous model was not trained on.

    The previous test recordings are preferred, so that new labels train the model. Whole groups
    or recordings are preferred to both, because a split within a recording is optimistic.
    """
    fingerprints = {clip.path: str(clip.path) for clip in clips}
    trained_clips = select_trained_clips(clips, previous_clips)
    test_paths = {clip.path for clip in previous_clips if clip.split == "test"}
    other_clips = {clip for clip in clips if clip.path not in test_paths}
    *candidates, unconstrained_split = (
        draw_test_split(clips, fingerprints, pinned_clips)
        for pinned_clips in (trained_clips | other_clips, trained_clips, set())
    )
    for candidate in candidates:
        is_large_enough = sum(c.split == "test" for c in candidate) >= _MIN_TEST_FRACTION * len(
            clips
        )
        if is_large_enough and is_clip_level(candidate) <= is_clip_level(unconstrained_split):
            return candidate
    return unconstrained_split


def select_trained_clips(clips: Sequence[Clip], previous_clips: Sequence[Clip]) -> set[Clip]:
    """Return the `clips` that overlap footage of `previous_clips` outside their test split.

    Files are matched by name, so a recording that was moved since then still counts as trained on.
    """
    spans: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for clip in previous_clips:
        if clip.split != "test":
            spans[clip.path.name].append(clip.span)
    arrays = {name: np.array(values).T for name, values in spans.items()}

    def is_trained(path: Path, start: float, end: float) -> bool:
        starts, ends = arrays.get(path.name, np.zeros((2, 0)))
        return bool(
            (np.minimum(ends, end) - np.maximum(starts, start) > _MIN_OVERLAP_SECONDS).any()
        )

    return {clip for clip in clips if is_trained(clip.path, *clip.span)}
