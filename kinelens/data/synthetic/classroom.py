"""Drawn footage of a class, for the app's example."""

import random
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from kinelens.media.frame import Pixels
from kinelens.media.writing import write_video

FRAME_SIZE = 1280, 720
SEAT_BOXES = [
    (640 + (column - 2.5) * spacing - 1.9 * radius, y - 1.4 * radius, 3.8 * radius, 4.6 * radius)
    for y, radius, spacing in ((530, 29, 205), (365, 24, 175), (230, 20, 150))
    for column in range(6)
]
"""Each student's x, y, width and height in pixels, from the front row."""

_RATE, _SECONDS_PER_POSE = 2, 4
_SKINS = ((236, 194, 164), (222, 174, 138), (204, 156, 120))
_HAIR = 34, 28, 28


def write_class_recording(path: Path, seconds: int, attention: float, seed: int) -> None:
    """`attention` is the probability that a student looks up."""
    frames = _render_frames(seconds, attention, random.Random(seed))
    write_video(path, frames, _RATE, g="4", preset="ultrafast")


def _render_frames(seconds: int, attention: float, rng: random.Random) -> Iterator[Pixels]:
    weights = {"looking_up": attention, "raising_hand": 0.06, "turning": 0.14}
    weights["reading"] = 1 - sum(weights.values())
    background, poses = _draw_room(), list[str]()
    noise = np.random.default_rng(0).normal(26, 6, (180, 320)).astype(np.float32)
    noise = np.asarray(Image.fromarray(noise).resize(FRAME_SIZE))[..., None].clip(0, 50)
    for frame_index in range(seconds * _RATE):
        if frame_index % (_SECONDS_PER_POSE * _RATE) == 0:
            poses = rng.choices(list(weights), list(weights.values()), k=len(SEAT_BOXES))
        image = background.copy()
        for seat_index in reversed(range(len(SEAT_BOXES))):
            _draw_student(ImageDraw.Draw(image), seat_index, poses[seat_index], rng.uniform(-2, 2))
        # Blur, noise and lower contrast, as from a camera. The starter misreads flat colours.
        pixels = np.asarray(image.filter(ImageFilter.GaussianBlur(2)), np.float32)
        yield (0.8 * pixels + noise).astype(np.uint8)


def _draw_room() -> Image.Image:
    image = Image.new("RGB", FRAME_SIZE, (226, 222, 208))
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 260, *FRAME_SIZE), (172, 168, 160))
    draw.rectangle((380, 30, 900, 160), (52, 92, 76), (150, 110, 70), 8)
    for left in (50, 190, 980, 1120):
        draw.rectangle((left, 30, left + 110, 190), (196, 222, 240), (250, 250, 250), 7)
    return image


def _draw_student(draw: ImageDraw.ImageDraw, seat_index: int, pose: str, sway: float) -> None:
    left, top, width, _ = SEAT_BOXES[seat_index]
    radius, rng = width / 3.8, random.Random(seat_index)
    skin, shirt = rng.choice(_SKINS), tuple(rng.randint(50, 190) for _ in "RGB")

    def scale(*values: float) -> list[float]:
        """Convert alternating x and y, in head radii from the head's centre, to pixels."""
        origin = left + width / 2 + sway, top + 1.4 * radius
        return [origin[index % 2] + value * radius for index, value in enumerate(values)]

    draw.rounded_rectangle(scale(-1.7, 1.2, 1.7, 4), radius * 0.8, shirt)
    draw.rectangle(scale(-0.35, 0.8, 0.35, 1.45), skin)
    if pose == "raising_hand":
        draw.line(scale(1.5, 1.8, 2.1, 0.6, 2.0, -1.0), shirt, round(radius * 0.6), "curve")
        draw.ellipse(scale(1.65, -1.9, 2.35, -0.9), skin)
    drop, turn = 0.7 * (pose == "reading"), 0.45 * (pose == "turning")
    draw.ellipse(scale(-1, -1.25 + drop, 1, 0.85 + drop), _HAIR)
    draw.ellipse(scale(-0.82 + 1.3 * turn, -0.6 + 2.2 * drop, 0.82 + turn / 2, 1.1 + drop), skin)
    eye_y = 0.1 + 1.7 * drop
    for eye_x in (0.62,) if turn else (-0.34, 0.34):
        draw.ellipse(scale(eye_x - 0.13, eye_y - 0.08, eye_x + 0.13, eye_y + 0.08), _HAIR)
    if not drop:
        draw.line(scale(1.2 * turn, 0.25, 1.3 * turn + 0.06, 0.5), (176, 126, 100), 2)
        draw.ellipse(scale(1.3 * turn - 0.24, 0.66, 1.3 * turn + 0.24, 0.8), (172, 88, 84))
    draw.polygon(scale(-2.4, 3, 2.4, 3, 2.7, 4.2, -2.7, 4.2), (196, 150, 96))
    draw.rectangle(scale(-2.7, 4.2, 2.7, 4.6), (150, 108, 64))
    draw.polygon(scale(-0.9, 3.1, 0.9, 3.1, 1, 3.9, -1, 3.9), (248, 246, 238))
