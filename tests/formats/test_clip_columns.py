"""A sheet's times, groups and splits are used or refused, and never ignored."""

from pathlib import Path

import pytest

from kinelens.errors import InputError
from kinelens.formats.clips import read_clip_sheet


def read_clips(header, *rows, **options):
    lines = [f"path,label,{header}", *(f"{i}.mp4,x,{row}" for i, row in enumerate(rows))]
    Path("sheet.csv").write_text("\n".join(lines), "utf-8-sig")
    return read_clip_sheet(Path("sheet.csv"), **options)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("start_sec,end_sec", "90,120"),
        ("Start (mm:ss),End (mm:ss)", "1:30,2:00"),
        ("start_ms,end_ms", '90000,"120,000"'),
        ("startTimeInMs,stopTimeInMs", "90000,120000"),
        ("start [min],end [min]", "1.5,2"),
        ("from,to", "90,120"),
        ("onset,offset", "90,120"),
        ("onset,duration", "90,30"),
        ("start_s,duration_ms", "90,30000"),
        ("起点,终点", "90,120"),
        ("开始时间（毫秒）,结束时间（毫秒）", "90000,120000"),
        ("start_frame,end_frame,fps", "2250,3000,25"),
        ("frame_start,frame_end,start_s,end_s,created time", "1,2,90,120,10:00"),
    ],
)
def test_times_are_read_in_their_unit(header, row):
    assert read_clips(header, row)[0].span == (90, 120)


@pytest.mark.parametrize("header", ["组别,set", "Group ID,Partition", "subject,Usage"])
def test_group_and_split_synonyms_are_read(header):
    (clip,) = read_clips(header, "7,Validation")
    assert (clip.group, clip.split) == ("7", "val")


def test_canonical_header_takes_precedence_over_a_synonym():
    assert read_clips("subject,group,teacher", "maths,7,t1")[0].group == "7"
    with pytest.raises(InputError, match="'subject' and 'person'"):
        read_clips("subject,person", "maths,7")


def test_frames_need_a_frame_rate():
    with pytest.raises(InputError, match=r"--data\.frame_rate"):
        read_clips("start_frame,end_frame", "50,100")
    assert read_clips("start_frame,end_frame", "50,100", frame_rate=25)[0].span == (2, 4)


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        ("clipBegins,clipEnds", ["1,2"], "'clipBegins' looks like a time"),
        ("t0,t1", ["1,2"], "'t1' looks like a time"),
        ("Anfang,Ende", ["1.5,2", "3,7"], "'Anfang' looks like a time"),
        ("Zeit", ["0:10-0:20"], "'Zeit' looks like a time"),
        ("起止时间", ["10-20"], "looks like a time"),
        (",", ["1,2"], "'column 3' looks like a time"),
        ("segment", ["1-2", "3.5 to 4"], "'segment' looks like a time"),
        ("片段", ["10~20"], "'片段' looks like a time"),
        ("seg", ['"[1.5, 2]"'], "'seg' looks like a time"),
        ("Start (mm:ss),End (mm:ss)", ["1.30,1.45"], "could be seconds or minutes.seconds"),
        ("授课人", ["甲"], "'授课人' looks like a group"),
        ("subj", ["1"], "'subj' looks like a group"),
        ("is_valid", ["True"], "'is_valid' looks like a split"),
        ("kfold", ["0"], "'kfold' looks like a split"),
        ("teacher_id", ["3"], "'teacher_id' looks like a group"),
        ("who", ["S01", "S02"], "'who' looks like a group"),
        ("fold", ["1"], "'fold' looks like a split"),
        ("purpose", ["train", "test"], "'purpose' looks like a split"),
        ("duration", ["5"], "has only duration"),
        ("start", ["5"], "has only start"),
        ("start_ms,end_ms", ["0:01,0:02"], "not a number of milliseconds"),
    ],
)
def test_column_that_would_be_ignored_is_refused(header, rows, message):
    with pytest.raises(InputError, match=message):
        read_clips(header, *rows)


def test_other_columns_are_ignored():
    (clip,) = read_clips("id,height,width,notes,confidence,time", "1,480,640,dark,0.9,")
    assert (clip.start, clip.end, clip.group, clip.split) == (0, None, "", "")


def test_sheet_of_images_has_no_time_columns():
    Path("faces.csv").write_text("image,label,gender,age\na.jpg,x,1,30")
    assert read_clip_sheet(Path("faces.csv"))[0].end is None


def test_column_map_renames_converts_and_ignores(caplog):
    column_map = {"T0": "start_ms", "t1": "end (ms)", "room": "group", "set": "ignore", "x": "end"}
    (clip,) = read_clips("t0,t1,room,set,subject", "500,1500,B,3,maths", column_map=column_map)
    assert (clip.span, clip.group, clip.split) == ((0.5, 1.5), "B", "")
    assert "no column 'x'" in caplog.text
    with pytest.raises(InputError, match="maps 't0' to 'strat'"):
        read_clips("t0", "1", column_map={"t0": "strat"})


def test_ground_truth_needs_times_but_no_groups():
    assert read_clips("teacher", "3", videos=[Path("0.mp4")])[0].group == ""
    with pytest.raises(InputError, match="looks like a time"):
        read_clips("t0,t1", "1,2", videos=[Path("0.mp4")])


def test_repeated_header_is_not_a_clip():
    Path("sheet.csv").write_text("path,label\na.mp4,x\npath,label\nb.mp4,y\n")
    assert [clip.label for clip in read_clip_sheet(Path("sheet.csv"))] == ["x", "y"]


def test_a_unit_column_is_never_dropped(tmp_path):
    sheet = tmp_path / "clips.csv"
    sheet.write_text("path,label,start,end,unit\na.mp4,up,1,2,min")
    with pytest.raises(InputError, match="states the time unit 'min'"):
        read_clip_sheet(sheet)
    sheet.write_text("path,label,start,end,unit\na.mp4,up,1,2,s")
    assert read_clip_sheet(sheet)[0].span == (1, 2)


def read_semicolon_spans(header, *rows):
    lines = [f"path;label;{header}", *(f"a.mp4;x;{row}" for row in rows)]
    Path("sheet.csv").write_text("\n".join(lines))
    return [clip.span for clip in read_clip_sheet(Path("sheet.csv"))]


@pytest.mark.parametrize("other_row", ["0;0,5;1", "0;1;0,85"])
def test_point_among_decimal_commas_is_refused(other_row):
    with pytest.raises(InputError, match=r"row 3: '2\.400' could be 2400 or 2,400"):
        read_semicolon_spans("start;end;confidence", other_row, "2;2.400;1")


def test_unambiguous_point_is_read():
    assert read_semicolon_spans("start;end", "1.200;2.400") == [(1.2, 2.4)]
    assert read_semicolon_spans("start_ms;end_ms;score", "1.200;2.400;0,5") == [(1.2, 2.4)]
