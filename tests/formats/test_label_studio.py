"""The structures follow Label Studio's documentation of its tags and export formats."""

import json
import shutil
from pathlib import Path

import pytest

from datamodules.teacher_action import TeacherActionDataModule
from kinelens.errors import InputError
from kinelens.formats.clips import Clip, read_clip_sheet

MOVING = {"ranges": [{"start": 3, "end": 5}], "timelinelabels": ["Moving"]}
VOICE = {"start": 3.1, "end": 8.2, "channel": 0, "labels": ["Voice"]}


def create_annotation(*values, **flags):
    return {"result": [{"value": value} for value in values], "was_cancelled": False, **flags}


def create_task(*values, video="a.mp4", **data):
    return {"id": 7, "data": {"video": video, **data}, "annotations": [create_annotation(*values)]}


def read_clips(*tasks, frame_rate=25, **options):
    Path("export.json").write_text(json.dumps(tasks))
    return read_clip_sheet(Path("export.json"), frame_rate=frame_rate, **options)


def read_segments(*tasks, **options):
    return [(clip.label, clip.start, clip.end) for clip in read_clips(*tasks, **options)]


def test_frames_count_from_one_and_include_the_last_in_both_formats():
    single_frame = {"ranges": [{"start": 1, "end": 1}], "timelinelabels": ["Still"]}
    json_min_task = {
        "video": "a.mp4",
        "id": 7,
        "videoLabels": [MOVING, single_frame],
        "annotator": 1,
    }
    for entry in (create_task(MOVING, single_frame), json_min_task):
        assert read_segments(entry) == [("Moving", 0.08, 0.2), ("Still", 0, 0.04)]


def test_audio_regions_are_in_seconds_and_need_no_frame_rate():
    comment = {"start": 3.1, "end": 8.2, "text": ["loud"]}
    json_min_task = {"video_url": "a.mp4", "tricks": [VOICE]}
    for entry in (create_task(VOICE, comment), json_min_task):
        assert read_segments(entry, frame_rate=None) == [("Voice", 3.1, 8.2)]


def test_frame_rate_is_required():
    with pytest.raises(InputError, match=r"--data\.frame_rate"):
        read_clips(create_task(MOVING), frame_rate=None)
    assert read_segments(create_task(MOVING, fps=10), frame_rate=None) == [("Moving", 0.2, 0.5)]
    assert read_segments(create_task(MOVING, fps=10), frame_rate=20) == [("Moving", 0.1, 0.25)]


@pytest.mark.parametrize(
    ("url", "file"),
    [
        ("/data/upload/3/0a1b2c3d-%E8%AF%BE_1_a.mp4", "videos/课 1 (a).mp4"),
        ("/data/upload/3/0a1b2c3d-b.mp4", "upload/0a1b2c3d-b.mp4"),
        ("/data/upload/3/ffffffff-20240311-c.mp4", "20240311-c.mp4"),
        ("/data/local-files/?d=school/room%202/a.mp4", "room 2/a.mp4"),
        ("/data/local-files/?d=room%201%5Ca.mp4", "room 1/a.mp4"),
        ("s3://bucket/room 1/a.mp4?signature=x", "room 1/a.mp4"),
    ],
)
def test_url_resolves_to_a_local_file(url, file, tmp_path):
    for name in (file, "room 1/a.mp4", "room 2/a.mp4", "b.mp4", "c.mp4"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert read_clips(create_task(MOVING, video=url))[0].path == tmp_path / file


def test_ground_truth_takes_precedence_and_cancelled_annotations_are_skipped(caplog):
    cancelled_task = create_task() | {"id": 8, "predictions": [create_annotation(VOICE)]}
    cancelled_task["annotations"] = [create_annotation(VOICE, was_cancelled=True)]
    reviewed_task = create_task(VOICE)
    reviewed_task["annotations"].append(create_annotation(MOVING, ground_truth=True))
    assert [label for label, *_ in read_segments(cancelled_task, reviewed_task)] == ["Moving"]
    assert "skipped 1 unlabelled task(s): 8" in caplog.text


def test_every_invalid_region_is_reported(tmp_path):
    for room in "xy":
        (tmp_path / room).mkdir()
        (tmp_path / room / "duplicate.mp4").touch()
    invalid_task = create_task(
        {"ranges": MOVING["ranges"]},
        VOICE | {"labels": ["a", "b"]},
        MOVING | {"ranges": [{"start": 0, "end": 4}]},
        MOVING | {"ranges": [{"start": None}]},
    )
    with pytest.raises(InputError) as error:
        read_clips(invalid_task, create_task(MOVING, video="/data/upload/1/0a1b2c3d-duplicate.mp4"))
    causes = ("1: it needs exactly", "2: it needs exactly", "3: it starts before", "4: its start")
    for cause in causes:
        assert f"export.json, task 7, region {cause}" in str(error.value)
    assert "duplicate.mp4' could be" in str(error.value)


@pytest.mark.parametrize("text", ["{", "[]", "[1]", '{"images": []}', '[{"data": {}}]'])
def test_other_json_is_refused(text, tmp_path):
    (tmp_path / "other.json").write_text(text)
    with pytest.raises(InputError, match=r"other\.json"):
        read_clip_sheet(tmp_path / "other.json")


def test_an_export_is_a_data_root(clips, tmp_path):
    videos = shutil.copytree(clips / "up", tmp_path / "elsewhere/videos")
    later_region = {"ranges": [{"start": 11, "end": 20}], "timelinelabels": ["Still"]}
    tasks = [
        create_task(MOVING, later_region, video=f"/data/upload/1/0a1b2c3d-{p.name}")
        for p in videos.iterdir()
    ]
    (export := tmp_path / "exports/project.json").parent.mkdir()
    export.write_text(json.dumps(tasks))
    data = TeacherActionDataModule(export, frames=2, size=16, video_dir=videos, frame_rate=20)
    data.setup("fit")
    assert [item[1:] for item in data.items("val")] == [(0.1, 0.25, "Moving"), (0.5, 1, "Still")]


def test_choice_labels_the_whole_clip_in_both_formats():
    data = {"subject": "T1", "set": "test"}
    json_min_task = {"video": "a.mp4", "id": 7, "action": "Moving", "created_at": "2026-01-01"}
    for entry in (create_task({"choices": ["Moving"]}, **data), json_min_task | data):
        assert read_clips(entry) == [Clip(Path("a.mp4").resolve(), "Moving", 0, None, "T1", "test")]


def test_one_of_several_choice_tags_must_be_selected():
    entry = {"video": "a.mp4", "id": 7, "motion": "Moving", "quality": "Blurry"}
    with pytest.raises(InputError, match="motion or quality"):
        read_clips(entry)
    assert read_segments(entry, column_map={"motion": "label"}) == [("Moving", 0, None)]


def test_task_data_that_resembles_a_group_is_refused():
    with pytest.raises(InputError, match="'teacher' looks like a group"):
        read_clips(create_task(MOVING, teacher="T1"))
