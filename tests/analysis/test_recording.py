"""The time and identity of a recording, on footage as recorders deliver it."""

from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import av
import numpy as np
import pytest

from kinelens.analysis.ground_truth import score_count
from kinelens.analysis.recording.file_names import (
    find_sequence_breaks,
    parse_channel,
    parse_clock_interval,
    parse_clock_intervals,
)
from kinelens.analysis.recording.files import list_recording_files
from kinelens.analysis.recording.model import TimeRange
from kinelens.analysis.recording.scan import score_recording
from kinelens.analysis.rods.count import count_rods
from kinelens.analysis.timeline import make_timeline
from kinelens.errors import InputError
from kinelens.formats.rods import RodRow
from kinelens.media.region import Region
from kinelens.media.video import Video
from tests.fakes import CYCLE
from tests.shift_footage import (
    FRAME_RATE,
    ROD_COUNT,
    count_shift,
    create_motion_predictor,
    encode_frames,
    generate_shift,
)
from tests.support import remux_video

FRAMES, RODS = generate_shift()
SECONDS = len(FRAMES) / FRAME_RATE


def get_outcome(summary):
    return summary["confirmed"], summary["verdict"], summary["review_causes"]


@pytest.mark.parametrize(
    ("name", "duration"),
    [
        ("ch01_20240101083000.mp4", None),
        ("2024-01-01 08-30-00.mkv", None),
        ("VID_20240101_083000.mp4", None),
        ("20240101T083000Z.ts", None),
        ("2024年01月01日08时30分00秒.mp4", None),
        ("192.168.1.64_01_20240101083000123.mp4", None),
        ("20240101/083000.mp4", None),
        ("2024年1月1日8时30分0秒.mp4", None),
        ("Recording 2024-01-01 at 8.30.00 AM.mov", None),
        ("240101_083000.mp4", None),
        ("1_01_R_240101083000.h264", None),
        ("2024-1-1 8-30-00 AM_2024-1-1 1-00-00 PM.mp4", 16200),
        ("NVR_ch1_main_20240101083000_20240101090000.dav", 1800),
        ("20240101-083000-084500.mp4", 900),
        ("2024-01-01/001/dav/08/08.30.00-09.00.00[R][0@0][0].dav", 1800),
    ],
)
def test_clock_times_are_parsed_from_names(name, duration):
    start, end = parse_clock_interval(Path(name))
    assert start == datetime(2024, 1, 1, 8, 30)
    assert (end and (end - start).total_seconds()) == duration


def test_channel_is_parsed_after_an_ip_address():
    assert parse_channel(Path("192.0.2.64_02_20240101083000123.mp4")) == 2


@pytest.mark.parametrize(
    "names",
    ["00000000123000000.mp4", "20241399083000.mp4", "20240101_000001.ts 20240101_000002.ts"],
)
def test_other_digits_are_not_clock_times(names):
    assert not any(parse_clock_intervals([Path(name) for name in names.split()]))


@pytest.mark.parametrize(
    ("names", "expected"), [("1 2 4", "4"), ("v08 v10", "v10"), ("0 30 60", ""), ("9 10", "")]
)
def test_sequence_breaks(names, expected):
    assert find_sequence_breaks([*map(Path, names.split())]) == {*map(Path, expected.split())}


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("hole1/1.mp4 hole2/1.mp4", "count --holes"),
        ("01/20240101_083000.mp4 02/20240101_090000.mp4", "count --holes"),
        ("ch01_001.mp4 ch02_001.mp4", "different channels"),
        ("20240101/235500.mp4 20240102/000500.mp4", None),
    ],
)
def test_a_directory_must_hold_one_recording(tmp_path, names, message):
    paths = [tmp_path / name for name in names.split()]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.touch()
    if message is None:
        assert list_recording_files(tmp_path) == paths
    else:
        with pytest.raises(InputError, match=message):
            list_recording_files(tmp_path)


def test_shared_footage_counts_once(tmp_path):
    start, stop = RODS[1][0] - 8, RODS[1][1] + 8
    encode_frames(tmp_path / "1", FRAMES[:stop])
    second_path = encode_frames(tmp_path / "2", FRAMES[start:], "x265")
    count = count_rods(tmp_path, create_motion_predictor(), CYCLE)
    summary = count.summary(1, ROD_COUNT)
    assert get_outcome(summary) == (ROD_COUNT, "supported", [])
    assert summary["seconds"] == pytest.approx(SECONDS, abs=0.2)
    expected_time = pytest.approx((RODS[2][0] - start) / FRAME_RATE, abs=0.5)
    assert count.recording.to_file_time(count.rods[2].start) == (second_path, expected_time)


