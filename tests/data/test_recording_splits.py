from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from kinelens.data.datasets.sampler import BatchPlan, BatchShape
from kinelens.data.datasets.sequences import FrameTable, RandomSequences
from kinelens.data.splits.assignment import is_clip_level
from kinelens.data.splits.recordings import RecordingSplitter, assign_member_folds
from kinelens.data.splits.splitter import SplitOptions
from kinelens.data.stores.recordings import RecordingStore
from kinelens.errors import InputError
from kinelens.findings import Findings
from kinelens.formats.clips import Clip


def create_segments(groups):
    """One recording of 20 segments per letter of `groups`."""
    return [
        Clip(Path(f"{index}.mp4"), "ab"[start % 2], start, start + 1, group)
        for index, group in enumerate(groups)
        for start in range(20)
    ]


def draw_splits(clips):
    store = RecordingStore(Path("cache"), step=0.2, region=None, infer_frame_size=True)
    store.fingerprints |= {clip.path: clip.path.name for clip in clips}
    options = SplitOptions()
    splitter = RecordingSplitter(root=Path(), store=store, findings=Findings(), options=options)
    return splitter.draw_splits(clips, set())


@pytest.mark.parametrize(
    ("groups", "test_count", "is_marked"),
    [("A", 3, True), ("ABC", 3, True), ("AAAAA", 20, True), ("AABBCC", 40, False)],
)
def test_test_split_is_whole_groups_or_marked(groups, test_count, is_marked):
    clips = draw_splits(create_segments(groups))
    expected = {"train": len(clips) - test_count, "test": test_count}
    assert Counter(clip.split for clip in clips) == expected
    assert is_clip_level(clips) == is_marked


def test_split_by_time_takes_the_end_but_keeps_every_class_trained():
    clips = create_segments("A")
    clips[-1] = replace(clips[-1], label="finish")
    assert [clip.start for clip in draw_splits(clips) if clip.split == "test"] == [17, 18]


def test_partly_stated_splits_are_refused():
    clips = create_segments("AB")
    with pytest.raises(InputError, match="these do not"):
        draw_splits([replace(clips[0], split="train"), *clips[1:]])


@pytest.mark.parametrize(
    ("groups", "expected_folds", "expected_divided"),
    [("AABC", [0, 0, 1, 2], False), ("AAB", [0, 1, 2], True), ("AB", [0, 2], True)],
)
def test_member_folds_keep_groups_whole_where_possible(groups, expected_folds, expected_divided):
    frames = create_segments(groups)
    folds, is_divided = assign_member_folds(frames, {f.path: f.path.name for f in frames}, 4)
    assert (folds[::20].tolist(), is_divided) == (expected_folds, expected_divided)


def test_no_member_trains_on_its_fold_or_across_recordings():
    rows = torch.arange(90)
    labels = torch.where(rows % 10 == 0, -1, rows)
    table = FrameTable(rows.view(1, -1, 1), labels, rows, rows // 30, torch.tensor([0, 45, 90]))
    batch = RandomSequences(table, 3, 1.4)[BatchPlan([], BatchShape(50, 16, 0), 0)]
    for member_index, member_labels in enumerate(batch.labels):
        trained_folds = (member_labels[member_labels >= 0] // 30).unique().tolist()
        assert trained_folds == sorted({0, 1, 2} - {member_index})
    assert ((batch.features[..., 0] // 45).diff() == 0).all()
    assert (batch.labels[batch.features[..., 0] % 10 == 0] == -1).all()
