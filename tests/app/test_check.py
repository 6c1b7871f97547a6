import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from torch.utils.data import DataLoader

from datamodules.base import ClassificationData
from datamodules.expression import ExpressionDataModule
from datamodules.teacher_action import TeacherActionDataModule
from kinelens.data import checks
from kinelens.data.samples import Batch, Item
from kinelens.data.splits.leaks import find_clips_in_index
from kinelens.errors import InputError
from kinelens.formats.clips import Clip
from kinelens_app.training.check import check_data
from kinelens_app.training.examination import collect_examples, examine
from kinelens_app.training.invocation import Invocation
from kinelens_app.training.lightning_cli import KinelensCLI
from tests.faces import write_ferplus
from tests.support import (
    ROOT,
    TINY_FIT_ARGS,
    read_csv_rows,
    read_json,
    run_cli,
    run_cli_expecting_error,
)

INVALID_SHEET = """path,label,start,end,group,split
left/v_g00_c1.mp4,left,0,0.6,,train
left/v_g00_c1.mp4,=1+1,0.4,1,,train
left/v_g01_c1.mp4,Left,,,,train
right/v_g02_c1.mp4,right,,,,train
right/v_g03_c1.mp4,right,soon,1,,train
right/v_g04_c1.mp4,right,0:00,0:30,,train
missing.mp4,right,,,,train
playlist.mp4,right,,,,train
copy.mp4,right,,,,test
right/v_g00_c1.mp4,right,,,,val
left/v_g05_c1.mp4,left,,,,val
duplicate.mp4,<b>,,,,test
"""


@pytest.fixture
def invalid_sheet(clips, tmp_path):
    root = shutil.copytree(clips, tmp_path / "课堂 录像")
    shutil.copy(root / "right/v_g02_c1.mp4", root / "copy.mp4")
    shutil.copy(root / "left/v_g05_c1.mp4", root / "duplicate.mp4")
    (root / "playlist.mp4").write_text("ffconcat version 1.0\nfile up/v_g00_c1.mp4\n")
    (root / "s.csv").write_text(INVALID_SHEET)
    return root / "s.csv"


def examine_clips(root, **options):
    return examine(TeacherActionDataModule(root, frames=4, size=16, **options))


def test_check_and_fit_report_all_problems_with_their_rows(invalid_sheet, capsys):
    message = run_cli_expecting_error(
        capsys, "check", *TINY_FIT_ARGS, "--data.root", invalid_sheet, "--output", "out"
    )
    problems = read_csv_rows("out/problems.csv")
    for severity, kind, *parts in (
        ("error", "row", "row 6: 'soon'"),
        ("error", "spelling", "'left' (s.csv, row 2)", "'Left' (s.csv, row 4)"),
        ("error", "unreadable", "row 7", "past the end"),
        ("error", "unreadable", "row 8", "missing.mp4: no such file"),
        ("error", "unreadable", "row 9", "not a video"),
        ("error", "leak", "row 10", "copy.mp4", "row 5"),
        ("error", "untrained_class", "<b>"),
        ("warning", "overlap", "row 3", "row 2"),
        ("warning", "divided_group", "'g00'", "row 2", "row 11"),
        ("error", "label_conflict", "row 12", "row 13"),
        ("warning", "thin_class", "'left' has 2 train, 1 val, 0 test"),
    ):
        assert any(
            (row["severity"], row["kind"]) == (severity, kind)
            and all(part in row["problem"] for part in parts)
            for row in problems
        ), (kind, parts)
    assert "8 error(s) and 5 warning(s)" in message
    assert read_json("out/summary.json")["counts"]["=1+1"] == {"train": 1, "val": 0, "test": 0}
    assert Image.open("out/contact_sheet.png").width > 500
    assert (
        run_cli_expecting_error(capsys, "fit", *TINY_FIT_ARGS, "--data.root", invalid_sheet).strip()
        in message
    )


def test_valid_data_passes_and_is_counted_as_fit_splits_it(clips, trained_run, capsys):
    assert run_cli("check", *TINY_FIT_ARGS, "--data.root", clips, "--output", "out") == 0
    assert "(all) 15 3 3" in " ".join(capsys.readouterr().out.split())
    args = ("check", *TINY_FIT_ARGS, "--data.root", clips)
    assert "already holds" in run_cli_expecting_error(capsys, *args, "--output", "out")
    assert "--strict allows no warning" in run_cli_expecting_error(capsys, *args, "--strict")
    result = check_data(trained_run / "config.yaml", clips)
    assert result == read_json("out/summary.json")
    assert result["counts"]["up"] == {"train": 5, "val": 1, "test": 1}


def test_relative_data_paths_are_saved_as_absolute(tmp_path):
    keys = ("root", "video_dir", "cache_dir")
    args = [*map(str, TINY_FIT_ARGS), *(f"--data.{key}={key}" for key in keys)]
    data_args = KinelensCLI(Invocation.read("check", args)).get_resolved_config()["data"][
        "init_args"
    ]
    assert [data_args[key] for key in keys] == [str(tmp_path / key) for key in keys]


