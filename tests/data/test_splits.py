from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinelens.data.datasets.sampler import BatchShape, MultigridBatchSampler
from kinelens.data.splits.assignment import Fold, assign_fold, assign_splits, is_clip_level
from kinelens.data.splits.selection import apply_current_labels
from kinelens.data.windows import generate_idle_clips
from kinelens.errors import InputError
from kinelens.formats.clips import Clip


def draw_split(clips, seed=0, by_group=True, fingerprints=None):
    fingerprints = {clip.path: clip.path.name for clip in clips} | (fingerprints or {})
    return assign_splits(clips, fingerprints, seed, by_group)


def create_grouped_clips(sizes_by_class):
    return [
        Clip(Path(f"{label}-{group}-{index}"), str(label), group=f"{label}-{group}")
        for label, sizes in enumerate(sizes_by_class)
        for group, size in enumerate(sizes)
        for index in range(size)
    ]


@given(
    st.lists(st.lists(st.integers(1, 6), min_size=3, max_size=12), min_size=1, max_size=3),
    st.integers(0, 99),
)
def test_each_group_is_in_one_split_and_every_class_is_trained(sizes, seed):
    clips = draw_split(create_grouped_clips(sizes), seed)
    splits_by_group = defaultdict(set)
    for clip in clips:
        splits_by_group[clip.group].add(clip.split)
    assert all(len(names) == 1 for names in splits_by_group.values())
    assert {clip.split for clip in clips} == {"train", "val", "test"}
    assert len({clip.label for clip in clips if clip.split == "train"}) == len(sizes)
    assert clips == draw_split(create_grouped_clips(sizes), seed)


def test_split_fractions_are_70_15_15_in_each_class():
    counts = Counter(
        (c.label, c.split) for c in draw_split(create_grouped_clips([[2] * 100, [1] * 20]))
    )
    assert [counts["0", split] for split in ("train", "val", "test")] == [140, 30, 30]
    assert [counts["1", split] for split in ("train", "val", "test")] == [14, 3, 3]


def test_segments_of_a_recording_and_its_copy_share_a_split():
    clips = [Clip(Path(f"{i}.mp4"), str(t % 2), t, t + 1) for i in range(6) for t in range(4)]
    for seed in range(10):
        assigned_clips = draw_split(clips, seed, fingerprints={Path("5.mp4"): "0.mp4"})
        assert len({c.split for c in assigned_clips if c.path.stem in "05"}) == 1
        assert not is_clip_level(assigned_clips)
    assert is_clip_level(draw_split(clips, by_group=False))


def test_too_few_groups_is_an_error_that_suggests_split_by_clip():
    with pytest.raises(InputError, match=r"too few groups.*--data.split_by clip"):
        draw_split([Clip(Path("one.mp4"), str(t % 2), t, t + 1) for t in range(20)])


def test_validation_clips_are_drawn_from_the_training_split():
    clips = [
        replace(c, split="test" if c.group.endswith("0") else "train")
        for c in create_grouped_clips([[2] * 9])
    ]
    assigned_clips = draw_split(clips)
    assert [c for c in assigned_clips if c.split == "test"] == [
        c for c in clips if c.split == "test"
    ]
    assert {c.split for c in assigned_clips} == {"train", "val", "test"}


def assign_all_folds(clips, count, pinned_clips=()):
    fingerprints = {clip.path: clip.path.name for clip in clips}
    return [
        assign_fold(clips, fingerprints, 0, True, Fold(index, count), pinned_clips)
        for index in range(count)
    ]


@given(
    st.lists(st.lists(st.integers(1, 6), min_size=8, max_size=12), min_size=1, max_size=3),
    st.integers(2, 4),
)
def test_each_group_validates_in_one_fold_and_the_test_split_is_unchanged(sizes, count):
    unfolded_clips = draw_split(create_grouped_clips(sizes))
    validation_counts = Counter()
    for fold in assign_all_folds(unfolded_clips, count):
        assert [c for c in fold if c.split == "test"] == [
            c for c in unfolded_clips if c.split == "test"
        ]
        groups = {split: {c.group for c in fold if c.split == split} for split in ("train", "val")}
        assert groups["val"]
        assert not groups["val"] & groups["train"]
        assert len({c.label for c in fold if c.split == "train"}) == len(sizes)
        validation_counts.update(groups["val"])
    assert validation_counts == Counter({c.group for c in unfolded_clips if c.split != "test"})


