import dataclasses
import shutil
import tracemalloc

import numpy as np
import pytest

from kinelens.analysis.recording.files import list_recording_files
from kinelens.analysis.recording.gaps import is_black
from kinelens.analysis.recording.scan import score_recording
from kinelens.errors import InputError
from kinelens.media.region import Region
from kinelens.media.video import Video
from kinelens.media.writing import write_video
from tests.fakes import COLORS, create_color_predictor, write_color_video
from tests.support import remux_video


def list_gaps(recording):
    return [(gap["cause"], gap["start"], gap["end"]) for gap in recording.summarize()["gaps"]]


def test_clean_footage_is_fully_analysed_and_decoded_once(tmp_path, monkeypatch):
    video = write_color_video(tmp_path / "v.mp4", "a:20 b:20.3")
    calls, read_frames = [], Video.read_frames
    monkeypatch.setattr(
        Video, "read_frames", lambda *a, **k: calls.append(a[1:]) or read_frames(*a, **k)
    )
    recording = score_recording([video], create_color_predictor())
    assert calls == [(None,)]
    assert recording.seconds == recording.analysed_seconds == pytest.approx(40.3)
    (segment,) = recording.segments
    centers = segment.edges[:-1] + segment.timestep_seconds / 2
    assert (segment.probabilities.argmax(axis=1) == (centers > 20)).all()


@pytest.mark.parametrize("stride", [None, 0.1, 1])
@pytest.mark.parametrize(("frames", "seconds"), [(4, 1.0), (10, 6.0), (32, 2.0)])
def test_windows_are_as_long_as_the_training_clips(tmp_path, frames, seconds, stride):
    images = (np.full((16, 16, 3), 20 + index, np.uint8) for index in range(200))
    write_video(tmp_path / "clock.mp4", images, 10, crf="1")
    spans = []

    def score_windows(images, windows):
        brightness = images.mean(axis=(1, 2, 3))[windows]
        spans.extend((brightness[:, -1] - brightness[:, 0]) / 10)
        return np.full((len(windows), 5), 0.2, np.float32)

    predictor = dataclasses.replace(
        create_color_predictor(), score=score_windows, frames=frames, clip_seconds=seconds
    )
    score_recording([tmp_path / "clock.mp4"], predictor, stride)
    assert spans
    assert spans == pytest.approx([seconds * (frames - 1) / frames] * len(spans), abs=0.3)


@pytest.mark.parametrize("gap_cause", ["black", "frozen"])
def test_black_and_frozen_intervals_are_gaps(tmp_path, gap_cause):
    recording = score_recording(
        [write_color_video(tmp_path / "v.mp4", f"a:3.1 {gap_cause}:4 b:3")],
        create_color_predictor(),
    )
    ((cause, start, end),) = list_gaps(recording)
    assert cause == gap_cause
    assert 2.5 <= start <= 3.1 + 0.3 * (gap_cause == "frozen")
    assert 7.1 <= end <= 7.6
    assert recording.analysed_seconds == pytest.approx(recording.seconds - (end - start))


def test_no_window_spans_a_cut(tmp_path):
    predictor = dataclasses.replace(create_color_predictor(), clip_seconds=4.0)
    (segment,) = score_recording(
        [write_color_video(tmp_path / "v.mp4", "a:6 b:1.5 c:6")], predictor
    ).segments
    assert segment.probabilities.max(axis=1).min() > 0.9
    assert segment.timestep_seconds[segment.probabilities[:, 1] > 0.9].sum() == pytest.approx(
        1.5, abs=0.34
    )


def test_dim_footage_is_not_black_but_a_clock_on_black_is():
    dim_image = np.random.default_rng(0).integers(5, 30, (32, 32, 3), dtype=np.uint8)
    clock = np.zeros((32, 32, 3), np.uint8)
    clock[1:3, 2:14] = 255
    assert not is_black(dim_image)
    assert is_black(clock)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
