import io

import av
import numpy as np
import pytest

from kinelens.media.playback import CHUNK_SECONDS, encode_chunk, probe_video
from kinelens.media.seeking import FrameReader, SeekableVideo
from kinelens.media.video import Video
from tests.support import read_csv_rows, remux_video

RATE, FRAME_COUNT, BIT_COUNT = 25, 300, 10
ENCODER_OPTIONS = {
    "libx264": {"preset": "veryfast"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=0:pools=none"},
}
ENCODINGS = [
    ("mp4", "libx265"),
    ("mkv", "libx264"),
    ("avi", "mpeg4"),
    ("mpg", "mpeg2video"),
    ("mpg", "libx264"),
    ("ts", "libx265"),
    ("flv", "libx264"),
    ("wmv", "wmv2"),
    ("h264", "libx264"),
    ("hevc", "libx265"),
]


def write_numbered_video(path, codec):
    """Each frame shows its index as vertical bars, above noise that gives it a realistic size."""
    rng = np.random.default_rng(0)
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, RATE, {"g": "30", **ENCODER_OPTIONS.get(codec, {})})
        stream.cctx.width, stream.cctx.height = 16 * BIT_COUNT, 48
        for index in range(FRAME_COUNT):
            image = rng.integers(0, 255, (48, 16 * BIT_COUNT), np.uint8)
            image[:32] = ((index >> np.arange(BIT_COUNT)) & 1).repeat(16) * 255
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "gray")))
        container.mux(stream.encode())
    return path


def read_frame_index(av_frame):
    bits = av_frame.to_ndarray(format="gray")[8, 8::16] > 128
    return int(bits @ (1 << np.arange(BIT_COUNT)))


def scan_key_frames(path):
    with SeekableVideo(path) as video:
        return [] if video.can_seek else list(video.scan_key_frames())


def assert_chunks_match_sequential_pass(path):
    with Video(path) as video:
        frames = [(frame.time, read_frame_index(frame.av_frame)) for frame in video.read_frames()]
    times, indices = zip(*frames, strict=True)
    properties = probe_video(path)
    with FrameReader(path, scan_key_frames(path)) as reader:
        for chunk_index in (4, 5, 2, 0):
            with av.open(io.BytesIO(encode_chunk(reader, properties, chunk_index))) as chunk:
                frames = [(f.time, read_frame_index(f)) for f in chunk.decode(video=0)]
            assert [time for time, _ in frames] == pytest.approx(np.arange(50) / RATE)
            for time, index in frames[3:-3]:
                file_time = chunk_index * CHUNK_SECONDS + time
                expected_index = indices[np.abs(np.subtract(times, file_time - 1e-3)).argmin()]
                # FFmpeg's MPEG-PS muxer repeats some timestamps, which shifts later frames by one.
                assert abs(index - expected_index) <= (path.suffix == ".mpg")


@pytest.mark.parametrize(("suffix", "codec"), ENCODINGS)
def test_chunks_show_each_frame_at_its_analysis_time(tmp_path, suffix, codec):
    assert_chunks_match_sequential_pass(write_numbered_video(tmp_path / f"a.{suffix}", codec))


def test_chunks_follow_the_analysis_across_a_clock_jump(tmp_path):
    source = write_numbered_video(tmp_path / "a.mp4", "libx264")
    path = remux_video(source, tmp_path / "a.ts")
    later_part = remux_video(source, tmp_path / "b.ts", lambda _: 5000).read_bytes()
    path.write_bytes(later_part[: len(later_part) // 376 * 188] + path.read_bytes())
    assert scan_key_frames(path)[-1].time < 20
    assert_chunks_match_sequential_pass(path)


def test_random_access_matches_a_sequential_pass_in_real_files(shared_data):
    directory = shared_data / "video_formats"
    for row in read_csv_rows(directory / "expected.csv"):
        if row["shown_width"] and int(row["shown_width"]) < 1000:
            path = directory / row["file"]
            with Video(path) as video:
                frames = [(frame.time, frame.to_rgb(32, 32)) for frame in video.read_frames()]
            time, expected_image = frames[len(frames) * 3 // 4]
            with FrameReader(path, scan_key_frames(path)) as reader:
                frame = reader.read_frame(time + 0.001)
                assert frame.time == pytest.approx(time, abs=1e-3), path.name
                assert np.array_equal(frame.to_rgb(32, 32), expected_image), path.name
            size = int(row["shown_width"]), int(row["shown_height"])
            assert probe_video(path)[1:3] == size
