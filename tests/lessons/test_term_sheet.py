"""Reading the sheet of lessons."""

from datetime import date
from pathlib import Path

import openpyxl
import pytest

from kinelens import InputError
from kinelens.formats.dates import DateParser
from kinelens.formats.lessons import read_lesson_sheet


def read_sheet(text):
    Path("term.csv").write_text(text, "utf-8")
    return read_lesson_sheet(Path("term.csv"))


@pytest.mark.parametrize(
    "text",
    [
        *("2026-03-04", "2026/3/4", "2026.3.4", "20260304", "２０２６年3月4日（周三）", "46085"),
        *("2026-03-04 08:30:00", "4 Mar 2026", "March 4, 2026"),
    ],
)
def test_date_spellings(text):
    assert DateParser([text]).parse(text) == date(2026, 3, 4)


def test_other_dates_decide_the_order_of_day_and_month():
    assert DateParser(["25.03.2026"]).parse("04.03.2026") == date(2026, 3, 4)
    assert DateParser(["3/25/2026"]).parse("3/4/2026") == date(2026, 3, 4)
    with pytest.raises(ValueError, match="could be 2026-03-04 or 2026-04-03"):
        DateParser(["2026-03-25", "3/3/2026"]).parse("3/4/2026")


@pytest.mark.parametrize("text", ["3月4日", "2026-03", "3/4/26", "2026-02-30", "week 3", "7"])
def test_incomplete_date_is_refused(text):
    with pytest.raises(ValueError, match="is not a date"):
        DateParser([]).parse(text)


def test_chinese_workbook_with_several_files_per_lesson():
    workbook = openpyxl.Workbook()
    for row in (
        ["春季学期听课表"],
        ["课次", "录像", "上课日期", "班级", "授课教师", "教师录像", "教师偏移", "排除区域"],
        [
            1,
            "a.mp4",
            date(2026, 3, 4),
            "七（1）班",
            "王 老师",
            "t1.mp4",
            "-1:05",
            "0,0,9,9；1,1,5,5",
        ],
        [1, "b.mp4", None, None, None, "t2.mp4"],
        [2, "c.mp4", None, "七(1)班", "王老师"],
    ):
        workbook.active.append(row)
    workbook.save("term.xlsx")
    first, second = read_lesson_sheet(Path("term.xlsx"))
    assert [row.path.name for row in first.rows] == ["a.mp4", "b.mp4"]
    assert [path.name for path in first.options["teacher_video"]] == ["t1.mp4", "t2.mp4"]
    assert (first.details.date, first.options["teacher_offset"]) == ("2026-03-04", -65)
    assert first.options["exclude"] == ("0,0,9,9", "1,1,5,5")
    assert (second.details.class_name, second.details.teacher) == ("七（1）班", "王 老师")


def test_invalid_cell_fails_only_its_lesson():
    first, second, third = read_sheet(
        "lesson,path,date,class\n1,a.mp4,soon,A\n2,b.mp4,,A\n2,c.mp4,,B\n3,d.mp4,,\n"
    )
    assert "row 2, date: 'soon'" in first.error and first.details.class_name == "A"
    assert "A lesson has one class" in second.error
    assert third.error is None


def test_grouped_seconds_are_refused():
    assert "could be 2400 or 2,400" in read_sheet("lesson;path;end\n1;a.mp4;2.400\n")[0].error


def test_column_that_resembles_an_input_is_refused():
    with pytest.raises(InputError, match="'teacher recording' looks like teacher_video"):
        read_sheet("lesson,path,teacher recording\n1,a.mp4,t.mp4\n")
