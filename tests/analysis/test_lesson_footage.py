"""Lessons from recorder footage: offset clocks, clock jumps, overlaps and half-width frames."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from kinelens.analysis.lesson.assessment import assess_lesson
from kinelens.analysis.lesson.crops import choose_crop_step
from kinelens.analysis.lesson.summary import summarise
from kinelens.analysis.recording.model import TimeRange
from tests.classroom import (
    RULES,
    SEATS,
    create_models,
    draw_classroom,
    fill_seats,
    write_lesson_video,
)
from tests.shift_footage import encode_frames
from tests.support import remux_video

IMAGE = draw_classroom(fill_seats() | {SEATS[0]: "turning"})


def assess_files(paths, **kwargs):
    return assess_lesson(paths, create_models(), RULES, 2, **kwargs)


def test_a_carried_over_clock_does_not_prevent_a_score():
    source = write_lesson_video(Path("source.mp4"), [IMAGE] * 6)
    options = {"movflags": "frag_keyframe+empty_moov+frag_discont", "use_editlist": "0"}
    options["avoid_negative_ts"] = "disabled"
    video = remux_video(source, Path("lesson.mp4"), lambda _: 3647, **options)
    summary = summarise(assess_files(video))
    assert (summary["seconds"], summary["gaps"]) == (12, [])
    assert (summary["score"], summary["coverage"]) == (7 / 8, 1)


def test_a_clock_jump_is_reported_and_does_not_reduce_coverage():
    source = write_lesson_video(Path("source.mp4"), [IMAGE] * 8)
    video = remux_video(source, Path("lesson.ts"), lambda time: (time >= 8) * 13 * 3600)
    summary = summarise(assess_files(video))
    assert [gap["cause"] for gap in summary["gaps"]] == ["discontinuity"]
    assert len(summary["periods"]) == 8
    assert choose_crop_step([video], TimeRange()) is None
    assert (summary["score"], summary["coverage"]) == (7 / 8, 1)


def test_overlapping_footage_is_counted_once():
    # A person who crosses the room makes each frame distinct.
    frames = [
        draw_classroom(fill_seats() | {(20 + 4 * index, 115): "standing"}) for index in range(80)
    ]
    paths = [
        encode_frames(Path(name), piece, rate=4, size=(384, 216))
        for name, piece in (("1.mp4", frames[:56]), ("2.mp4", frames[24:]))
    ]
    summary = summarise(assess_files(paths))
    assert (summary["seconds"], summary["samples"], summary["observations"]) == (20, 10, 80)


def test_a_time_range_selects_frames_and_keeps_file_times():
    images = [IMAGE] * 3 + [draw_classroom(fill_seats("turning"))] * 3 + [IMAGE] * 3
    lesson = assess_files(
        write_lesson_video(Path("lesson.mp4"), images), time_range=TimeRange(6, 12)
    )
    assert (lesson.recording.seconds, summarise(lesson)["score"]) == (6, 0)
    assert [frame.file_time for frame in lesson.frames] == pytest.approx([7, 9, 11], abs=1)


@pytest.mark.parametrize("suffix", [".png", ".mp4"])
def test_half_width_frames_give_the_full_width_result(suffix):
    boxes = []
    for width in (960, 1920):
        path = Path(f"{width}{suffix}")
        if suffix == ".png":
            Image.fromarray(IMAGE).resize((width, 1080), Image.Resampling.NEAREST).save(path)
        else:
            write_lesson_video(path, [IMAGE], size=(width, 1080))
        lesson = assess_files(path)
        assert (lesson.view_sizes, summarise(lesson)["head_up_rate"]) == ({1: (1920, 1080)}, 7 / 8)
        boxes.append(lesson.observations.boxes)
    np.testing.assert_allclose(*boxes, atol=4)
