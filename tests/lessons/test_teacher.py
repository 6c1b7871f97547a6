"""A coded teacher timeline in a lesson's results, and its S-T analysis."""

import itertools
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinelens import InputError
from kinelens.analysis.lesson.st_analysis import STMapping, analyse_st
from kinelens.analysis.recording.model import Span
from kinelens.lessons.options import LessonOptions
from kinelens.lessons.pipeline import report_lesson
from tests.classroom import RULES, create_models, draw_classroom, fill_seats, write_lesson_video
from tests.prompt_model import write_prompt_model
from tests.support import read_json

MAPPING = STMapping.read()


def analyse_sequence(sequence):
    spans = [Span(label, 30 * index, 30 * index + 30) for index, label in enumerate(sequence)]
    return analyse_st(spans, 30 * len(sequence), MAPPING)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """20 s."""
    path = tmp_path_factory.mktemp("lesson") / "class.mp4"
    return write_lesson_video(path, [draw_classroom(fill_seats())] * 10)


def report_coded_lesson(video, text, **options):
    Path("coded.csv").write_text(text, "utf-8")
    Path("st.yaml").write_text("sample_seconds: 2\nstudent: [<b>quiz]")
    options |= {"teacher_timeline": Path("coded.csv"), "st_mapping": Path("st.yaml")}
    report_lesson(video, "out", LessonOptions(**options), setup=(create_models(), RULES))
    return read_json("out/summary.json")


@pytest.mark.parametrize(
    ("sequence", "expected"),
    [
        ("TSTSTSSSSS", (0.3, 0.5, "practice")),
        ("TSTSTSTTTT", (0.7, 0.6, "lecture")),
        ("TTSSTTSSTT", (0.6, 0.4, "dialogue")),
        ("TTSSSTTTSS", (0.5, 0.3, "mixed")),
        ("T", (1, 0, "lecture")),
        ("TTTT?TTTS?", (0.875, 0.15, "lecture")),
        ("TTTT??????", (1, 0, None)),
        ("??", (None, None, None)),
        ("", (None, None, None)),
    ],
)
def test_rates_and_mode(sequence, expected):
    analysis = analyse_sequence(sequence)
    assert (analysis["rt"], analysis["ch"], analysis["mode"]) == expected


@given(st.text("TS?", min_size=1, max_size=8).filter(lambda text: text.strip("?")))
def test_ranges_are_those_of_all_completions(sequence):
    choices = ("TS" if activity == "?" else activity for activity in sequence)
    completions = [analyse_sequence(item) for item in itertools.product(*choices)]
    analysis = analyse_sequence(sequence)
    for key in ("rt", "ch"):
        values = [completion[key] for completion in completions]
        assert analysis[f"{key}_range"] == [min(values), max(values)]
        assert analysis[key] is None or min(values) <= analysis[key] <= max(values)
    assert set(analysis["possible_modes"]) == {completion["mode"] for completion in completions}


@pytest.mark.parametrize(("language", "expected"), [("en", "undecided"), ("zh", "教学模式待定")])
def test_sheet_without_paths_reaches_every_output(video, language, expected, caplog):
    rows = "开始,结束,行为\n0,4,Speaking\n4,8,<b>quiz\n8,12,speaking\n12,14,uncertain\n14,16,x\n"
    summary = report_coded_lesson(video, rows, language=language)
    assert summary["teacher_st"]["sequence"] == "TTSSTT????"
    assert summary["teacher"]["Speaking"]["seconds"] == 8
    assert (summary["teacher_source"], summary["teacher_unchecked"]) == ("sheet", False)
    assert "x count as unknown" in caplog.text
    page = Path("out/report.html").read_text("utf-8")
    assert expected in page and "<b>quiz" not in page
    worksheet = next(s for s in openpyxl.load_workbook("out/report.xlsx") if "S-T" in s.title)
    assert expected in worksheet["A1"].value and len(worksheet._charts) == 2
    curve = [row[1:4] for row in worksheet.values if row[1] in {"T", "S"}]
    assert curve[1::2] == [("T", 0.067, 0), ("S", 0.067, 0.067), ("T", 0.133, 0.067)]


@pytest.mark.parametrize(
    ("path", "options", "expected"),
    [
        ("class.mp4", {"start": 4}, "TTSS????"),
        ("teacher.mp4", {"start": 4, "teacher_offset": 6}, "?TTTTSS?"),
    ],
)
def test_times_follow_the_named_video(video, path, options, expected):
    rows = f"path,start,end,label\n{path},0,8,T\n{path},8,12,S\n"
    assert report_coded_lesson(video, rows, **options)["teacher_st"]["sequence"] == expected


def test_teacher_video_orders_several_files(video):
    files = [write_lesson_video(Path(n), [draw_classroom({})] * 2) for n in ("b.mp4", "a.mp4")]
    rows = "path,start,end,label\na.mp4,0,4,T\nb.mp4,0,2,S\nother.mp4,0,9,S\n"
    with pytest.raises(InputError, match="as --teacher_video"):
        report_coded_lesson(video, rows)
    summary = report_coded_lesson(video, rows, teacher_video=files)
    assert summary["teacher_st"]["sequence"] == "S?TT??????"


def test_prompted_actions_are_marked_unchecked(video):
    write_prompt_model(Path("model"))
    Path("prompts.yaml").write_text("{speaking: [a teacher], sitting: [a student]}")
    prompt_options = {"prompts": Path("prompts.yaml"), "prompt_model": "model"}
    options = LessonOptions(teacher_video=[video], **prompt_options)
    summary = report_lesson(video, "out", options, setup=(create_models(), RULES)).summary
    assert (summary["teacher_source"], summary["teacher_unchecked"]) == ("prompts", True)
    assert "Unchecked: the teacher" in Path("out/report.html").read_text("utf-8")


@pytest.mark.parametrize(("label", "expected"), [("S", ("prompts", True)), ("T", ("sheet", False))])
def test_draft_is_unchecked_until_it_is_corrected(video, label, expected):
    rows = f"start,end,label,confidence,prediction\n0,8,T,0.9,T\n8,12,{label},0.6,S\n"
    summary = report_coded_lesson(video, rows)
    assert (summary["teacher_source"], summary["teacher_unchecked"]) == expected


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("start,end,label\n0,8,T\n4,12,S\n", "row 3: it overlaps"),
        ("start,end,label\n,,T\n", "row 2: the row has no start"),
        ("path,start,end,label\nclass.mp4,0,4000,T\n", "past the end"),
    ],
)
def test_invalid_timeline_is_refused(video, rows, message):
    with pytest.raises(InputError, match=message):
        report_coded_lesson(video, rows)


@pytest.mark.parametrize(
    ("text", "message"),
    [("{teacher: [a], student: [A]}", "under both"), ("teachers: [a]", "the key 'teachers'")],
)
def test_invalid_mapping_is_refused(text, message):
    Path("st.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        STMapping.read(Path("st.yaml"))
