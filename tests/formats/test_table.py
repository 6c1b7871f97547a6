"""Reading and writing of sheets, and parsing of times."""

import datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinelens.errors import InputError
from kinelens.formats import grid
from kinelens.formats.clips import Clip, read_clip_sheet
from kinelens.formats.table import read_table, write_table
from kinelens.formats.times import describe_out_of_range_time, format_duration, parse_seconds
from kinelens.formats.workbook import Workbook

SHEET_VARIANTS = {
    "clean": "path,label,start,end\n课堂/a b.mp4,讲话,90,100.5\n".encode(),
    "excel": "\ufeffpath,label,start,end\r\n课堂/a b.mp4,讲话,1:30,1:40.5\r\n,,,\r\n".encode(),
    "gbk": "文件,标签,开始,结束\r\n课堂\\a b.mp4,讲话,0：01：30,0：01：40.5\r\n".encode("gbk"),
    "semicolons": "Path;Label;Start (s);End (s)\n课堂/a b.mp4;讲话;90;100,500\n".encode(),
    "title": "Lesson 3\n\nlabel, path, end, start\n讲话, 课堂/a b.mp4, 100.5, 90\n".encode(),
    "unicode text": "path\tlabel\tstart\tend\n课堂/a b.mp4\t讲话\t90\t100.5\n".encode("utf-16"),
}


@pytest.mark.parametrize("variant", SHEET_VARIANTS)
def test_sheet_variants_give_the_same_clips(tmp_path, variant):
    (tmp_path / "s.csv").write_bytes(SHEET_VARIANTS[variant])
    assert read_clip_sheet(tmp_path / "s.csv") == [
        Clip(tmp_path / "课堂/a b.mp4", "讲话", 90, 100.5)
    ]


