import av
import numpy as np
import pytest

from kinelens.media.fingerprint import compute_stream_fingerprint, probe_stream
from tests.support import remux_video


def write_noise_video(path, codec, seed):
    rng = np.random.default_rng(seed)
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 10, width=64, height=64)
        for _ in range(30):
            image = rng.integers(0, 255, (64, 64, 3), np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize("codec", ["libx264", "libx265", "mpeg4"])
def test_fingerprint_is_independent_of_the_container(tmp_path, codec):
    original = write_noise_video(tmp_path / "a.mp4", codec, seed=0)
    expected = compute_stream_fingerprint(original)
    for suffix in (".mkv", ".ts", ".mov", *[".avi"] * (codec == "libx264")):
        source = tmp_path / "b.ts" if suffix == ".avi" else original  # AVI needs start codes.
        copy = remux_video(source, tmp_path / f"b{suffix}")
        assert compute_stream_fingerprint(copy) == expected, suffix
        assert probe_stream(copy).fingerprint == expected, suffix
    assert compute_stream_fingerprint(write_noise_video(tmp_path / "c.mp4", codec, 1)) != expected
