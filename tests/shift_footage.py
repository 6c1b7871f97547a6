"""A tiny generated shift whose steps are directions of motion, and a predictor that reads them."""

import functools
from fractions import Fraction

import av
import numpy as np
from PIL import Image

from kinelens.analysis.recording.predictor import Predictor
from kinelens.analysis.rods.count import count_rods
from tests.fakes import CYCLE

FRAME_RATE = 8
ROD_COUNT = 4
_DIRECTIONS = {"a": (-1, 0), "b": (0, -1), "c": (1, 0), "d": (0, 1), "idle": (0, 0)}
_WIDTH, _HEIGHT, _TILE_SIZE = 64, 48, 18
ENCODINGS = {
    "x264": (".mp4", "libx264", {"crf": "20", "preset": "veryfast", "g": "16"}),
    "x264_low": (".mp4", "libx264", {"crf": "32", "preset": "veryfast"}),
    "x264_mkv": (".mkv", "libx264", {"crf": "28", "preset": "veryfast"}),
    "x264_ts": (".ts", "libx264", {"crf": "26", "preset": "ultrafast", "g": "24"}),
    "x265": (".mp4", "libx265", {"preset": "superfast", "x265-params": "log-level=0:pools=none"}),
    "mpeg4": (".avi", "mpeg4", {"b": "100k"}),
    "vp9": (".webm", "libvpx-vp9", {"deadline": "realtime", "cpu-used": "8", "crf": "35"}),
}


@functools.cache
def generate_shift(seed=0):
    """Return the frames of ROD_COUNT rods, and each rod's (start, stop) frame indices."""
    rng = np.random.default_rng(seed)
    texture = Image.fromarray(rng.integers(30, 100, (3, 4, 3), np.uint8))
    background = np.asarray(texture.resize((_WIDTH, _HEIGHT), Image.Resampling.BILINEAR))
    position, frames, rods = rng.uniform(0, _HEIGHT, 2), [], []
    for _ in range(ROD_COUNT):
        start = len(frames)
        for label, direction in _DIRECTIONS.items():
            if label == "idle":
                rods.append((start, len(frames)))
            velocity = np.array(direction) * rng.uniform(1.2, 2.6)
            for _ in range(rng.integers(24, 32) if label == "idle" else rng.integers(11, 17)):
                position += velocity
                columns, rows = (np.arange(_TILE_SIZE) + int(value) for value in position)
                frame = background + rng.integers(0, 8, (_HEIGHT, _WIDTH, 1), np.uint8)
                frame[np.ix_(rows % _HEIGHT, columns % _WIDTH)] = 220
                frames.append(frame)
    return np.stack(frames), rods


def encode_frames(path, frames, encoding="x264", rate=FRAME_RATE, size=None, metadata=None):
    """Write `frames` to `path`, adding the encoding's suffix if it has none."""
    suffix, codec, options = ENCODINGS[encoding]
    path = path if path.suffix else path.with_suffix(suffix)
    path.parent.mkdir(parents=True, exist_ok=True)
    width, height = size or (_WIDTH, _HEIGHT)
    with av.open(path, "w") as container:
        container.metadata.update(metadata or {})
        stream = container.add_stream(
            codec, Fraction(rate), {"threads": "1", **options}, width=width, height=height
        )
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())
    return path


def create_motion_predictor(**fields):
    def score_windows(images, windows):
        # The first Fourier coefficient gives the tile's position on the wrapping canvas.
        masks = np.maximum(images[..., 0] - 130.0, 0)
        phases = np.stack([np.fft.fft(masks.sum(axis=axis))[:, 1] for axis in (1, 2)], axis=1)
        shifts = np.angle(phases[windows[:, :-1]] * phases[windows[:, 1:]].conj())  # (B, T - 1, 2)
        step_scores = shifts @ np.array(list(_DIRECTIONS.values())).T
        step_scores[..., -1] = 0.08
        votes = np.eye(len(_DIRECTIONS))[step_scores.argmax(axis=2)].mean(axis=1) + 0.005
        return (votes / votes.sum(axis=1, keepdims=True)).astype(np.float32)

    return Predictor(score_windows, list(_DIRECTIONS), 4, 16, 1.0, **fields)


def count_shift(videos, claimed_count=ROD_COUNT, predictor=None, **options):
    """Return the summary for a claim of `claimed_count` rods."""
    count = count_rods(videos, predictor or create_motion_predictor(), CYCLE, **options)
    return count.summary(rod_length=1, claimed_depth=claimed_count)