def test_a_truncated_file_is_read_and_its_end_is_a_gap(tmp_path, suffix):
    video = write_color_video(tmp_path / f"v{suffix}", "a:30")
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    recording = score_recording([video], create_color_predictor())
    ((cause, start, end),) = list_gaps(recording)
    assert (cause, end) == ("cut off", pytest.approx(30, abs=0.3))
    assert 12 < recording.analysed_seconds == pytest.approx(start)
    assert start < 16


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts", ".avi"])
def test_corruption_is_a_gap_and_the_rest_is_read(tmp_path, suffix):
    video = write_color_video(tmp_path / f"v{suffix}", "a:15 b:15")
    data = bytearray(video.read_bytes())
    byte_offset = len(data) // 3
    data[byte_offset : byte_offset + byte_offset // 2] = bytes(byte_offset // 2)
    video.write_bytes(data)
    recording = score_recording([video], create_color_predictor())
    assert recording.seconds == pytest.approx(30, abs=0.3)
    assert 21 < recording.analysed_seconds < 25.3
    assert all(8 < start < end < 17 for _, start, end in list_gaps(recording))


def test_an_unreadable_file_among_others_is_a_gap(tmp_path):
    (tmp_path / "2.mp4").write_text("not a video")
    files = [write_color_video(tmp_path / "1.mp4", "a:2"), tmp_path / "2.mp4"]
    assert list_gaps(score_recording(files, create_color_predictor())) == [
        ("unreadable file", 0, 0)
    ]
    with pytest.raises(InputError, match=r"2\.mp4: not a video"):
        score_recording(files[1:], create_color_predictor())


def test_arguments_keep_their_order_and_directories_use_natural_order(tmp_path):
    path_10, path_2 = (
        write_color_video(tmp_path / f"{index}.mp4", "a:1", seed=index) for index in (10, 2)
    )
    assert list_recording_files([path_10, path_2]) == [path_10, path_2]
    assert list_recording_files([tmp_path]) == [path_2, path_10]


def test_the_same_footage_twice_is_refused(tmp_path):
    video = write_color_video(tmp_path / "v.mp4", "a:2 b:2")
    with pytest.raises(InputError, match="given twice"):
        score_recording([video, video], create_color_predictor())
    with pytest.raises(InputError, match=r"copy\.mp4 is a copy of"):
        score_recording(
            [video, shutil.copy(video, tmp_path / "copy.mp4")], create_color_predictor()
        )
    remux_video(video, tmp_path / "remuxed.mkv")
    with pytest.raises(InputError, match=r"remuxed\.mkv is a copy of"):
        score_recording([video, tmp_path / "remuxed.mkv"], create_color_predictor())


def test_a_truncated_copy_is_refused_and_black_files_are_not(tmp_path):
    video = write_color_video(tmp_path / "v.mp4", "a:6 b:6")
    (tmp_path / "part.mp4").write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    with pytest.raises(InputError, match=r"part\.mp4 is a copy of"):
        score_recording([video, tmp_path / "part.mp4"], create_color_predictor())
    black_videos = [
        write_color_video(tmp_path / f"{index}.mp4", f"black:{3 * index}") for index in (2, 3)
    ]
    assert len(score_recording(black_videos, create_color_predictor()).gaps) == 2


def test_a_stride_that_would_skip_footage_is_refused(tmp_path):
    with pytest.raises(InputError, match="would be skipped"):
        score_recording(
            [write_color_video(tmp_path / "v.mp4", "a:2")],
            create_color_predictor(),
            stride_seconds=1.5,
        )


@pytest.mark.parametrize(
    ("rate", "moving_element", "is_frozen"),
    [(10, "clock", True), (10, "object", False), (10, "top edge", False), (1, "object", False)],
)
def test_an_overlaid_clock_is_not_motion_but_a_small_object_is(
    tmp_path, rate, moving_element, is_frozen
):
    def draw_image(frame):
        image = np.tile(np.linspace(40, 160, 320, dtype=np.uint8)[:, None], (180, 1, 3))
        row, left = {"clock": (8, frame // rate * 8), "object": (90, frame * 3)}.get(
            moving_element, (8, frame * 3)
        )
        image[row : row + 6, left : left + 6] = 255
        return image

    write_video(tmp_path / "v.mp4", map(draw_image, range(12 * rate)), rate)
    recording = score_recording([tmp_path / "v.mp4"], create_color_predictor())
    assert recording.analysed_seconds == pytest.approx(0 if is_frozen else 12)


def test_only_the_region_is_scored(tmp_path):
    halves = np.array([COLORS["a"], COLORS["b"]], np.uint8).repeat(32, 0)[None].repeat(48, 0)
    write_video(tmp_path / "v.mp4", [halves] * 12, 10)
    (segment,) = score_recording(
        [tmp_path / "v.mp4"], create_color_predictor(region=Region(34, 0, 30, 48))
    ).segments
    assert set(segment.probabilities.argmax(axis=1)) == {1}


def test_memory_does_not_grow_with_duration(tmp_path, monkeypatch):
    monkeypatch.setattr("kinelens.analysis.recording.sampling._MAX_PREFETCHED_SAMPLES", 2)
    predictor = dataclasses.replace(create_color_predictor(), size=64)
    peaks = []
    for seconds in (40, 400):
        video = write_color_video(tmp_path / f"{seconds}.mp4", f"a:{seconds}", preset="ultrafast")
        tracemalloc.start()
        score_recording([video], predictor)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]  # Retaining the images would take 20 times as much.
