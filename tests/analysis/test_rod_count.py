from dataclasses import replace
from html import unescape
from pathlib import Path
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinelens.analysis.ground_truth import read_rod_truth, score_count
from kinelens.analysis.recording.model import Gap, GapCause, Limitation
from kinelens.analysis.rods.count import count_rods, decode_rods, resolve_cycle
from kinelens.analysis.rods.review import apply_review, require_same_videos
from kinelens.errors import InputError
from kinelens.formats.clips import Clip
from kinelens.formats.rods import RodRow, read_rod_sheet
from kinelens.reports.page import translate_message
from kinelens.reports.rod_count import write_count
from tests.fakes import (
    COLORS,
    CYCLE,
    build_scored_recording,
    create_color_predictor,
    write_color_video,
)
from tests.support import read_csv_rows, read_json

VIDEO = Path("/mine/v.mp4")
ROD = "a:3 b:3 c:3 d:3"


def count_script(script, names=tuple(COLORS)):
    return decode_rods(build_scored_recording(script, VIDEO, names), CYCLE)


def format_statuses(count):
    return "".join(rod.status[0] for rod in count.rods)


def create_row(start, end, review="", status=""):
    return RodRow("rods.csv, row 2", VIDEO, start, VIDEO, end, status, review)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (f"{ROD} {ROD}", "cc"),
        ("idle:9 a:3 idle:600 b:1 idle:2 c:20 idle:2 d:3 idle:9", "c"),
        ("a:3 idle:2 a:3 b:3 c:3 b:3 c:3 d:3 idle:3 d:3", "c"),
        (f"a:3 b:3 idle:5 {ROD}", "dc"),
        (f"a:3 b:3 d:3 {ROD}", "dc"),
        (f"{ROD} b:3 c:3 d:3", "cd"),
        ("a:3 c:3 b:3 d:3", "d"),
        ("a:3 c:3 b:3 c:3 d:3", "d"),
        ("a:3 b:3 c:3:0.35 d:3", "d"),
        ("a:3 b:3 c:0.25:0.9 d:3", "d"),
        ("a:3 b:3 d:0.25:0.6 b:1 c:3 d:3", "c"),
        ("a:3 b:3 gap:5 c:3 d:3", "d"),
        (f"{ROD} gap:5 idle:3 {ROD}", "dc"),
        ("idle:60", ""),
    ],
)
def test_cycles(script, expected):
    assert format_statuses(count_script(script)) == expected


@given(st.lists(st.sampled_from([*CYCLE, "idle"]), max_size=30), st.sampled_from(CYCLE))
def test_nothing_is_confirmed_without_every_step(labels, absent_step):
    script = " ".join(f"{label}:2" for label in ["idle", *labels] if label != absent_step)
    assert "c" not in format_statuses(count_script(script))


@given(st.lists(st.integers(1, 8), min_size=4, max_size=40))
def test_step_order_determines_the_count_at_any_speed(lengths):
    def build_script(cycle):
        return " ".join(f"{cycle[index % 4]}:{seconds}" for index, seconds in enumerate(lengths))

    assert count_script(build_script(CYCLE)).count_status("confirmed") == len(lengths) // 4
    assert count_script(build_script(CYCLE[::-1])).count_status("confirmed") == 0


def test_a_model_without_an_idle_class_needs_higher_confidence():
    script = "a:3:0.7 b:3:0.7 c:3:0.7 d:3:0.7"
    assert (
        format_statuses(count_script(script)),
        format_statuses(count_script(script, CYCLE)),
    ) == ("c", "d")


@pytest.mark.parametrize(
    ("ending", "claimed_depth", "verdict"),
    [
        ("", 3.3, "supported"),  # 3 × 1.1 is not 3.3 in floating point.
        ("", 3.4, "short"),
        ("a:3 b:3", 4.4, "needs review"),
        ("a:3 b:3", 4.5, "short"),
        ("idle:3 gap:9", 99, "needs review"),
        ("idle:3 gap:9", 3.3, "needs review"),
    ],
)
def test_verdicts(ending, claimed_depth, verdict):
    summary = count_script(f"{ROD} {ROD} {ROD} {ending}").summary(1.1, claimed_depth)
    assert (summary["depth_low"], summary["verdict"]) == (3.3, verdict)


@pytest.mark.parametrize("cycle", [None, ["a", "z"], ["a"], ["a", "b", "a"]])
def test_a_bad_cycle_is_refused(cycle):
    with pytest.raises(InputError, match="--cycle"):
        resolve_cycle(list(COLORS), cycle)


