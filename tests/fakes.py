"""Footage whose color is its label, and a predictor that classifies by color.

They give tests the output of a perfect model at every time.
"""

import numpy as np

from kinelens.analysis.recording.model import Gap, Recording, ScoredSegment, SourceFile
from kinelens.analysis.recording.predictor import Predictor
from kinelens.media.writing import write_video

CYCLE = ["a", "b", "c", "d"]
COLORS = {
    "a": (200, 40, 40),
    "b": (40, 200, 40),
    "c": (40, 40, 200),
    "d": (200, 200, 40),
    "idle": (120, 120, 120),
}
RATE = 10


def create_color_predictor(names=tuple(COLORS), region=None):
    palette = np.array([COLORS[name] for name in COLORS])

    def score_windows(images, windows):
        distances = np.abs(images.mean(axis=(1, 2))[:, None] - palette).max(axis=2)
        votes = (distances < 30) + 0.005
        return (votes / votes.sum(axis=1, keepdims=True))[windows].mean(axis=1).astype(np.float32)

    return Predictor(score_windows, list(names), frames=4, size=8, clip_seconds=1.0, region=region)


def write_color_video(path, script, seed=0, **options):
    """`script` is like "a:3 black:2 frozen:4". Other names are a color of no class."""
    rng = np.random.default_rng(seed)

    def generate_images():
        image = None
        for name, seconds in (token.split(":") for token in script.split()):
            for _ in range(round(float(seconds) * RATE)):
                if name != "frozen":
                    noise = rng.integers(-12, 13, (12, 16, 1)).repeat(4, 0).repeat(4, 1)
                    image = (noise + COLORS.get(name, (200, 40, 200))) * (name != "black")
                yield image.astype(np.uint8)

    write_video(path, generate_images(), RATE, **{"g": "10", **options})
    return path


def build_scored_recording(script, path, names=tuple(COLORS)):
    """Build a recording without video. Each token is name:seconds, or name:seconds:probability."""
    segments, gaps, timesteps, time = [], [], [], 0.0
    for name, seconds, *optional_fields in (
        token.split(":") for token in f"{script} gap:0".split()
    ):
        if name != "gap":
            probability = float(optional_fields[0]) if optional_fields else 0.96
            row = np.where(
                np.array(names) == name, probability, (1 - probability) / (len(names) - 1)
            )
            timesteps += [row] * round(float(seconds) * 4)
            continue
        if timesteps:
            edges = time + np.arange(len(timesteps) + 1) / 4
            segments.append(ScoredSegment(edges, np.array(timesteps)))
            time, timesteps = edges[-1], []
        if float(seconds):
            gaps.append(Gap(path, time, time + float(seconds), "black"))
            time += float(seconds)
    return Recording([SourceFile(path, 0, time)], segments, gaps, list(names), 1.0, False)
