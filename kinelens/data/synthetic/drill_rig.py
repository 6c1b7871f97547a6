"""Drawn footage of a worker who withdraws rods from a drill rig, for the app's example."""

import math
import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from kinelens.data.synthetic.drill_rod import DEMO_MOTIONS
from kinelens.formats.clips import Clip
from kinelens.media.frame import Pixels
from kinelens.media.writing import write_video

STEPS = tuple(DEMO_MOTIONS)
_RATE, _SIZE, _ROD_Y = 10, (640, 360), 190
_STEEL, _ORANGE, _SKIN = (200, 206, 214), (238, 128, 36), (232, 186, 152)


def write_rig_recording(path: Path, cycles: Sequence[Sequence[str]], seed: int) -> list[Clip]:
    """Write each cycle's steps, with a pause before and after it. Return all segments."""
    rng, segments, frame_index = random.Random(seed), [], 0
    for label in ("idle", *(step for steps in cycles for step in (*steps, "idle"))):
        start_index, frame_index = frame_index, frame_index + rng.randint(20, 28)
        segments.append(Clip(path, label, start_index / _RATE, frame_index / _RATE))
    write_video(path, _render_frames(segments, seed), _RATE, g="20", preset="ultrafast", crf="24")
    return segments


def _render_frames(segments: Sequence[Clip], seed: int) -> Iterator[Pixels]:
    background, rng = _draw_roadway(), np.random.default_rng(seed)
    for segment in segments:
        frame_count = round((segment.span[1] - segment.start) * _RATE)
        for frame_index in range(frame_count):
            image = background.copy()
            draw = ImageDraw.Draw(image)
            _draw_step(draw, segment.label, frame_index / frame_count)
            for x, y in rng.uniform(0, _SIZE, (40, 2)).tolist():  # Dust, so no frame is frozen.
                draw.ellipse((x, y, x + 2, y + 2), (112, 108, 104))
            yield np.asarray(image)


def _draw_roadway() -> Image.Image:
    rock = np.random.default_rng(0).integers(44, 74, (18, 32), np.uint8)
    image = Image.fromarray(rock).resize(_SIZE, Image.Resampling.BICUBIC).convert("RGB")
    draw = ImageDraw.Draw(image)
    for inset in (20, 95, 170):
        draw.arc((inset - 60, inset / 3, 700 - inset, 620), 180, 360, (96, 100, 108), 7)
    draw.rectangle((0, 305, 640, 360), (84, 76, 68))
    draw.polygon([(565, 0), (640, 0), (640, 320), (580, 310), (555, 170)], (26, 26, 30))
    draw.rectangle((425, 215, 505, 305), (54, 96, 140))
    draw.rounded_rectangle((190, 212, 560, 230), 4, (222, 176, 48))
    draw.rounded_rectangle((400, 290, 540, 316), 12, (34, 36, 40))
    draw.line((480, _ROD_Y, 570, _ROD_Y), _STEEL, 10)
    draw.rounded_rectangle((470, 162, 520, 214), 6, (222, 176, 48))
    for y in (326, 334, 342):
        draw.line((30, y, 220, y), (150, 156, 164), 6)
    return image


def _draw_step(draw: ImageDraw.ImageDraw, label: str, phase: float) -> None:
    """`phase` runs from 0 to 1 during the step."""
    swing = math.sin(6 * math.pi * phase)
    worker_x, hand, rod = 330.0, (350.0, 232.0), (280.0, float(_ROD_Y), 470.0)
    if label == "pull_rod":
        rod = 460 - 180 * phase, _ROD_Y, 470
        worker_x, hand = rod[0] - 45, (rod[0] + 5, _ROD_Y)
    elif label == "loosen_rod":
        worker_x, hand = 385 - 8 * swing, (445 - 32 * swing, 122.0)
    elif label == "unscrew_rod":
        worker_x, hand = 290 + 10 * swing, (345.0, _ROD_Y + 22 * swing)
    elif label == "put_down_rod":
        rod = 280 - 250 * phase, _ROD_Y + 128 * phase**2, 470 - 250 * phase
        worker_x, hand = rod[0] + 70, (rod[0] + 100, min(rod[1], 275))
    else:
        worker_x, hand, rod = 100 + 3 * swing, (118.0, 228.0), (462, _ROD_Y, 470)
    for side in (-12, 12):
        draw.line((worker_x + side, 225, worker_x + 1.4 * side, 312), (40, 56, 92), 18)
    draw.rounded_rectangle((worker_x - 26, 138, worker_x + 26, 232), 14, _ORANGE)
    draw.rectangle((worker_x - 26, 200, worker_x + 26, 208), (236, 236, 220))
    draw.ellipse((worker_x - 16, 102, worker_x + 16, 138), _SKIN)
    draw.pieslice((worker_x - 20, 92, worker_x + 20, 134), 180, 360, (250, 214, 60))
    draw.line((rod[0], rod[1], rod[2], rod[1]), _STEEL, 10)
    if label == "loosen_rod":
        draw.line((*hand, 450, _ROD_Y), (214, 60, 52), 9)
    draw.line((worker_x + 8, 152, *hand), _ORANGE, 14)
    draw.circle(hand, 9, (240, 240, 232))
