"""Reviewing a counted register through the library, and a reviewer's acceptance."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from kinelens import (
    InputError,
    StaleReviewError,
    accept_hole,
    add_rod,
    count_rods,
    read_hole,
    read_register,
    review_rod,
    update_register_files,
)
from tests.fakes import CYCLE
from tests.register.test_counting import PREDICTOR, edit_first_rod, update_register, write_sheet
from tests.shift_footage import FRAME_RATE, encode_frames, generate_shift
from tests.support import ROOT, read_csv_rows, read_json


@pytest.fixture(scope="module")
def interrupted_shift(tmp_path_factory):
    """Four rods, of which the third is black."""
    frames, rods = generate_shift(3)
    frames = frames.copy()
    frames[slice(*rods[2])] = 0
    return encode_frames(tmp_path_factory.mktemp("interrupted") / "shift", frames)


def test_stored_count_equals_the_models(interrupted_shift):
    write_sheet([("A", shutil.copy(interrupted_shift, "20260314_083000.mp4"))])
    record = update_register()["A"]
    expected = count_rods("20260314_083000.mp4", PREDICTOR, CYCLE)
    review = read_hole("out", "A")
    assert (review.record, review.count.rods) == (record, expected.rods)
    assert review.count.recording.files == expected.recording.files
    assert review.count.recording.summarize() == expected.recording.summarize()
    for segment, expected_segment in zip(
        review.count.recording.segments, expected.recording.segments, strict=True
    ):
        np.testing.assert_array_equal(segment.probabilities, expected_segment.probabilities)


def test_decisions_need_no_footage_and_reach_every_file(shifts):
    write_sheet([("A", shutil.copy(shifts[0], "a.mp4")), ("B", shifts[1])])
    update_register()
    Path("a.mp4").rename("moved.mp4")
    first_review = read_hole("out", "A")
    review = review_rod("out", "A", 1, "reject", reviewer="Li", revision=first_review.revision)
    assert (review.record.confirmed, review.record.verdict) == (3, "short")
    assert read_register("out").records[0] == review.record
    assert [row["review"] for row in read_csv_rows("out/A/rods.csv")] == ["", "reject", "", ""]
    with pytest.raises(StaleReviewError):
        review_rod("out", "A", 0, "reject", revision=first_review.revision)

    update_register_files("out")
    assert read_csv_rows("out/holes.csv")[0]["verdict"] == "short"
    summary = read_json("out/A/summary.json")
    assert (summary["verdict"], summary["inputs"]["hole"]) == ("short", "A")
    assert 'class="blank"' not in Path("out/A/report.html").read_text("utf-8")
    history = set(Path("out/history").rglob("*"))
    update_register_files("out")
    assert set(Path("out/history").rglob("*")) == history
    Path("moved.mp4").rename("a.mp4")
    assert update_register(reviewer="Wang")["A"] == review.record
    assert read_hole("out", "A").revision == review.revision
    assert review_rod("out", "A", 1, "").record.verdict == "supported"


def test_added_rod_is_counted_once_and_can_be_removed(interrupted_shift):
    write_sheet([("A", interrupted_shift)])
    update_register()
    start, end = (index / FRAME_RATE for index in generate_shift(3)[1][2])
    review = add_rod("out", "A", start, end, reviewer="Li")
    assert (review.record.confirmed, review.record.added) == (4, 1)
    for interval, message in (((start, end), "already covers"), ((start, 1e4), "not within")):
        with pytest.raises(InputError, match=message):
            add_rod("out", "A", *interval)
    with pytest.raises(InputError, match=r"^[^\n]* too short[^\n]*$"):
        add_rod("out", "A", end + 1, end + 1.2)
    assert update_register(claimed_depth=4.5)["A"].added == 1
    assert review_rod("out", "A", 2, "reject").record.confirmed == 3


def test_hand_edits_are_kept(shifts):
    write_sheet([("A", shifts[0])])
    update_register()
    edit_first_rod("A", review="reject", note="the same rod twice")
    assert review_rod("out", "A", 3, "reject").record.rejected == 2
    (edited_sheet,) = Path("out/history/A").glob("*/rods.csv")
    assert read_csv_rows(edited_sheet)[0]["note"] == "the same rod twice"


def test_acceptance_is_named_and_lapses(interrupted_shift, shifts):
    write_sheet([("A", interrupted_shift), ("B", shifts[1], 9)], ["claimed_depth"])
    assert update_register()["A"].review_causes == ["black"]
    with pytest.raises(InputError, match="reviewer's name"):
        accept_hole("out", "A", "Tallied on site", reviewer=" ")
    with pytest.raises(InputError, match="B is short"):
        accept_hole("out", "B", "Tallied on site", reviewer="Li")
    assert accept_hole("out", "A", "<b>Tallied", reviewer="Li").record.verdict == "accepted"
    update_register_files("out")
    for path in ("out/report.html", "out/A/report.html"):
        assert "Accepted by Li: &lt;b&gt;Tallied" in Path(path).read_text("utf-8")
    assert review_rod("out", "A", 0, "reject").record.verdict == "needs review"
    assert review_rod("out", "A", 0, "").record.verdict == "accepted"
    assert update_register(language="zh")["A"].verdict == "accepted"
    assert update_register(claimed_depth=7.5)["A"].verdict == "needs review"
    assert "acceptance by Li does not apply" in Path("out/report.html").read_text("utf-8")
    assert accept_hole("out", "A", "", reviewer=None).record.accepted_by is None


def test_sheet_accepts_only_the_result_that_it_was_written_for(interrupted_shift):
    write_sheet([("A", interrupted_shift, "Tallied on site")], ["认定理由"])
    assert "needs the column reviewer" in update_register()["A"].error
    record = update_register(reviewer="Li")["A"]
    assert (record.verdict, record.accepted_by) == ("accepted", "Li")
    assert update_register(claimed_depth=60)["A"].verdict == "needs review"
    assert update_register(reviewer="Wang")["A"].accepted_by == "Li"
    write_sheet([("A", interrupted_shift)])
    assert update_register()["A"].verdict == "needs review"


def test_review_imports_no_torch():
    code = "import sys, kinelens.register.files; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=False).returncode == 0
