from dataclasses import replace

import numpy as np
import pytest

from kinelens.analysis.lesson.assessment import assess_lesson
from kinelens.analysis.lesson.context import apply_context
from tests.classroom import (
    SEATS,
    WCA,
    create_models,
    draw_classroom,
    fill_seats,
    write_lesson_video,
)

CLASS_NAMES = ["looking_up", "raising_hand", "reading", "turning", "writing"]
FRAME_COUNT, SEAT_COUNT = 40, 10
LOOKING_UP = 0.8, 0.04, 0.03, 0.1, 0.03
DOUBTFUL_HAND = 0.4, 0.5, 0.03, 0.04, 0.03
DOUBTFUL_TURN = 0.42, 0.02, 0.02, 0.52, 0.02


def create_lesson(frame_count=FRAME_COUNT):
    """Return probabilities and yaws by frame and seat. Every student is seen in half profile."""
    return np.tile(LOOKING_UP, (frame_count, SEAT_COUNT, 1)), np.full(
        (frame_count, SEAT_COUNT), 0.7
    )


def classify_lesson(probabilities, yaws):
    frame_indices, seats = np.indices(yaws.shape).reshape(2, -1)
    rows = probabilities.reshape(yaws.size, -1)
    adjusted = apply_context(rows, yaws.ravel(), frame_indices, seats, CLASS_NAMES)
    assert adjusted.sum(axis=1) == pytest.approx(1, abs=1e-5)
    return np.array(CLASS_NAMES)[adjusted.argmax(axis=1)].reshape(yaws.shape)


@pytest.mark.parametrize("frame_count", [1, FRAME_COUNT])
def test_a_turn_is_relative_to_the_usual_yaw(frame_count):
    probabilities, yaws = create_lesson(frame_count)
    probabilities[0, :2], yaws[0, 0] = DOUBTFUL_TURN, 0.0
    assert classify_lesson(probabilities, yaws)[0, :2].tolist() == ["turning", "looking_up"]


def test_a_seat_has_its_own_usual_yaw():
    probabilities, yaws = create_lesson()
    probabilities[0, 0], yaws[:, 0] = DOUBTFUL_TURN, -0.3
    assert classify_lesson(probabilities, yaws)[0, 0] == "looking_up"


def test_a_doubtful_hand_counts_if_it_is_brief():
    probabilities, yaws = create_lesson()
    probabilities[:, 0] = probabilities[5, 1] = DOUBTFUL_HAND
    assert np.argwhere(classify_lesson(probabilities, yaws) == "raising_hand").tolist() == [[5, 1]]


def test_a_hand_is_likelier_while_others_are_raised():
    probabilities, yaws = create_lesson()
    probabilities[3, 1:6] = 0.05, 0.92, 0.01, 0.01, 0.01
    probabilities[[3, 4], 0] = 0.6, 0.3, 0.03, 0.04, 0.03
    assert classify_lesson(probabilities, yaws)[3:5, 0].tolist() == ["raising_hand", "looking_up"]


def test_reading_and_writing_compete_as_one_class():
    probabilities, yaws = create_lesson(1)
    probabilities[0, 0] = 0.4, 0, 0.29, 0, 0.31
    assert classify_lesson(probabilities, yaws)[0, 0] == "writing"


def test_lesson_applies_the_yaw_and_drops_the_expression_of_a_turned_head(tmp_path):
    models = create_models(with_expressions=True)

    def predict_with_yaw(crops):
        """A green student has another yaw, but alone would be classified as looking up."""
        is_green = models.behaviour.predict(crops)[:, 2]
        return np.column_stack([np.tile([0.6, 0, 0.4, 0, 0], (len(crops), 1)), is_green])

    frames = [draw_classroom(fill_seats())] * 5
    frames += [draw_classroom(fill_seats() | {SEATS[0]: "turning"})]
    lesson = assess_lesson(
        write_lesson_video(tmp_path / "lesson.mp4", frames),
        replace(models, behaviour=replace(models.behaviour, predict=predict_with_yaw)),
        replace(WCA, least_face_pixels=1),
        step=2,
    )
    is_turning = lesson.behaviours == "turning"
    assert lesson.observations.frame_indices[is_turning].tolist() == [5]
    assert ((lesson.expressions == "") == is_turning).all()