def test_times_that_excel_converted_have_a_warning(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (
        ["path", "label", "start", "end"],
        ["a.mp4", "x", datetime.time(0, 12), datetime.time(1, 30)],
        ["a.mp4", "x", datetime.timedelta(minutes=1530), datetime.datetime(1900, 1, 1, 2)],
        ["a.mp4", "x", 90 / 86400, 100 / 86400],
        ["a.mp4", "x", datetime.time(0, 1), datetime.time(0, 1, 30)],
        ["a.mp4", "x", 60, 120],
    ):
        workbook.active.append(row)
    workbook.save(tmp_path / "s.xlsx")
    time_warnings = [clip.time_warning for clip in read_clip_sheet(tmp_path / "s.xlsx")]
    assert "if you meant 0:00:12 to 0:01:30" in time_warnings[0]
    assert "if you meant 0:25:30 to 0:26:00" in time_warnings[1]
    assert "fractions of a day" in time_warnings[2]
    assert time_warnings[3:] == ["", ""]


def test_workbook_with_time_cells_and_numbered_labels(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["Title"], [], ["文件", "标签", "开始", "结束", "划分"]):
        workbook.active.append(row)
    workbook.active.append(["a.mp4", 3, datetime.time(0, 1, 30), 100.5, "训练"])
    workbook.save(tmp_path / "s.xlsx")
    (clip,) = read_clip_sheet(tmp_path / "s.xlsx")
    assert clip == Clip(tmp_path / "a.mp4", "3", 90, 100.5, split="train")
    assert clip.location == "s.xlsx, row 4"


def test_merged_cell_applies_to_each_of_its_rows(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["path", "label", "group"], ["a.mp4", "x", "room 1"], ["b.mp4", "y"]):
        workbook.active.append(row)
    workbook.active.merge_cells("C2:C3")
    workbook.save(tmp_path / "s.xlsx")
    assert [clip.group for clip in read_clip_sheet(tmp_path / "s.xlsx")] == ["room 1"] * 2


def test_all_invalid_rows_are_reported_together(tmp_path):
    lines = ["path,label,start,end,split", "a.mp4,,1,2,", "a.mp4,x,5,2,", "a.mp4,x,soon,2,"]
    (tmp_path / "s.csv").write_text(
        "\n".join([*lines, "a.mp4,x,1,2,holdout", "a.mp4,x,1,,", "b,x,,,"])
    )
    with pytest.raises(InputError) as error:
        read_clip_sheet(tmp_path / "s.csv")
    for expected in ("row 2: the label", "row 3: the end", "row 4: 'soon'", "row 5: the split"):
        assert expected in str(error.value)
    assert "row 6: the end is empty" in str(error.value)
    assert "row 7" not in str(error.value)


def test_too_many_rows_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(grid, "MAX_ROWS", 5)
    (tmp_path / "s.csv").write_text("path,label\n" + "a.mp4,x\n" * 5)
    with pytest.raises(InputError, match="limit of 5 rows"):
        read_clip_sheet(tmp_path / "s.csv")


@pytest.mark.parametrize("text", ["", "-1", "1:75", "1,234", "nan", "inf", "1:2:3:4"])
def test_invalid_or_ambiguous_times_are_refused(text):
    with pytest.raises(ValueError, match=f"'{text}'"):
        parse_seconds(text)


@pytest.mark.parametrize(
    "text",
    [
        "1234.5",
        "20:34.5",
        "20m34.5s",
        "20分34.5秒",
        "1,234.5",
        "1.2345E+03",
        "1.234,5",
        "1\xa0234,5",
    ],
)
def test_time_spellings_give_the_same_seconds(text):
    assert parse_seconds(text) == 1234.5


@given(st.integers(0, 400_000))
def test_formatted_duration_round_trips(seconds):
    assert parse_seconds(format_duration(seconds)) == seconds


def test_out_of_range_time_suggests_minutes_and_seconds():
    assert "if you meant 0:01:30" in describe_out_of_range_time(5400, 300)
    assert describe_out_of_range_time(300.9, 300) is None


@pytest.mark.parametrize("label", ["=1+1", "-x", "@a", "'=1", "<b>", 'a,"b"', "板书"])
def test_written_text_is_not_a_formula_and_round_trips(tmp_path, label):
    write_table(tmp_path / "t.csv", ["label"], [[label]])
    assert (tmp_path / "t.csv").read_text("utf-8").splitlines()[1][0] not in "=+-@"
    assert read_table(tmp_path / "t.csv", {"label": ()}, ["label"])[0]["label"] == label


def test_outlying_cell_is_refused_before_the_worksheet_is_allocated(tmp_path, monkeypatch):
    workbook = openpyxl.Workbook()
    for row in (["path", "label"], ["a.mp4", "x"]):
        workbook.active.append(row)
    workbook.active["GI500001"].number_format = "0.0"  # Formatting alone is harmless.
    workbook.save(tmp_path / "s.xlsx")
    assert len(read_clip_sheet(tmp_path / "s.xlsx")) == 1
    workbook.active["GI500001"] = "note"
    workbook.save(tmp_path / "s.xlsx")
    monkeypatch.delattr(grid, "CalamineWorkbook")
    with pytest.raises(InputError, match="only 5 cells but extends to GI500001"):
        read_clip_sheet(tmp_path / "s.xlsx")


def test_failure_while_writing_a_workbook_preserves_the_previous_file(tmp_path):
    (tmp_path / "report.xlsx").write_text("previous")
    with pytest.raises(KeyboardInterrupt), Workbook(tmp_path / "report.xlsx"):
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["previous"]


@pytest.mark.parametrize(
    "title", ["Times in ms", "时间单位：毫秒", "Lesson 3 (frames)", "以分钟计"]
)
def test_time_unit_only_in_a_title_is_refused(tmp_path, title):
    path, columns = tmp_path / "sheet.csv", {"path": (), "start": ()}
    path.write_text(f"{title}\npath,start\na.mp4,1500\n", "utf-8")
    with pytest.raises(InputError, match="row 2: the title gives the unit"):
        read_table(path, columns, ["path"])
    for text in (f"{title}\npath,start_ms\na.mp4,1500\n", "45 minutes\npath,start\na.mp4,1.5\n"):
        path.write_text(text, "utf-8")
        assert read_table(path, columns, ["path"])[0].parse_seconds("start") == 1.5
