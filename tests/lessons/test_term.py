"""`assess_lessons` on generated classrooms, with models that read colors."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openpyxl
import pytest

from kinelens import (
    Answer,
    InputError,
    LessonOptions,
    SpotCheck,
    assess_lessons,
    read_term,
    update_term_files,
)
from kinelens.formats.table import write_table
from kinelens.lessons.term import lesson_updater
from tests.classroom import RULES, SEATS, create_models, draw_classroom, write_lesson_video
from tests.support import read_csv_rows, run_cli_expecting_error


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    """32 s each. In the lesson at index n, seat n is vacant and the last n students turn."""
    directory, paths = tmp_path_factory.mktemp("term"), []
    for index in range(3):
        students = dict(zip(SEATS, ["looking_up"] * (8 - index) + ["turning"] * index, strict=True))
        del students[SEATS[index]]
        images = [draw_classroom(students)] * 16
        paths.append(write_lesson_video(directory / f"{index}.mp4", images))
    return paths


@pytest.fixture
def assessed_files(monkeypatch):
    names, report_lesson = [], lesson_updater.report_lesson

    def record_call(files, *args, **kwargs):
        names.append(files[0].name)
        return report_lesson(files, *args, **kwargs)

    monkeypatch.setattr(lesson_updater, "report_lesson", record_call)
    return names


def write_sheet(rows, columns=()):
    write_table(Path("sheet.csv"), ("lesson", "path", *columns), rows)


def update_term(rank=0, world_size=1, **options):
    arguments = {"setup": (create_models(), RULES), "rank": rank, "world_size": world_size}
    return assess_lessons("sheet.csv", "out", LessonOptions(**options), **arguments)


@pytest.mark.parametrize(("language", "expected"), [("en", "not checked"), ("zh", "未抽查")])
def test_term_has_a_row_per_lesson(videos, language, expected):
    Path("coded.csv").write_text("start,end,label\n0,20,speaking\n20,24,<i>quiz\n")
    write_sheet(
        [
            ("=1<b>", videos[0], "2026-03-02", "7B", "Maths", "Zhou", "coded.csv"),
            ("2", "absent.mp4", "2026-03-09", "7B", "Maths", "Zhou", ""),
            ("rooms", videos[1], "2026-03-16", "7B", "Maths", "An", "coded.csv"),
            ("4", videos[2], "2026-03-23", "7B", "Art", "An", "coded.csv"),
        ],
        ["date", "class", "subject", "teacher", "teacher_timeline"],
    )
    term = update_term(language=language)
    assert [record.score for record in term.records] == pytest.approx([1, None, 6 / 7, 5 / 7])
    assert [(trend.name, len(trend.lessons)) for trend in term.trends[::2]] == [
        *(("7B", 3), ("Art", 1), ("Maths", 2))
    ]
    assert [(b.teacher, b.action_seconds, b.unknown_seconds) for b in term.teachers] == [
        ("An", {"speaking": 40, "<i>quiz": 8}, 16),
        ("Zhou", {"speaking": 20, "<i>quiz": 4}, 8),
    ]
    first, failed, *_ = read_csv_rows("out/lessons.csv")
    assert (first["class"], first["spot_checked"], first["grade"]) == ("7B", "0", "")
    assert float(first["score_low"]) < 0.95 and "absent.mp4" in failed["error"]
    assert read_term("out").records == term.records
    page = Path("out/report.html").read_text("utf-8")
    assert expected in page and "=1&lt;b&gt;" in page and "<i>quiz" not in page
    workbook = openpyxl.load_workbook("out/lessons.xlsx")
    assert (workbook.active["A5"].value, workbook.active["A5"].data_type) == ("=1<b>", "s")
    assert [len(worksheet._charts) for worksheet in workbook] == [0, 0, 6, 2, 0]
    seat_sheets = [Path("out", r.directory, "seats.csv") for r in term.records if not r.error]
    seats = {(row["seat"], row["x"], row["y"]) for s in seat_sheets for row in read_csv_rows(s)}
    assert len({(n, round(int(x), -1), round(int(y), -1)) for n, x, y in seats}) == len(SEATS)


def test_repeated_run_reuses_lessons_and_keeps_edits(videos, assessed_files):
    write_sheet([("A", shutil.copy(videos[0], "a.mp4"), "1"), ("B", videos[1], "1")], ["class"])
    update_term()
    observations = Path("out/B/observations.csv")
    edited_text = observations.read_text().replace("looking_up", "turning", 1)
    observations.write_text(edited_text)
    Path("a.mp4").unlink()
    write_sheet([("A", "a.mp4", "2"), ("B", videos[1], "2")], ["class"])
    first, second = update_term().records
    assert (first.score, first.class_name, second.unused_edits) == (1, "2", ["observations.csv"])
    assert assessed_files == ["a.mp4", "1.mp4"]

    write_sheet([("B", videos[1], 20)], ["end"])
    assert update_term().records[0].seconds == 20
    write_sheet([("B", videos[1], observations)], ["truth"])
    assert update_term().records[0].unused_edits == []
    assert observations.read_text() == edited_text
    assert len(assessed_files) == 4


def test_spot_check_answers_need_no_second_pass(videos, assessed_files):
    write_sheet([("A", videos[0])])
    update_term(spot_check=110)
    check = SpotCheck("out_spot_check/A")
    check.save_answers({item.number: Answer("turning") for item in check.items})
    assert read_term("out").records[0].has_new_answers
    (record,) = update_term_files("out").records
    assert (record.grade, record.has_new_answers) == ("C-", False)
    assert read_csv_rows("out/lessons.csv")[0]["spot_checked"] == "110"

    check.save_answers({})
    workbook = openpyxl.load_workbook("out_spot_check/A/spot_check.xlsx")
    for row_number in range(3, 108):
        workbook.active.cell(row_number, 3, "抬头")
    workbook.save("out_spot_check/A/spot_check.xlsx")
    record = update_term(spot_check=110).records[0]
    assert (record.spot_checked, record.grade, assessed_files) == (105, "A+", ["0.mp4"])
    assert update_term(spot_check=110, language="zh").records[0].spot_checked == 105
    assert assessed_files == ["0.mp4"] and "抬头" in Path("out/A/report.html").read_text("utf-8")
    assert update_term(spot_check=110, end=30).records[0].spot_checked == 0
    assert len(list(Path("out_spot_check/history").glob("*/A/spot_check.xlsx"))) == 1
    assert update_term_files("out", names=[]).records == []


def test_ranks_assess_each_lesson_once(videos, assessed_files):
    write_sheet(zip("ABC", videos, strict=True))
    with ThreadPoolExecutor(2) as pool:
        terms = list(pool.map(lambda rank: update_term(rank, 2), range(2)))
    assert sorted(assessed_files) == ["0.mp4", "1.mp4", "2.mp4"]
    assert terms[0] == terms[1] and len(read_csv_rows("out/rooms/_.csv")) == len(SEATS)


def test_option_for_one_lesson_is_refused():
    with pytest.raises(InputError, match="use the column truth"):
        update_term(truth=Path("labels.csv"))


def test_command_reports_a_failed_lesson(capsys):
    write_sheet([("A", "absent.mp4")])
    message = run_cli_expecting_error(capsys, "lesson", "--lessons", "sheet.csv", "--output", "out")
    assert "1 of 1 lesson(s)" in message and Path("out/lessons.xlsx").is_file()