@pytest.mark.parametrize("name", ["a_sub", "z_sub"])
def test_a_sub_stream_is_refused(tmp_path, name):
    encode_frames(tmp_path / "main", FRAMES, size=(128, 72))
    encode_frames(tmp_path / name, FRAMES[1::2], "x264_low", rate=FRAME_RATE // 2)
    with pytest.raises(InputError, match="is a copy of footage in"):
        count_shift(tmp_path)


def test_simultaneous_files_of_two_cameras_are_refused(tmp_path):
    encode_frames(tmp_path / "north_20270107_080000", FRAMES)
    encode_frames(tmp_path / "south_20270107_080001", generate_shift(1)[0])
    with pytest.raises(InputError, match="at the same time"):
        count_shift(tmp_path)


@pytest.mark.parametrize("time_source", ["names", "metadata"])
def test_half_cycles_a_day_apart_are_not_one_rod(tmp_path, time_source):
    center = sum(RODS[0]) // 2
    for day, frames in ((7, FRAMES[:center]), (8, FRAMES[center : RODS[0][1] + 8])):
        time = datetime(2027, 1, day, 8, tzinfo=UTC)
        if time_source == "names":
            encode_frames(tmp_path / f"{time:%Y%m%d_%H%M%S}", frames)
        else:
            encode_frames(tmp_path / str(day), frames, metadata={"creation_time": time.isoformat()})
    summary = count_shift(tmp_path, claimed_count=1)
    assert get_outcome(summary) == (0, "needs review", ["discontinuity", "doubtful rods"])
    assert summary["seconds"] < 10
    assert all(file["start_time"].startswith("2027-01-0") for file in summary["files"])


@pytest.mark.parametrize(
    ("names", "cause", "seconds"),
    [
        (("20270107_080000", "20270107_080030"), "missing file", 20),
        (("part1", "part3"), "missing file", 0),
        (("a", "b"), "discontinuity", 0),
    ],
)
def test_a_missing_file_needs_review(tmp_path, names, cause, seconds):
    encode_frames(tmp_path / names[0], FRAMES[: 10 * FRAME_RATE])
    encode_frames(tmp_path / names[1], FRAMES[30 * FRAME_RATE :])
    summary = count_shift(tmp_path)
    assert (summary["verdict"], summary["review_causes"]) == ("needs review", [cause])
    assert [gap["end"] - gap["start"] for gap in summary["gaps"]] == [seconds]


def test_footage_removed_within_a_file_needs_review(tmp_path):
    frames = np.delete(FRAMES, slice(RODS[1][0] - 4, RODS[2][1] + 4), axis=0)
    summary = count_shift(encode_frames(tmp_path / "v", frames))
    assert get_outcome(summary) == (2, "needs review", ["scene cut"])


def test_a_file_shorter_than_its_name_states_is_cut_off(tmp_path):
    encode_frames(tmp_path / "ch1_20270107080000_20270107080100", FRAMES[:80], "x264_ts")
    (gap,) = count_shift(tmp_path)["gaps"]
    assert (gap["cause"], gap["start"], gap["end"]) == ("cut off", 10, 60)


@pytest.mark.parametrize("is_padded", [False, True])
@pytest.mark.parametrize("rate", [1, 2])
def test_a_low_frame_rate_needs_review(tmp_path, rate, is_padded):
    step = FRAME_RATE // rate
    frames = FRAMES[::step].repeat(step if is_padded else 1, axis=0)
    summary = count_shift(
        encode_frames(tmp_path / "v", frames, rate=FRAME_RATE if is_padded else rate)
    )
    assert summary["verdict"] == "needs review"
    assert "low frame rate" in summary["review_causes"]


@pytest.mark.parametrize("size", [(128, 96), (32, 24)])
def test_a_region_scales_with_its_frame_size(tmp_path, size):
    frames = np.concatenate([np.full_like(FRAMES, 60), FRAMES], axis=2)
    path = encode_frames(tmp_path / "v", frames, size=(2 * size[0], size[1]))
    predictor = create_motion_predictor(region=Region(64, 0, 64, 48, frame_size=(128, 48)))
    assert get_outcome(count_shift(path, predictor=predictor)) == (ROD_COUNT, "supported", [])


@pytest.mark.parametrize(
    ("frame_size", "is_training_region", "cause"),
    [
        (None, True, "checkpoint region"),
        (None, False, "pixel region"),
        ((256, 256), True, "region aspect ratio"),
    ],
)
def test_an_unverified_region_never_gives_short(tmp_path, frame_size, is_training_region, cause):
    frames = np.concatenate([np.full_like(FRAMES, 60), FRAMES], axis=2)
    frames[:, :, :64] += np.random.default_rng(0).integers(0, 24, FRAMES.shape, np.uint8)
    path = encode_frames(tmp_path / "v", frames, size=(256, 96))
    region = Region(64, 0, 48, 48, frame_size)
    predictor = create_motion_predictor(region=region, is_training_region=is_training_region)
    assert get_outcome(count_shift(path, predictor=predictor)) == (0, "needs review", [cause])


def test_a_later_file_too_small_for_the_region_is_found_before_scoring(tmp_path):
    encode_frames(tmp_path / "1", FRAMES[:40], size=(128, 96))
    encode_frames(tmp_path / "2", FRAMES[40:80])
    predictor = create_motion_predictor(region=Region(0, 0, 100, 90))
    with pytest.raises(InputError, match=r"2\.mp4: The region .* outside the 64×48 frame"):
        count_shift(tmp_path, predictor=replace(predictor, score=None))


@pytest.mark.parametrize("encoding", ["x265", "x264_low"])
def test_a_static_scene_is_not_frozen(tmp_path, encoding):
    pause_index = RODS[1][1] + 4
    frames = np.insert(FRAMES, [pause_index] * 40 * FRAME_RATE, FRAMES[pause_index], axis=0)
    summary = count_shift(encode_frames(tmp_path / "v", frames, encoding))
    assert get_outcome(summary) == (ROD_COUNT, "supported", [])


@pytest.mark.parametrize("stop", [RODS[2][1] + 10, None])
def test_a_frozen_stream_needs_review(tmp_path, stop):
    frames, start = FRAMES.copy(), RODS[0][1] + 16
    frames[start:stop] = frames[start]
    summary = count_shift(encode_frames(tmp_path / "v", frames, "x265"))
    assert (summary["verdict"], summary["review_causes"]) == ("needs review", ["frozen"])


def test_a_static_ending_before_another_scene_is_not_frozen(tmp_path):
    encode_frames(tmp_path / "a", [*FRAMES[:56], *[FRAMES[56]] * 40], "x265")
    encode_frames(tmp_path / "b", generate_shift(1)[0][:56])
    assert [gap["cause"] for gap in count_shift(tmp_path)["gaps"]] == ["discontinuity"]


def test_a_carried_over_clock_is_not_a_gap(tmp_path):
    source = encode_frames(tmp_path / "source.mp4", FRAMES[:96], "x264_ts")
    options = {"movflags": "frag_keyframe+empty_moov+frag_discont", "use_editlist": "0"}
    options["avoid_negative_ts"] = "disabled"
    path = remux_video(source, tmp_path / "v.mp4", lambda _: 3647, **options)
    with av.open(path) as container:
        assert container.start_time == 3647 * av.time_base
    summary = count_shift(path)
    assert (summary["seconds"], summary["gaps"]) == (12, [])


@pytest.mark.parametrize("suffix", [".ts", ".mkv"])
def test_a_clock_jump_is_reported_and_takes_no_time(tmp_path, suffix):
    source = encode_frames(tmp_path / "source.mp4", FRAMES[:128], "x264_ts")
    path = remux_video(source, tmp_path / f"v{suffix}", lambda time: (time >= 9) * 13 * 3600)
    summary = count_shift(path)
    assert summary["seconds"] == summary["analysed_seconds"] == pytest.approx(16, abs=0.3)
    (gap,) = summary["gaps"]
    assert (gap["cause"], gap["start"]) == ("discontinuity", pytest.approx(9, abs=0.3))


def test_a_time_range_spans_files_and_keeps_file_times(tmp_path):
    cut_index = sum(RODS[2]) // 2
    pieces = (FRAMES[:40], FRAMES[40:cut_index], FRAMES[cut_index:])
    paths = [encode_frames(tmp_path / str(index), piece) for index, piece in enumerate(pieces)]
    time_range = TimeRange(RODS[1][0] / FRAME_RATE - 1, RODS[2][1] / FRAME_RATE + 1)
    count = count_rods(paths, create_motion_predictor(), CYCLE, time_range=time_range)
    assert get_outcome(count.summary(1, 2)) == (2, "supported", [])
    assert count.recording.seconds == pytest.approx(time_range.end - time_range.start)
    rows = make_timeline(paths, create_motion_predictor(), time_range=time_range).rows()
    assert rows[0][:2] == (paths[1], time_range.start - 5)
    assert (rows[-1][0], rows[-1][2]) == (paths[2], time_range.end - cut_index / FRAME_RATE)
    start, end = ((index - 40) / FRAME_RATE for index in RODS[1])
    truth = [RodRow("", paths[1], a, paths[1], b, "", "") for a, b in ((0, 1), (start, end))]
    scores = score_count(count, truth)
    assert (scores["rods"], scores["confirmed"]) == (1, 1)
    with pytest.raises(InputError, match="the recording ends at"):
        count_shift(paths, time_range=TimeRange(start=SECONDS + 1))


def test_real_footage_is_neither_frozen_nor_duplicate(tmp_path, shared_data):
    paths = []
    for name in ("B001", "B002"):
        with Video(shared_data / f"suturing/videos/{name}.mp4") as video:
            frames = [frame.to_rgb(96, 72) for frame in video.read_frames() if frame.time < 30]
        for index, piece in enumerate((frames[:200], frames[200:])):
            path = tmp_path / f"{name}_{index}"
            paths.append(encode_frames(path, piece, "x264_low", rate=15, size=(96, 72)))
    recording = score_recording(paths, create_motion_predictor())
    assert [(gap.path, gap.cause) for gap in recording.gaps] == [(paths[2], "discontinuity")]
    assert (recording.analysed_seconds, recording.limitations) == (pytest.approx(60, abs=0.2), ())
