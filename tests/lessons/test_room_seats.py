"""Seats keep their numbers between the lessons in one room."""

from pathlib import Path

import numpy as np
import pytest

from kinelens import InputError
from kinelens.analysis.lesson.room import match_room
from kinelens.analysis.lesson.seats import Seat
from kinelens.lessons.options import LessonOptions
from kinelens.lessons.pipeline import report_lesson
from kinelens.lessons.room_seats import read_room_seats
from tests.classroom import RULES, SEATS, create_models, draw_classroom, write_lesson_video
from tests.support import read_csv_rows


def generate_boxes(seed, jitter=30):
    centers = np.mgrid[200:1500:180, 250:800:130].reshape(2, -1).T
    centers = centers + np.random.default_rng(seed).normal(0, jitter, centers.shape)
    return np.hstack([centers - 40, centers + 40])


def match_boxes(boxes, rows, frame_size=(1600, 900)):
    seats = [Seat(index, 1, box) for index, box in enumerate(boxes)]
    return match_room(seats, {1: frame_size}, rows)


@pytest.mark.parametrize(("zoom", "shift"), [(1, 0), (1.06, 0), (0.97, 70), (1, -100)])
def test_numbers_survive_absences_and_camera_motion(zoom, shift):
    boxes = generate_boxes(0)
    room = match_boxes(boxes[5:], [])
    indices = np.random.default_rng(1).permutation(len(boxes))[:28]
    moved_boxes = (boxes[indices] - (800, 450) * 2) * zoom + (800 + shift, 450) * 2
    moved_boxes += np.tile(np.random.default_rng(2).normal(0, 8, (28, 2)), 2)
    match = match_boxes(moved_boxes / 2, room.new_rows, (800, 450))
    for index, seat_index in enumerate(indices):
        expected = [room.numbers[seat_index - 5]] if seat_index >= 5 else range(36, 41)
        assert match.numbers[index] in expected
    assert len(match.new_rows) == sum(indices < 5) > 0


def test_another_layout_gets_new_numbers():
    room = match_boxes(generate_boxes(0, jitter=60), [])
    match = match_boxes(generate_boxes(1, jitter=60), room.new_rows)
    assert (match.views, min(match.numbers.values())) == ({1: 2}, 41)


def test_room_sheet_is_created_and_extended():
    numbers = []
    for name, seats in (("a", SEATS[1:]), ("b", SEATS[:2] + SEATS[3:])):
        image = draw_classroom(dict.fromkeys(seats, "looking_up"))
        video = write_lesson_video(Path(f"{name}.mp4"), [image] * 4)
        options = LessonOptions(room_seats=Path("rooms/101.csv"))
        report_lesson(video, name, options, setup=(create_models(), RULES))
        rows = sorted(read_csv_rows(f"{name}/seats.csv"), key=lambda r: (-int(r["y"]), int(r["x"])))
        numbers.append([int(row["seat"]) for row in rows])
        observed_seats = {int(row["seat"]) for row in read_csv_rows(f"{name}/observations.csv")}
        assert observed_seats == set(numbers[-1])
    assert numbers == [[1, 2, 3, 4, 5, 6, 7], [8, 1, 3, 4, 5, 6, 7]]
    assert len(read_csv_rows("rooms/101.csv")) == 8


def test_room_sheet_with_other_columns_is_refused():
    Path("room.csv").write_text("seat,x,y,w,h,note\n1,5,5,20,20,by the door\n")
    with pytest.raises(InputError, match=r"would drop the column\(s\) note"):
        read_room_seats(Path("room.csv"))