def test_check_needs_a_config_and_real_data(capsys, tmp_path):
    assert "check takes --config" in run_cli_expecting_error(capsys, "check", "--data.root", ".")
    assert "No data is given" in run_cli_expecting_error(
        capsys, "check", "-c", ROOT / "configs/tsdcfn.yaml"
    )
    assert not list(tmp_path.iterdir())


def test_a_split_error_hides_no_other_problem(clips, tmp_path):
    lines = [f"{clips}/up/v_g00_c1.mp4,{label},0,0.5" for label in "ab"]
    (tmp_path / "s.csv").write_text("\n".join(["path,label,start,end", *lines, "missing.mp4,a,,"]))
    result = examine_clips(tmp_path / "s.csv")
    assert [p["kind"] for p in result["problems"]] == [
        "split",
        "label_conflict",
        "unreadable",
        "overlap",
    ]
    assert result["counts"] == {"a": {"no split": 1}, "b": {"no split": 1}}


def test_data_with_errors_is_refused_on_every_setup_call(invalid_sheet):
    data = TeacherActionDataModule(invalid_sheet, frames=4, size=16)
    for _ in range(2):
        with pytest.raises(InputError, match=r"missing\.mp4"):
            data.setup("fit")


def test_system_files_are_ignored_but_an_unlabelled_video_is_an_error(clips, tmp_path):
    root = shutil.copytree(clips, tmp_path / "copy")
    for name in ("Thumbs.db", ".DS_Store", "up/._v_g00_c1.mp4", "up/Thumbs.db", "stray.mp4"):
        (root / name).write_bytes(b"\0\5\x16\7")
    result = examine_clips(root)
    assert [p["problem"] for p in result["problems"] if p["severity"] == "error"] == [
        str(root / "stray.mp4")
    ]
    assert sum(result["counts"]["up"].values()) == 7


def test_frames_above_the_size_limit_are_refused(clips, tmp_path, monkeypatch):
    monkeypatch.setattr("kinelens.media.video.MAX_FRAME_PIXELS", 160 * 120 - 1)
    problems = examine_clips(clips, cache_dir=tmp_path)["problems"][:-1]
    assert [("160×120 frames are past the limit" in p["problem"]) for p in problems] == [True] * 21


def test_ferplus_duplicates_are_a_warning_and_examples_match_the_files(tmp_path):
    data = ExpressionDataModule(write_ferplus(tmp_path / "ferplus"))
    result = examine(data)
    assert result["errors"] == 0
    (duplicate,) = [p["problem"] for p in result["problems"] if p["kind"] == "copy"]
    assert "fer0000000.png" in duplicate
    assert "fer0000031.png" in duplicate
    ((name, frames),) = collect_examples(data, "val")["happiness"]
    face = np.asarray(Image.open(tmp_path / "ferplus/FER2013Valid" / name))
    assert np.array_equal((frames * 255).round(), np.stack([face] * 3, axis=-1)[None])


class ColorData(ClassificationData):
    """A data set without files, which relies on the base class's defaults."""

    classes = ("red", "green")

    def items(self, split):
        return [Item(f"{i}.png", None, None, self.classes[i % 2]) for i in range(30)]

    def train_dataloader(self):
        ids = torch.arange(30)
        inputs = torch.eye(3)[ids % 2, :, None, None].expand(30, 3, 4, 4)
        return DataLoader([Batch(inputs, torch.eye(2)[ids % 2], ids)], batch_size=None)


def test_any_data_module_can_be_examined():
    data = ColorData()
    assert examine(data)["counts"]["red"] == {"train": 15, "val": 15}
    green_examples = collect_examples(data, "train")["green"]
    assert [frames[0, 0, 0].tolist() for _, frames in green_examples] == [[0, 1, 0]] * 8
    data.save_split(Path("split.csv"))
    assert [row["split"] for row in read_csv_rows("split.csv")] == ["train"] * 30 + ["val"] * 30
    assert data.get_metadata().clip_level_split


CLIP_LISTS = st.lists(st.tuples(st.integers(0, 30), st.integers(1, 9)), max_size=8).map(
    lambda pairs: [Clip(ROOT, "", start, start + length) for start, length in pairs]
)


def intervals_overlap(clip_a, clip_b):
    return clip_a.start < clip_b.end and clip_b.start < clip_a.end


@given(CLIP_LISTS, CLIP_LISTS)
def test_overlaps_and_leaks_match_a_brute_force_search(clips, trained_on):
    sorted_clips = sorted(clips, key=lambda clip: clip.span)
    overlapping_clips = [
        c
        for i, c in enumerate(sorted_clips)
        if any(intervals_overlap(c, other) for other in sorted_clips[:i])
    ]
    assert len(checks.find_overlapping_clips(clips)) == len(overlapping_clips)
    leaked_clips = find_clips_in_index({"": [clip.span for clip in trained_on]}, clips, {ROOT: ""})
    assert leaked_clips == [
        clip for clip in clips if any(intervals_overlap(clip, other) for other in trained_on)
    ]