def test_a_rod_spans_two_files_and_its_review_round_trips(tmp_path):
    first_path = write_color_video(tmp_path / "1.mp4", "idle:2 a:2 b:2")
    second_path = write_color_video(tmp_path / "2.mp4", "c:2 d:2 a:2 b:2 idle:2", seed=1)
    count = count_rods([first_path, second_path], create_color_predictor(), CYCLE)
    write_count(count, count.summary(), tmp_path)
    complete_row, partial_row = read_csv_rows("rods.csv")
    assert list(complete_row) == "rod path start end_path end status reason review".split()
    assert (complete_row["path"], complete_row["end_path"], complete_row["status"]) == (
        "1.mp4",
        "2.mp4",
        "confirmed",
    )
    assert [float(complete_row["start"]), float(complete_row["end"])] == pytest.approx(
        [2, 4], abs=0.3
    )
    assert partial_row["reason"] == "not clearly seen: c, d"

    Path("rods.csv").write_text(Path("rods.csv").read_text().rstrip() + "Accept\n")
    review = read_rod_sheet(tmp_path / "rods.csv", needs_review=True)
    assert format_statuses(apply_review(count, review)) == "cc"
    with pytest.raises(InputError, match=r"2\.mp4"):
        require_same_videos(review, [first_path])


def test_a_review_accepts_rejects_and_adds():
    count = count_script(f"{ROD} a:3 b:3 {ROD} idle:20")
    reviewed_count = apply_review(
        count,
        [create_row(0, 12, "reject"), create_row(12, 18, "accept"), create_row(35, 45, "accept")],
    )
    assert format_statuses(reviewed_count) == "rccc"


@pytest.mark.parametrize(
    ("review", "cause"),
    [
        ([create_row(0, 12, "accept"), create_row(0, 12, "accept")], "cover the same time"),
        ([create_row(12, 18, status="confirmed")], "write accept or reject"),
        ([create_row(20, 25, "reject")], "no rod was found"),
        ([create_row(500, 510, "accept")], "past the end"),
    ],
)
def test_a_review_that_does_not_fit_is_refused(review, cause):
    with pytest.raises(InputError, match=cause):
        apply_review(count_script(f"{ROD} a:3 b:3 idle:20 gap:3"), review)


def test_a_row_added_over_a_doubtful_rod_replaces_it():
    count = count_script(f"{ROD} a:3 b:3 idle:20")
    assert (
        format_statuses(
            apply_review(
                count, [create_row(12, 18, status="doubtful"), create_row(11, 19, "accept")]
            )
        )
        == "cc"
    )


def test_missed_and_false_rods():
    count = count_script(f"{ROD} {ROD} a:3 b:3 idle:30")
    scores = score_count(
        count,
        [create_row(0, 12), create_row(12, 24, "reject"), create_row(24, 36), create_row(40, 52)],
    )
    outcome = [scores[key] for key in ("rods", "confirmed", "doubtful", "missed", "false")]
    assert outcome == [3, 1, 1, 1, 1]
    assert (scores["missed_at"][0]["start"], scores["false_at"][0]["start"]) == (40, 12)
    steps = [Clip(VIDEO, name, 3 * index, 3 * index + 3) for index, name in enumerate(CYCLE)]
    scores = score_count(count, steps)
    assert (scores["rods"], scores["false"], scores["frame_accuracy"]) == (1, 1, 1)


def test_a_column_map_applies_to_a_sheet_of_rods(tmp_path):
    (tmp_path / "rods.csv").write_text("path,a0,a1\nv.mp4,50,300\n")
    column_map = {"a0": "start_frame", "a1": "end_frame"}
    (row,) = read_rod_truth(tmp_path / "rods.csv", [tmp_path / "v.mp4"], column_map, 25)
    assert (row.start, row.end) == (2, 12)


def test_implausibly_short_rods_cannot_be_added():
    rows = [create_row(start, start + 0.4, "accept") for start in range(14, 20)]
    with pytest.raises(InputError, match=r"0\.4 s is too short for a rod.* at least 6\.0 s"):
        apply_review(count_script(f"{ROD} idle:20"), rows)


@pytest.mark.parametrize(
    ("language", "headline"),
    [
        ("en", "1 rod confirmed, 1 added in review, 0 doubtful"),
        ("zh", "确认 1 根钻杆，复核补录 1 根"),
    ],
)
def test_added_rods_are_counted_separately(tmp_path, language, headline):
    count = apply_review(count_script(f"{ROD} idle:20"), [create_row(15, 27, "accept")])
    summary = count.summary()
    assert (summary["confirmed"], summary["added"]) == (2, 1)
    write_count(count, summary, tmp_path, language)
    assert headline in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_report_names_every_review_cause(tmp_path, language):
    count, limitations = count_script(ROD), get_args(Limitation)
    gaps = [Gap(VIDEO, 12, 12, cause) for cause in get_args(GapCause)]
    count = replace(count, recording=replace(count.recording, gaps=gaps, limitations=limitations))
    write_count(count, count.summary(1, 2), tmp_path, language)
    causes = read_json("summary.json")["review_causes"]
    assert {*causes} == {*get_args(GapCause), *limitations} - {"pixel region"}
    html = unescape((tmp_path / "report.html").read_text("utf-8"))
    verdict = html.split('class="verdict needs-review">')[1].split("</p>")[0]
    assert all(translate_message(cause, language) in verdict for cause in causes)
