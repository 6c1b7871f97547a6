"""The headers are those that BORIS 7 and BORIS 8 export."""

import csv
from pathlib import Path

import openpyxl
import pytest

from kinelens.errors import InputError
from kinelens.formats.clips import read_clip_sheet

AGGREGATED_V8 = {
    "Observation id": "1",
    "Observation date": "2026-03-02 10:00:00",
    "Source": "player #1:C:/lessons/a.mp4|player #2:C:/lessons/side.mp4",
    "Time offset (s)": "0.0",
    "Media duration (s)": "100.000|100.000",
    "FPS (frame/s)": "25.000|25.000",
    "Start time": "2000-01-01T00:00:00",  # An independent variable.
    "Subject": "T1",
    "Observation duration by subject by observation": "6.5",
    "Behavior": "writing",
    "Behavior type": "STATE",
    "Start (s)": "1.500",
    "Stop (s)": "8.000",
    "Duration (s)": "6.500",
    "Media file name": "C:/lessons/a.mp4",
    "Image file path start": "NA",
}
TABULAR_V7 = [
    ["Observation id", "1"],
    ["Player #1", "a.mp4"],
    ["Time offset (s)", "-2.0"],
    [],
    ["Time", "Media file path", "Total length", "FPS", "Subject", "Behavior", "Status"],
    ["1.000", "a.mp4", "100.0", "25.0", "T1", "writing", "START"],
    ["2.000", "a.mp4", "100.0", "25.0", "T2", "writing", "START"],
    ["3.000", "a.mp4", "100.0", "25.0", "T1", "writing", "STOP"],
    ["4.000", "a.mp4", "100.0", "25.0", "T2", "writing", "STOP"],
]


def create_aggregated_rows(*overrides):
    events = [AGGREGATED_V8 | override for override in overrides]
    return [list(events[0]), *(list(event.values()) for event in events)]


def read_segments(rows, name="events.csv", **options):
    if name.endswith(".xlsx"):
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(row)
        workbook.save(name)
    else:
        with Path(name).open("w", newline="") as file:
            csv.writer(file, delimiter="\t" if name.endswith(".tsv") else ",").writerows(rows)
    clips = read_clip_sheet(Path(name), **options)
    return [(clip.path.name, clip.label, clip.start, clip.end, clip.group) for clip in clips]


@pytest.mark.parametrize("name", ["events.csv", "events.tsv", "events.xlsx"])
def test_state_events_are_read_and_point_events_are_counted(name, caplog):
    point = {"Behavior": "nod", "Behavior type": "POINT", "Stop (s)": "1.500", "Duration (s)": "NA"}
    rows = create_aggregated_rows({}, point, point)
    assert read_segments(rows, name) == [("a.mp4", "writing", 1.5, 8, "T1")]
    assert "skipped 2 point event(s), which have no duration: nod (2)" in caplog.text


@pytest.mark.parametrize("name", ["events.csv", "events.xlsx"])
def test_start_and_stop_are_paired_by_subject_and_shifted_by_the_offset(name):
    assert read_segments(TABULAR_V7, name) == [
        ("a.mp4", "writing", 3, 5, "T1"),
        ("a.mp4", "writing", 4, 6, "T2"),
    ]


def test_unpaired_start_is_refused():
    with pytest.raises(InputError, match="row 7: the START of 'writing' is unpaired"):
        read_segments(TABULAR_V7[:-1])


def test_playlist_time_is_converted_to_time_in_each_video():
    playlist = {"Source": "player #1:a.mp4;b.mp4", "Media duration (s)": "100.000;50.000"}
    event = {"Start (s)": "105", "Stop (s)": "120", "Time offset (s)": "10", "Subject": ""}
    assert read_segments(create_aggregated_rows(playlist | event)) == [
        ("a.mp4", "writing", 95, 100, ""),
        ("b.mp4", "writing", 0, 10, ""),
    ]


def test_playlist_without_durations_is_refused():
    with pytest.raises(InputError, match="several videos"):
        read_segments([["Player #1", "first.mp4"], *TABULAR_V7])


def test_subject_that_is_in_every_video_is_not_a_group(caplog):
    rows = create_aggregated_rows({}, {"Observation id": "2", "Source": "player #1:b.mp4"})
    assert [group for *_, group in read_segments(rows)] == ["", ""]
    assert "the only subject is 'T1'" in caplog.text


def test_independent_variable_is_used_as_a_group_or_refused():
    rows = create_aggregated_rows({"Subject": "No focal subject", "Room": "B"})
    with pytest.raises(InputError, match="'Room' looks like a group"):
        read_segments(rows)
    assert read_segments(rows, column_map={"Room": "group"})[0][-1] == "B"


def test_ground_truth_finds_the_scored_video(tmp_path):
    read_segments(create_aggregated_rows({}))
    video = tmp_path / "elsewhere/a.mp4"
    assert read_clip_sheet(Path("events.csv"), videos=[video])[0].path == video