def test_folds_are_stratified_and_keep_pinned_groups_in_training():
    clips = [replace(c, split="train") for c in create_grouped_clips([[2] * 21, [1] * 10, [3]])]
    for fold in assign_all_folds(clips, 5, pinned_clips={clips[0]}):
        validation_clips = [c for c in fold if c.split == "val"]
        assert Counter(c.label for c in validation_clips) == {"0": 8, "1": 2}
        assert clips[0].group not in {c.group for c in validation_clips}
    with pytest.raises(InputError, match=r"there are 31\. Use fewer folds"):
        assign_all_folds(clips, 32)


@pytest.mark.parametrize(("index", "count"), [(1, None), (0, 1), (3, 3), (-1, 3)])
def test_a_fold_that_does_not_exist_is_refused(index, count):
    with pytest.raises(InputError, match=r"--data.fold"):
        Fold.from_options(index, count)


def test_idle_is_the_unlabelled_time_and_inherits_the_group_and_split():
    segments = [Clip(Path("a"), "x", *span, "g", "val") for span in ((3, 10), (10.2, 20), (15, 18))]
    idle_clips = generate_idle_clips(segments, {Path("a"): 25.0}, "idle", window_seconds=2)
    assert [(c.start, c.end) for c in idle_clips] == [(0.25, 2.75), (20.25, 24.75)]
    assert {(c.label, c.group, c.split) for c in idle_clips} == {("idle", "g", "val")}


@given(st.integers(1, 60), st.integers(1, 4), st.booleans())
def test_processes_take_equal_steps_and_cover_every_clip(count, world_size, shuffle):
    shapes = [BatchShape(4, 8, 16), BatchShape(2, 16, 20)][: 1 + shuffle]
    plans = [
        list(MultigridBatchSampler(count, shapes, shuffle, 1, 0, rank, world_size))
        for rank in range(world_size)
    ]
    assert all([p.shape for p in rank_plans] == [p.shape for p in plans[0]] for rank_plans in plans)
    assert {i for rank_plans in plans for plan in rank_plans for i in plan.ids} == set(range(count))
    if not shuffle:
        single_process_batches = {
            tuple(plan.ids) for plan in MultigridBatchSampler(count, shapes, False)
        }
        assert {
            tuple(plan.ids) for rank_plans in plans for plan in rank_plans
        } == single_process_batches


def test_each_epoch_is_reshuffled():
    sampler = MultigridBatchSampler(20, [BatchShape(4, 8, 16)], shuffle=True)
    first_epoch = list(sampler)
    sampler.set_epoch(1)
    assert list(sampler) != first_epoch


def test_seeded_splits_equal_those_of_release_0_2_0():
    clips = draw_split(create_grouped_clips([[1, 2, 3, 1, 2, 3, 1, 2], [2, 1, 1, 3, 1, 2, 2]]), 7)
    validation_fold = assign_all_folds(clips, 3)[1]
    assert "".join(clip.split[1] for clip in clips) == "rrrrrraeerrrarrrrrrrrrraaee"
    assert "".join(clip.split[1] for clip in validation_fold) == "rrraaareerrrarrrrrraaaarree"


def test_crops_of_one_image_are_not_a_group():
    crops = [Clip(Path(f"{i}.jpg"), "a", t, t + 1) for i in range(6) for t in range(4)]
    assert is_clip_level(draw_split(crops))


def test_rows_with_the_same_start_keep_their_labels_in_a_saved_split():
    rows = [Clip(Path("a.mp4"), "short", 0, 2), Clip(Path("a.mp4"), "long", 0, 9)]
    saved_clips = [replace(clip, split="test") for clip in rows]
    assert apply_current_labels(saved_clips, rows, None) == saved_clips
