"""Seat tracking, grading conditions and ground-truth scores, on a synthetic classroom."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from sklearn.metrics import f1_score

from kinelens.analysis.lesson.assessment import assess_lesson
from kinelens.analysis.lesson.corrections import match_truth
from kinelens.analysis.lesson.ground_truth import compute_agreement, score_truth
from kinelens.analysis.lesson.summary import summarise
from kinelens.analysis.lesson.truth_sheet import read_truth
from kinelens.analysis.recording.model import Span
from kinelens.errors import InputError
from kinelens.formats.seats import read_seat_sheet
from kinelens.formats.table import write_table
from kinelens.media.region import Region
from kinelens.reports.lesson import write_lesson
from tests.classroom import (
    RULES,
    SEATS,
    SIZE,
    WCA,
    create_models,
    draw_classroom,
    fill_seats,
    write_lesson_video,
)
from tests.support import read_csv_rows

FULL_ROOM = draw_classroom(fill_seats())
ONE_TURNING = draw_classroom(fill_seats() | {SEATS[0]: "turning"})
BLACK = np.zeros_like(FULL_ROOM)
DOUBLE_SIZE = (768, 432)


def assess_images(images, rules=RULES, models=None, add_noise=True, size=SIZE, **kwargs):
    video = write_lesson_video(Path("lesson.mp4"), images, add_noise, size)
    return assess_lesson(video, models or create_models(), rules, 2, **kwargs)


def count_by_seat(lesson):
    seat_numbers = lesson.observations.track_ids
    return {
        seat.number: Counter(lesson.behaviours[seat_numbers == seat.number].tolist())
        for seat in lesson.seats
    }


def parse_seats(text):
    Path("corrected.csv").write_text(text, "utf-8")
    return read_seat_sheet(Path("corrected.csv"))


def write_report(lesson):
    write_lesson(lesson, summarise(lesson), Path.cwd())
    return Path("report.html").read_text("utf-8")


@pytest.mark.parametrize("every_seconds", [0, 10])
def test_a_lowered_head_is_observed_and_a_vacant_seat_is_not(every_seconds):
    people = fill_seats() | {SEATS[0]: "reading"}
    del people[SEATS[1]]
    models = create_models(every_seconds)
    lesson = assess_images([FULL_ROOM] * 10 + [draw_classroom(people)] * 10, models=models)
    assert models.finder.call_count == (7 if every_seconds else 20)  # At 0, 2, 4, 8, 16, 26, 36 s.
    counts = count_by_seat(lesson)
    assert counts.pop(1) == {"looking_up": 10, "reading": 10}
    assert counts.pop(2) == {"looking_up": 10}
    assert list(counts.values()) == [{"looking_up": 20}] * 6
    summary = summarise(lesson)
    assert summary["coverage"] == 150 / 160
    assert summary["score_by_head_down"] == pytest.approx({"apart": 1, "negative": 140 / 150})
    assert summary["head_up_rate"] == pytest.approx(140 / 150, abs=1e-6)


def test_a_walking_or_standing_teacher_gets_no_seat():
    teachers = [{(30 + 16 * step, 190): "looking_up", (340, 40): "standing"} for step in range(20)]
    lesson = assess_images([draw_classroom(fill_seats() | people) for people in teachers])
    assert (len(lesson.seats), len(lesson.observations), lesson.unseated_count) == (8, 160, 40)


def test_a_student_who_stands_up_keeps_their_seat():
    people = fill_seats() | {(90, 122): "standing"}
    del people[SEATS[0]]
    lesson = assess_images([FULL_ROOM] * 12 + [draw_classroom(people)] * 3)
    assert count_by_seat(lesson)[1] == {"looking_up": 12, "standing": 3}


@pytest.mark.parametrize("every_seconds", [0, 30])
@pytest.mark.parametrize("motion", [{"shift": (60, 0)}, {"shift": (-15, 9), "zoom": 1.2}])
def test_seats_are_tracked_through_camera_motion(motion, every_seconds):
    # A shift of 60 pixels moves each student to their neighbour's position.
    people = fill_seats() | {SEATS[1]: "turning"}
    images = [draw_classroom(people)] * 6 + [draw_classroom(people, **motion)] * 6
    lesson = assess_images(images, models=create_models(every_seconds))
    expected = {seat: {"turning" if seat == 2 else "looking_up": 12} for seat in range(1, 9)}
    assert count_by_seat(lesson) == expected


def test_each_view_has_separate_seats_and_is_matched_when_it_returns():
    second_view = draw_classroom(fill_seats("turning"), room=1)
    lesson = assess_images([FULL_ROOM] * 4 + [second_view] * 4 + [FULL_ROOM] * 4)
    assert list(count_by_seat(lesson).values()) == [{"looking_up": 8}] * 8 + [{"turning": 4}] * 8
    assert summarise(lesson)["views"] == 2


def test_transient_views_do_not_evict_a_frequent_view():
    transient_images = [draw_classroom({}, room) for room in range(1, 11)]
    lesson = assess_images(
        [*transient_images, *[FULL_ROOM] * 4, *transient_images, *[FULL_ROOM] * 4]
    )
    assert list(count_by_seat(lesson).values()) == [{"looking_up": 8}] * 8
    assert lesson.seats[0].view in lesson.snapshots.by_view
    assert len(lesson.snapshots.by_view) == 8


def test_a_user_seat_does_not_match_the_adjacent_student():
    seats = parse_seats("seat,view,x,y,w,h\n7,1,99,138,26,32\n9,2,75,138,30,32\n")
    lesson = assess_images([FULL_ROOM] * 8, seats=seats)
    assert summarise(lesson)["no_grade_reason"] == "seats_unoccupied"
    assert "Never occupied: seat 7, 9." in write_report(lesson)


def test_a_model_without_a_head_up_class_is_rejected():
    with pytest.raises(InputError, match="head_up contains none"):
        assess_images([FULL_ROOM], replace(RULES, head_up=["listening"]))


@pytest.mark.parametrize("size", [SIZE, DOUBLE_SIZE])
def test_a_corrected_seat_sheet_applies_at_any_resolution(size):
    images = [draw_classroom(fill_seats() | {SEATS[0]: "reading", SEATS[1]: "turning"})] * 8
    lesson = assess_images(images, excluded=[Region(0, 0, 1, 0.5)])
    assert len(lesson.seats) == 3
    assert "excluded region" in write_report(lesson)
    lines = Path("seats.csv").read_text("utf-8").replace("seat", "座位").splitlines()
    seats = parse_seats("\n".join([*lines[:3], "31,1,75,138,30,32,,"]))
    counts = count_by_seat(assess_images(images, size=size, seats=seats))
    assert counts == {1: {"turning": 8}, 2: {"looking_up": 8}, 31: {"reading": 8}}


def test_a_seat_sheet_without_a_frame_size_is_rejected_at_another_resolution():
    rows = [f"{seat},{x - 15},{y - 12},30,32" for seat, (x, y) in enumerate(SEATS, start=1)]
    seats = parse_seats("\n".join(["seat,x,y,w,h", *rows]))
    assert len(assess_images([FULL_ROOM] * 2, seats=seats).observations) == 16
    for size in ((480, 270), DOUBLE_SIZE):
        with pytest.raises(InputError, match=f"another resolution than {size[0]}×{size[1]}"):
            assess_images([FULL_ROOM] * 2, size=size, seats=seats)


def test_a_region_in_pixels_is_rescaled_for_a_later_file():
    videos = [
        write_lesson_video(Path("1.mp4"), [FULL_ROOM] * 4),
        write_lesson_video(Path("2.mp4"), [ONE_TURNING] * 4, size=DOUBLE_SIZE),
    ]
    lesson = assess_lesson(videos, create_models(), RULES, 2, [Region(0, 0, 384, 108)])
    assert (len(lesson.seats), len(lesson.observations), lesson.unseated_count) == (4, 32, 0)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (
            "1,5,5,20,20,,\n1,50,5,20,20,,\nLi,5,5,20,20,,\n4,0.1,0.1,0.2,0.2,,",
            r"(?s)row 3: seat 1 is also.*row 4.*row 5: w and h",
        ),
        ("1,900,5,20,20,,", "row 2: the seat lies outside"),
        ("1,5,5,20,20,640,", "row 2: the frame_height"),
        ("1,5,5,20,20,640,480", "row 2: .* another aspect ratio"),
    ],
)
def test_every_invalid_seat_row_is_reported(rows, message):
    with pytest.raises(InputError, match=message):
        assess_images(
            [FULL_ROOM], seats=parse_seats(f"seat,x,y,w,h,frame_width,frame_height\n{rows}")
        )


@pytest.mark.parametrize(
    ("reason", "images"),
    [
        ("no_footage", [BLACK] * 8),
        ("no_students", [draw_classroom({})] * 8),
        ("few_seats", [draw_classroom(dict.fromkeys(SEATS[:2], "looking_up"))] * 14),
        ("not_seated", [draw_classroom(fill_seats("standing"))] * 8),
        ("not_seated", [draw_classroom(fill_seats(), room) for room in range(8)]),
        ("low_coverage", [FULL_ROOM] * 4 + [BLACK] * 12),
        ("mostly_head_down", [FULL_ROOM] * 15 + [draw_classroom(fill_seats("reading"))] * 62),
        ("little_evidence", [FULL_ROOM] * 2),
    ],
)
def test_insufficient_data_gives_a_reason_and_no_grade(reason, images):
    lesson = assess_images(images)
    summary = summarise(lesson)
    assert (summary["grade"], summary["score"], summary["no_grade_reason"]) == (None, None, reason)
    assert all(seat["score"] is None for seat in summary["per_seat"])
    assert "No grade" in write_report(lesson)


def test_a_frozen_stream_becomes_a_gap():
    gaps = summarise(assess_images([FULL_ROOM] * 30, add_noise=False))["gaps"]
    assert [(gap["cause"], gap["start"], gap["end"]) for gap in gaps] == [("frozen", 32, 60)]


def test_the_gap_table_distinguishes_files_of_the_same_name():
    videos = [Path("a/1.mp4"), Path("b/1.mp4")]
    for video, image in zip(videos, (FULL_ROOM, ONE_TURNING), strict=True):
        video.parent.mkdir()
        write_lesson_video(video, [image, BLACK, image])
    write_report(assess_lesson(videos, create_models(), RULES, 2))
    worksheet = openpyxl.load_workbook("report.xlsx")["Gaps"]
    assert [cell.value for cell in worksheet["B"][1:]] == ["a/1.mp4", "b/1.mp4"]


def test_only_large_frontal_faces_are_classified():
    images, models = [ONE_TURNING] * 4, create_models(with_expressions=True)
    summary = summarise(assess_images(images, WCA, models))
    assert (summary["no_grade_reason"], summary["expressions"]["read"]) == ("faces_too_small", 0)
    assert summary["comparison"]["behaviour"] == 7 / 8
    lesson = assess_images(images, replace(WCA, least_face_pixels=8), models)
    counts = summarise(lesson)["expressions"]
    assert (counts["read"], counts["head_down_or_turned"], counts["unreadable"]) == (28, 4, 0)
    assert [row[9] for row in lesson.rows()[:2]] == ["", "happy"]


def test_a_crop_without_a_face_has_no_expression():
    models = create_models(with_expressions=True)
    expression = replace(models.expression, detect_faces=lambda crops: np.arange(len(crops)) >= 2)
    models, rules = replace(models, expression=expression), replace(WCA, least_face_pixels=8)
    counts = summarise(assess_images([ONE_TURNING] * 4, rules, models))["expressions"]
    assert (counts["read"], counts["head_down_or_turned"], counts["unreadable"]) == (20, 4, 8)


def test_scores_are_aggregated_by_period_and_by_teacher_action():
    lesson = assess_images([FULL_ROOM] * 6 + [draw_classroom(fill_seats("turning"))] * 6)
    summary = summarise(lesson, [Span("talk", 0, 8), Span("write", 8, 16), Span("talk", 16, 18)])
    actions = [(name, row["seconds"], row["score"]) for name, row in summary["teacher"].items()]
    assert actions == [("talk", 10, 0.8), ("write", 8, 0.5)]
    assert [period["score"] for period in summary["best_periods"]] == [1, 1, 1]
    assert [period["score"] for period in summary["worst_periods"]] == [0, 0, 0]


def test_a_corrected_sheet_scores_the_models(tmp_path):
    lesson = assess_images([ONE_TURNING] * 4)
    write_report(lesson)
    rows = read_csv_rows("observations.csv")[:8]
    for index, label in enumerate(("转头", "Empty", "Looking Up"), start=1):
        rows[index]["behaviour"] = label
    rows[4] |= dict.fromkeys("xywh", "")
    rows.append(rows[0] | {"x": 300, "seat": 9})

    def score_rows():
        sheet, files = tmp_path / "corrected.csv", [tmp_path / "lesson.mp4"]
        write_table(sheet, list(rows[0]), [list(row.values()) for row in rows])
        truth = match_truth(lesson, read_truth(sheet, files, RULES))
        return score_truth(lesson, truth, summarise(lesson))

    scores = score_rows()
    assert (scores["students"], scores["found"], scores["not_in_sheet"]) == (8, 7, 1)
    assert scores["accuracy"] == pytest.approx(6 / 7, abs=1e-5)
    assert scores["macro_f1"] == pytest.approx((10 / 11 + 2 / 3) / 2, abs=1e-5)
    rows[0]["time"] = 99
    with pytest.raises(InputError, match="row 2: no frame was sampled at 99 s"):
        score_rows()
    rows[0]["behaviour"] = "dancing"
    with pytest.raises(InputError, match="row 2: the behaviour 'dancing'"):
        score_rows()


def test_macro_f1_includes_a_class_that_is_only_predicted():
    labels, predictions = list("aabb"), list("acbb")
    expected = f1_score(labels, predictions, average="macro")
    assert compute_agreement(labels, predictions)["macro_f1"] == pytest.approx(expected, abs=1e-6)
