import shutil

import pytest
import torch

from kinelens.data.sources.discovery import find_clips
from kinelens.data.transforms.clips import Augmentation, augment_clips, mix_clips
from kinelens.errors import InputError
from tests.data.helpers import set_up_clips


def test_batches_mix_lengths_and_sizes(clips):
    data = set_up_clips(clips, batch_size=4, length_scales=[1, 2], size_scales=[1, 1.5])
    shapes = {tuple(batch.inputs.shape) for batch in data.train_dataloader()}
    assert shapes == {(4, 3, 4, 16, 16), (2, 3, 8, 16, 16), (4, 3, 4, 24, 24), (2, 3, 8, 24, 24)}


def test_every_bad_file_is_listed_and_skip_unreadable_skips_it(clips_copy, capsys):
    content = (clips_copy / "up/v_g01_c1.mp4").read_bytes()
    (clips_copy / "empty.mp4").touch()
    (clips_copy / "text.mp4").write_text("not a video")
    (clips_copy / "truncated.mp4").write_bytes(content[: len(content) // 2])
    valid_rows = [
        f"{p.parent.name}/{p.name},{p.parent.name},," for p in sorted(clips_copy.glob("*/*"))
    ]
    bad_rows = [f"{name}.mp4,up,," for name in ("empty", "text", "truncated", "missing")]
    out_of_range_row = "up/v_g01_c1.mp4,up,0:50,1:00"
    (clips_copy / "s.csv").write_text(
        "\n".join(["path,label,start,end", *bad_rows, out_of_range_row, *valid_rows])
    )
    with pytest.raises(InputError) as error:
        set_up_clips(clips_copy / "s.csv")
    causes = ("is empty", "not a video", "truncated", "no such file", "past the end")
    for index, (line, cause) in enumerate(
        zip(str(error.value).splitlines()[1:], causes, strict=False)
    ):
        assert f"s.csv, row {index + 2}" in line
        assert cause in line
    data = set_up_clips(clips_copy / "s.csv", skip_unreadable=True)
    assert len(data.items("train")) == 15
    assert "missing.mp4" in capsys.readouterr().out


def test_a_copy_across_a_stated_split_is_refused(clips, tmp_path):
    for split in ("train", "val"):
        shutil.copytree(clips, tmp_path / "data" / split)
    with pytest.raises(InputError, match="trained on these clips, or on copies"):
        set_up_clips(tmp_path / "data")


def test_labels_that_differ_only_in_case_are_refused(tmp_path):
    (tmp_path / "s.csv").write_text("path,label\na.mp4,Sit\nb.mp4,sit\n")
    with pytest.raises(InputError, match=r"'Sit' \(s.csv, row 2\) and 'sit' \(s.csv, row 3\)"):
        set_up_clips(tmp_path / "s.csv")


def test_a_video_outside_the_class_directories_is_reported(clips_copy):
    shutil.copy(clips_copy / "up/v_g01_c1.mp4", clips_copy / "stray.mp4")
    with pytest.raises(InputError, match=r"stray\.mp4"):
        find_clips(clips_copy)


def test_ucf_lists_give_labels_and_splits(tmp_path):
    (tmp_path / "trainlist01.txt").write_text("Archery/a 1.avi 3\r\nBowling/b.avi 16\r\n")
    (tmp_path / "testlist01.txt").write_text("Bowling/c.avi\r\n")
    parsed_clips = [
        (c.path.name, c.label, c.split) for c in find_clips(tmp_path / "trainlist01.txt")
    ]
    assert parsed_clips == [
        ("a 1.avi", "Archery", "train"),
        ("b.avi", "Bowling", "train"),
        ("c.avi", "Bowling", "test"),
    ]


def test_mmaction_lists_use_the_label_map_file(tmp_path):
    (tmp_path / "videos").mkdir()
    (tmp_path / "videos/a.mp4").touch()
    (tmp_path / "my_train_list.txt").write_text("a.mp4 1\nb.mp4 0\n")
    (tmp_path / "label_map.txt").write_text("sit\nstand\n")
    parsed_clips = [(clip.path, clip.label) for clip in find_clips(tmp_path / "my_train_list.txt")]
    assert parsed_clips == [
        (tmp_path / "videos/a.mp4", "stand"),
        (tmp_path / "videos/b.mp4", "sit"),
    ]


def test_default_augmentation_changes_nothing():
    clips = torch.rand(2, 3, 4, 8, 8)
    torch.testing.assert_close(augment_clips(clips, 8, Augmentation(), torch.Generator()), clips)


@pytest.mark.parametrize("option", ["flip", "colour", "grey", "dark", "dust", "erase"])
def test_each_augmentation_changes_clips_and_stays_in_range(option):
    clips = torch.rand(2, 3, 4, 16, 16)
    augmented_clips = augment_clips(
        clips, 16, Augmentation(**{option: 1.0}), torch.Generator().manual_seed(0)
    )
    assert (augmented_clips - clips).abs().mean() > 0.005
    assert 0 <= augmented_clips.min() <= augmented_clips.max() <= 1


@pytest.mark.parametrize("option", ["mixup", "splice"])
def test_targets_are_mixed_in_the_same_proportion_as_inputs(option):
    clips = torch.arange(2.0).view(2, 1, 1, 1, 1).expand(2, 3, 8, 4, 4)
    mixed_clips, targets = mix_clips(
        clips, torch.eye(2), Augmentation(**{option: 1.0}), torch.Generator()
    )
    assert not torch.equal(targets, torch.eye(2))
    torch.testing.assert_close(targets[:, 1], mixed_clips.flatten(1).mean(dim=1))
