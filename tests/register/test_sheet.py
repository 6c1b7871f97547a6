"""Reading the sheet of holes, and selecting each hole's footage."""

from datetime import datetime
from pathlib import Path

import openpyxl
import pytest

from kinelens.analysis.recording.footage_rows import select_footage
from kinelens.analysis.recording.model import ENTIRE_RECORDING, TimeRange
from kinelens.errors import InputError
from kinelens.formats.holes import read_hole_sheet
from tests.shift_footage import FRAME_RATE, encode_frames, generate_shift

CLOCK_NAMES = ["20260314_235940.mp4", "20260314_235950.mp4", "20260315_000000.mp4"]


def read_sheet(text, **options):
    Path("holes.csv").write_text(text, "utf-8")
    return read_hole_sheet(Path("holes.csv"), **options)


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    """Files of 10 s each: in clock/ they have times in their names, in plain/ numbers."""
    directory = tmp_path_factory.mktemp("videos")
    for name in [f"clock/{name}" for name in CLOCK_NAMES] + ["plain/1.mp4", "plain/2.mp4"]:
        encode_frames(directory / name, generate_shift()[0][: 10 * FRAME_RATE])
    return directory


def select_rows(videos, rows):
    (hole,) = read_sheet("hole,path,start,end\n" + "".join(f"A,{videos}/{r}\n" for r in rows))
    if hole.error:
        raise InputError(hole.error)
    files, time_range = select_footage(hole.rows, ENTIRE_RECORDING)
    return [file.name for file in files], time_range


def test_chinese_headers_units_and_rows_of_one_hole():
    first, second = read_sheet(
        "三月验收\n孔号;文件;杆长（米）;申报孔深(m);复核人\n"
        "1号;a.mp4;1,5;90米;张三\n2号;c.mp4;;;\n1号;b.mp4;;90;\n合计;;;90;\n"
    )
    assert [row.path.name for row in first.rows] == ["a.mp4", "b.mp4"]
    assert (first.rod_length, first.claimed_depth, first.reviewer) == (1.5, 90, "张三")
    assert (second.name, second.rod_length, second.claimed_depth) == ("2号", None, None)


def test_workbook_dates_are_clock_times():
    workbook = openpyxl.Workbook()
    workbook.active.append(["hole", "path", "start"])
    workbook.active.append([7, "a.mp4", datetime(2026, 3, 14, 8, 30)])
    workbook.save("holes.xlsx")
    (hole,) = read_hole_sheet(Path("holes.xlsx"))
    assert (hole.name, hole.rows[0].start.clock) == ("7", datetime(2026, 3, 14, 8, 30))


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("A,,,", "row 2: the path is empty"),
        ("A,a.mp4,,-3", "row 2, claimed_depth: '-3' is not a positive number"),
        ("A,a.mp4,,90 ft", "'90 ft' is not a positive number of metres"),
        ('A,a.mp4,,"1,200"', "could be 1.2 or 1200 metres"),
        ("A,a.mp4,03/04/2026 8:30,", "in the form 2026-03-14 08:30:00"),
        ("A,a.mp4,46095.3541666667,", "look like Excel's fractions of a day"),
        ("A,a.mp4,,90\nA,b.mp4,,60", "one claimed_depth, but its rows give '90'"),
    ],
)
def test_invalid_row_fails_only_its_hole(rows, expected):
    invalid, valid = read_sheet(f"hole,path,start,claimed_depth\n{rows}\nB,c.mp4,,9\n")
    assert expected in invalid.error
    assert (valid.error, valid.claimed_depth) == (None, 9)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("hole,path\nA,a.mp4\n,b.mp4\n", "row 3: the hole is empty"),
        ("hole,path\n", "no rows that describe a hole"),
        ("name,path\nA,a.mp4\n", "no header row with the columns hole, path"),
        ("hole,path,rod_length_mm\nA,a.mp4,1500\n", "'rod_length_mm' looks like rod_length"),
        ("hole,path,退杆时间\nA,a.mp4,8:30\n", "'退杆时间' looks like start"),
    ],
)
def test_invalid_sheet_is_refused(text, expected):
    with pytest.raises(InputError, match=expected):
        read_sheet(text)


def test_column_map_names_other_headers():
    column_map = {"name": "hole", "design depth": "claimed_depth"}
    (hole,) = read_sheet("name,path,design depth\nA,a.mp4,9\n", column_map=column_map)
    assert (hole.name, hole.claimed_depth) == ("A", 9)


@pytest.mark.parametrize(
    ("rows", "expected_names", "expected_range"),
    [
        (["plain,,"], ["1.mp4", "2.mp4"], (None, None)),
        (["plain,0:12,18"], ["2.mp4"], (2, 8)),
        (["plain/1.mp4,3,", "plain/2.mp4,,4"], ["1.mp4", "2.mp4"], (3, 14)),
        (["plain/1.mp4,3,10", "plain/2.mp4,0,4"], ["1.mp4", "2.mp4"], (3, 14)),
        (["plain/1.mp4,1,4", "plain/1.mp4,4,8"], ["1.mp4"], (1, 8)),
        (["clock,2026-03-14 23:59:52,2026/3/15 0:00:05"], CLOCK_NAMES[1:], (2, 15)),
        (["clock,23:59:45,00:00:00"], CLOCK_NAMES[:2], (5, 20)),
        (["clock,2026年3月14日23:59:52,0:00:05"], CLOCK_NAMES[1:], (2, 15)),
        (["clock,12,25"], CLOCK_NAMES[1:], (2, 15)),
        ([f"clock/{name},23:59:52,00:00:05" for name in CLOCK_NAMES], CLOCK_NAMES[1:], (2, 15)),
    ],
)
def test_times_select_files_and_range(videos, rows, expected_names, expected_range):
    assert select_rows(videos, rows) == (expected_names, TimeRange(*expected_range))


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["plain,5,60"], "row 2: 0:01:00 is past the end"),
        (["plain,0.25,0.375"], "fractions of a day"),
        (["plain,8,3"], "the end is not after the start"),
        (["plain,2026-03-14 08:00,"], "needs a date and time in each file's name"),
        (["plain/1.mp4,0,3", "plain/2.mp4,0,4"], "row 3: footage between this row"),
        (["clock,0:00:02,0:00:08"], "fits this footage in several ways"),
        (["clock,08:00:00,09:00:00"], "outside the footage, 2026-03-14 23:59:40 to"),
        (["clock,23:59:00,00:00:05"], "no footage at 2026-03-14 23:59:00"),
        (["clock,5,2026-03-15 00:00:05"], "mixes an offset with a clock time"),
    ],
)
def test_times_that_do_not_fit_are_refused(videos, rows, expected):
    with pytest.raises(InputError, match=expected):
        select_rows(videos, rows)
