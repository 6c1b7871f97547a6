import itertools
import shutil
from fractions import Fraction

import av
import numpy as np
import pytest

from kinelens.errors import InputError
from kinelens.media.clips import ClipRequest, read_clips
from kinelens.media.files import list_files
from kinelens.media.region import Region
from kinelens.media.video import UnreadableVideo, Video
from kinelens.media.writing import write_video
from tests.support import read_csv_rows


def write_counter_video(path, frame_count=250, **options):
    """Each frame's brightness is its index, at 10 fps."""
    images = (np.full((48, 64, 3), index, np.uint8) for index in range(frame_count))
    write_video(path, images, 10, **{"crf": "5", "g": "20", **options})
    return path


def test_every_sample_format_reads_as_expected(shared_data):
    directory = shared_data / "video_formats"
    for row in read_csv_rows(directory / "expected.csv"):
        path = directory / row["file"]
        if row["frames"] == "0":
            with pytest.raises(UnreadableVideo, match="no video track"):
                Video(path)
            continue
        with Video(path) as video:
            frames = [(f.time, f.display_size) for f in video.read_frames(keep_corrupt=True)]
        with Video(path) as video:
            seconds = video.measure_duration()
        span = float(row["first_to_last_frame_seconds"])
        assert len(frames) == int(row["frames"]), path.name
        assert frames[-1][0] - frames[0][0] == pytest.approx(span, abs=0.002), path.name
        assert frames[0][1] == (int(row["shown_width"]), int(row["shown_height"])), path.name
        assert span < seconds < span + 0.2, path.name
        ((_, pixels),) = read_clips(path, [ClipRequest(0, seconds, 8, 16)])
        assert pixels.shape == (8, 16, 16, 3), path.name


def test_rotation_matches_the_transpose_filter(shared_data):
    for name, direction in (("video_90.mov", "clock"), ("video_270.mov", "cclock")):
        with Video(shared_data / "video_formats" / name) as video:
            frame = next(video.read_frames())
        graph = av.filter.Graph()
        source = graph.add_buffer(
            width=568, height=320, format=frame.av_frame.format, time_base=frame.av_frame.time_base
        )
        graph.link_nodes(
            source, graph.add("transpose", direction), graph.add("buffersink")
        ).configure()
        graph.push(frame.av_frame)
        expected = graph.pull().to_ndarray(format="rgb24").astype(int)
        assert np.abs(frame.to_rgb(320, 568) - expected).mean() < 3


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts", ".avi", ".h264"])
def test_clips_contain_the_frames_at_their_sample_times(tmp_path, suffix):
    reordering = {"bf": "0"} if suffix == ".avi" else {}  # AVI has no times for reordered frames.
    video = write_counter_video(tmp_path / f"中 文{suffix}", **reordering)
    requests = [ClipRequest(20, 24, 4, 8), ClipRequest(1, 3, 2, 8), ClipRequest(2, 22, 2, 8)]
    brightness = {i: pixels.mean(axis=(1, 2, 3)) for i, pixels in read_clips(video, requests)}
    for index, request in enumerate(requests):
        assert brightness[index] == pytest.approx(
            np.array(request.list_sample_times()) * 10, abs=3.5
        )


def test_timestamps_stay_monotonic_after_a_clock_reset(tmp_path):
    part = write_counter_video(tmp_path / "part.ts", 50).read_bytes()
    (tmp_path / "joined.ts").write_bytes(part * 2)
    with Video(tmp_path / "joined.ts") as video:
        times = [frame.time for frame in video.read_frames(keep_corrupt=True)]
    assert all(b > a for a, b in itertools.pairwise(times))
    assert times[-1] == pytest.approx(9.9, abs=0.11)


@pytest.mark.parametrize("region", ["48,0,16,24", "0.75,0,0.25,0.5"])
def test_a_region_crops_the_frame(tmp_path, region):
    image = np.zeros((48, 64, 3), np.uint8)
    image[:28, 44:] = 200
    write_video(tmp_path / "corner.mp4", [image], 10)
    with Video(tmp_path / "corner.mp4") as video:
        frame = next(video.read_frames())
    assert frame.to_rgb(8, 8, Region.parse(region)).min() > 180
    with pytest.raises(InputError, match="outside the 64×48 frame"):
        frame.to_rgb(8, 8, Region.parse("50,0,20,20"))


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile real.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\nreal.ts\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_renamed_playlist_opens_nothing_else(tmp_path, playlist):
    write_counter_video(tmp_path / "real.ts", 30)
    (tmp_path / "list.mp4").write_text(playlist)
    with pytest.raises(UnreadableVideo, match="not a video"):
        Video(tmp_path / "list.mp4")


def test_files_are_listed_in_natural_order_without_system_files(tmp_path):
    for name in ("10.mp4", "2.MP4", "._2.mp4", "Thumbs.db", ".DS_Store"):
        shutil.copy(__file__, tmp_path / name)
    assert [path.name for path in list_files(tmp_path)] == ["2.MP4", "10.mp4"]


@pytest.mark.parametrize("rate", [6, 12, Fraction(25, 2), 30])
def test_raw_h264_has_its_own_frame_rate(tmp_path, rate):
    write_video(tmp_path / "v.h264", [np.zeros((48, 64, 3), np.uint8)] * 50, rate)
    with Video(tmp_path / "v.h264") as video:
        assert [frame.time for frame in video.read_frames()][-1] == pytest.approx(49 / rate)


@pytest.mark.parametrize(("width", "expected_width"), [(960, 1920), (1080, 1080)])
def test_1080n_is_displayed_at_full_width(tmp_path, width, expected_width):
    write_video(tmp_path / "v.mp4", [np.zeros((1080, width, 3), np.uint8)], 10)
    with Video(tmp_path / "v.mp4") as video:
        assert next(video.read_frames()).display_size == (expected_width, 1080)


@pytest.mark.parametrize("matrix", ["YCgCo", "bt2020c", "ICtCp"])
def test_unsupported_color_matrices_are_read(tmp_path, matrix):
    options = {"x264-params": f"colormatrix={matrix}"}
    write_video(tmp_path / "v.mp4", [np.full((48, 64, 3), 120, np.uint8)], 10, **options)
    with av.open(tmp_path / "v.mp4") as container:
        assert next(container.decode(video=0)).colorspace in {8, 10, 14}
    with Video(tmp_path / "v.mp4") as video:
        assert next(video.read_frames()).to_rgb(8, 8) == pytest.approx(120, abs=3)


@pytest.mark.parametrize("color", [(200, 40, 90), (20, 180, 240)])
def test_large_and_small_conversions_give_the_same_color(tmp_path, color):
    write_video(tmp_path / "a.mp4", [np.full((720, 1280, 3), color, np.uint8)], 25)
    with Video(tmp_path / "a.mp4") as video:
        frame = next(video.read_frames())
        for width, height in ((1120, 630), (1121, 631), (112, 64)):
            pixels = frame.to_rgb(width, height)
            assert pixels.shape == (height, width, 3)
            assert np.abs(pixels - np.array(color)).max() <= 4
