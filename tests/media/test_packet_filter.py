import itertools
import threading

import av
import numpy as np
import pytest

from kinelens.analysis.recording.prefetch import prefetch_items
from kinelens.analysis.recording.sampling import FrameSampler
from kinelens.media.packet_filter import SampleTimes
from kinelens.media.video import Video
from tests.fakes import write_color_video

ENCODINGS = {
    "b_frames.mp4": ("libx264", {"x264-params": "keyint=40:scenecut=0:b-adapt=0"}),
    "b_frames.ts": ("libx264", {"x264-params": "keyint=40:scenecut=0:b-adapt=0"}),
    "p_frames.avi": ("libx264", {"x264-params": "keyint=40:scenecut=0:bframes=0"}),
    "open_groups.mkv": ("libx264", {"x264-params": "keyint=30:open-gop=1:b-adapt=0"}),
    "closed.mp4": ("libx265", {"x265-params": "keyint=40:open-gop=0:b-adapt=0:log-level=0"}),
    "open.ts": ("libx265", {"x265-params": "keyint=40:b-adapt=0:log-level=0"}),
    "layers.mkv": ("libx265", {"x265-params": "temporal-layers=3:b-adapt=0:log-level=0"}),
}


def write_texture_video(path, timestamps=range(200), codec="libx264", options=None):
    """Write a translating texture at 10 fps, with one frame per entry of `timestamps`."""
    texture = np.random.default_rng(0).integers(0, 255, (16, 16, 3), np.uint8)
    texture = texture.repeat(4, 0).repeat(4, 1)
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 10, {"preset": "veryfast", **(options or {})})
        stream.cctx.width = stream.cctx.height = 64
        for timestamp in timestamps:
            frame = av.VideoFrame.from_ndarray(np.roll(texture, timestamp, 1), "rgb24")
            frame.pts = timestamp
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def convert_frame(frame, _=None):
    return frame.to_rgb(32, 32)


def read_samples(path, step, tolerance_seconds=0.0):
    return [
        (round(s.start, 3), round(s.end, 3), s.gap, s.frame_time, s.gap or s.image.tobytes())
        for s in FrameSampler([path], step, convert_frame, tolerance_seconds=tolerance_seconds)
    ]


def read_samples_without_skipping(path, step):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Video, "_create_packet_filter", lambda *_: None)
        return read_samples(path, step)


def list_decoded_times(path, step, tolerance_seconds=0.0):
    centers = SampleTimes(lambda time: (np.ceil(time / step - 0.5) + 0.5) * step, tolerance_seconds)
    with Video(path) as video:
        return [round(frame.time, 3) for frame in video.read_frames(sample_times=centers)]


@pytest.mark.parametrize("name", ENCODINGS)
def test_skipping_changes_no_sample(tmp_path, monkeypatch, name):
    monkeypatch.setattr("kinelens.media.packet_filter._MAX_GOP_PACKETS", 90)
    video = write_texture_video(tmp_path / name, range(200), *ENCODINGS[name])
    for step in (0.07, 0.37, 2.0, 9.0):
        assert read_samples(video, step) == read_samples_without_skipping(video, step)
    assert len(list_decoded_times(video, 2.0)) < 180


def test_skipping_changes_no_sample_in_third_party_files(shared_data):
    for path in (shared_data / "video_formats").glob("*.*"):
        if path.stat().st_size < 500_000 and path.suffix != ".csv":
            assert read_samples(path, 0.3) == read_samples_without_skipping(path, 0.3), path.name


@pytest.mark.parametrize("gop_size", [10, 20, 24, 100])
def test_tolerance_selects_intact_frames_near_the_center(tmp_path, gop_size):
    video = write_texture_video(
        tmp_path / "v.mp4", options={"g": str(gop_size), "sc_threshold": "0"}
    )
    with Video(video) as reader:
        expected_images = {
            frame.time: convert_frame(frame).tobytes() for frame in reader.read_frames()
        }
    for tolerance_seconds in (0.3, 1.0):
        samples = read_samples(video, 2.0, tolerance_seconds)
        assert [sample[:3] for sample in samples] == [
            (index, index + 2, None) for index in range(0, 20, 2)
        ]
        assert len({sample[3] for sample in samples}) == 10
        for start, _, _, time, image in samples:
            assert abs(time - start - 1) <= tolerance_seconds + 1e-6
            assert image == expected_images[time]


def test_tolerance_decodes_only_key_frames(tmp_path):
    video = write_texture_video(tmp_path / "v.mp4", options={"g": "20", "sc_threshold": "0"})
    assert list_decoded_times(video, 2.0, 1.0)[:10] == list(range(0, 20, 2))


@pytest.mark.parametrize("missing_range", [(53, 87), (60, 90), (41, 141)])
def test_missing_footage_is_found_among_skipped_frames(tmp_path, missing_range):
    timestamps = [*range(missing_range[0]), *range(missing_range[1], 200)]
    video = write_texture_video(
        tmp_path / "v.mkv", timestamps, options={"g": "20", "sc_threshold": "0"}
    )
    ((start, end, cause, *_),) = (sample for sample in read_samples(video, 2.0, 1.0) if sample[2])
    assert (cause, start, end) == (
        "missing",
        (missing_range[0] - 1) // 20 * 2,
        missing_range[1] / 10,
    )


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
@pytest.mark.parametrize("corruption", ["zeros", "noise"])
def test_corruption_is_a_gap_and_never_a_sample_when_frames_are_skipped(
    tmp_path, suffix, corruption
):
    video = write_color_video(tmp_path / f"v{suffix}", "a:30", g="20")
    with Video(video) as reader:
        expected_images = {convert_frame(frame).tobytes() for frame in reader.read_frames()}
    data = bytearray(video.read_bytes())
    byte_offset = len(data) // 3
    size = byte_offset // 2
    data[byte_offset : byte_offset + size] = (
        bytes(size) if corruption == "zeros" else np.random.RandomState(0).bytes(size)
    )
    video.write_bytes(data)
    samples = read_samples(video, 2.0, 1.0)
    gaps = [sample[:2] for sample in samples if sample[2]]
    assert gaps == [sample[:2] for sample in read_samples_without_skipping(video, 2.0) if sample[2]]
    assert sum(end - start for start, end in gaps) >= 5
    assert all(image in expected_images for *_, gap, _, image in samples if not gap)


@pytest.mark.parametrize("gop_size", ["20", "100"])
def test_a_freeze_is_detected_among_sparse_samples(tmp_path, gop_size):
    video = write_color_video(tmp_path / "v.mp4", "a:10 frozen:20 b:10", g=gop_size)
    sampler = FrameSampler([video], 2.0, convert_frame, tolerance_seconds=1.0)
    assert len(list(sampler)) == 20
    (freeze,) = sampler.find_freezes()
    assert 6 <= freeze.start <= 12
    assert 30 <= freeze.end <= 34


def test_prefetching_preserves_order_and_errors():
    def generate_items():
        yield from range(50)
        raise KeyError

    items = []
    with pytest.raises(KeyError):
        items.extend(prefetch_items(generate_items(), lambda _: 0.3))
    assert items == list(range(50))


def test_prefetching_is_bounded_and_stops_when_closed():
    produced_items, thread_count = [], threading.active_count()
    iterator = prefetch_items(
        (produced_items.append(index) for index in itertools.count()), lambda _: 0.25
    )
    next(iterator)
    iterator.close()
    assert len(produced_items) <= 5
    assert threading.active_count() == thread_count
