from pathlib import Path

import pytest

from datamodules.teacher_action import TeacherActionDataModule
from kinelens.analysis.ground_truth import score_timeline
from kinelens.analysis.timeline import Timeline, decode_intervals, make_timeline
from kinelens.formats.clips import Clip
from kinelens.reports.timeline import write_timeline
from kinelens.runs.config_files import CONFIG_DIRECTORY
from kinelens_app.cli.timeline import read_groups
from tests.fakes import COLORS, build_scored_recording, create_color_predictor, write_color_video
from tests.support import read_csv_rows

VIDEO = Path("/lessons/v.mp4")


def build_timeline(script, names=tuple(COLORS)):
    recording = build_scored_recording(script, VIDEO, names)
    return Timeline(recording, decode_intervals(recording))


def list_intervals(timeline):
    return [(span.label, round(span.start), round(span.end)) for span in timeline.intervals]


def test_actions_unknown_footage_and_black_across_two_files(tmp_path):
    first_path = write_color_video(tmp_path / "1.mp4", "a:4 b:3")
    second_path = write_color_video(tmp_path / "2.mp4", "b:3 unknown:4 c:4 black:4 c:2", seed=1)
    timeline = make_timeline([first_path, second_path], create_color_predictor())
    assert list_intervals(timeline) == [
        ("a", 0, 4),
        ("b", 4, 10),
        ("uncertain", 10, 14),
        ("c", 14, 18),
        ("c", 22, 24),
    ]
    assert [row[:4] for row in timeline.rows()][1:3] == [
        (first_path, 4, 7, "b"),
        (second_path, 0, 3, "b"),
    ]
    summary = timeline.summary()
    assert sum(summary["shares"].values()) == pytest.approx(1)
    assert summary["actions"]["b"] == {
        "seconds": 6,
        "share": pytest.approx(6 / summary["analysed_seconds"]),
        "number": 1,
        "mean_seconds": 6,
    }
    assert [(t["from"], t["to"]) for t in summary["transitions"]] == [("a", "b"), ("b", "c")]


def test_a_brief_low_confidence_label_is_smoothed():
    assert list_intervals(build_timeline("a:5 b:0.25:0.3 a:5")) == [("a", 0, 10)]


def test_long_low_confidence_inside_an_action_is_uncertain():
    assert [label for label, *_ in list_intervals(build_timeline("a:20 a:4:0.3 a:20"))] == [
        "a",
        "uncertain",
        "a",
    ]


def test_a_black_video_gives_a_report_without_intervals(tmp_path):
    timeline = make_timeline(
        write_color_video(tmp_path / "v.mp4", "black:5"), create_color_predictor()
    )
    summary = timeline.summary()
    assert (timeline.intervals, summary["analysed_seconds"]) == ([], 0)
    write_timeline(timeline, summary, tmp_path)
    assert "No footage could be analysed" in (tmp_path / "report.html").read_text("utf-8")


def test_the_papers_actions_are_grouped():
    groups = read_groups(CONFIG_DIRECTORY / "teacher_groups.yaml")
    names = ("Speaking", "黑板板书", "using_phone", "paper writing", "dancing")
    timeline = build_timeline("Speaking:3 黑板板书:3 using_phone:2 dancing:2", names)
    assert timeline.summary(groups)["groups"] == pytest.approx(
        {"teaching": 0.6, "desk work": 0, "phone use": 0.2, "other": 0.2, "uncertain": 0}
    )
    assert build_timeline("a:3").summary(groups)["groups"] == {}


def test_scores_against_a_worked_example():
    timeline = build_timeline("a:10 b:10 c:10 d:10:0.3")
    truth = [Clip(VIDEO, *row) for row in (("A", 0, 4), ("b", 4, 20), ("d", 20, 30), ("x", 30, 40))]
    scores = score_timeline(timeline, truth)
    assert scores["frame_accuracy"] == pytest.approx(14 / 30, abs=1e-4)
    # Overlaps: a 0.4, b 0.625, and c is wrong.
    assert scores["segmental_f1"] == pytest.approx(
        {"0.1": 2 / 3, "0.25": 2 / 3, "0.5": 1 / 3}, abs=1e-4
    )
    assert scores["unknown_labels"] == {"x": {"seconds": 10, "uncertain": 1}}


def test_timeline_csv_is_a_training_sheet(tmp_path):
    videos = [
        write_color_video(tmp_path / f"{index}.mp4", "a:2 unknown:3 b:2", seed=index)
        for index in range(3)
    ]
    timeline = make_timeline(videos, create_color_predictor())
    (tmp_path / "out").mkdir()
    write_timeline(timeline, timeline.summary(), tmp_path / "out")
    assert list(read_csv_rows("out/timeline.csv")[0]) == [
        "path",
        "start",
        "end",
        "label",
        "confidence",
    ]
    data = TeacherActionDataModule(tmp_path / "out/timeline.csv", frames=2, size=8)
    data.setup("fit")
    assert data.classes == [item.label for item in data.items("train")] == ["a", "b"]
