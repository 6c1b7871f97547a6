"""Synthetic student crops for the demo, whose classes differ in head and arm pose."""

import random
from pathlib import Path

from PIL import Image, ImageDraw

from kinelens.detection.crops import EMPTY

DEMO_BEHAVIOURS = (EMPTY, "looking_up", "raising_hand", "reading")
_IMAGE_SIZE = 96


def write_demo_students(directory: Path, seat_count: int = 60) -> None:
    """Every synthetic seat appears once in each class directory."""
    for label in DEMO_BEHAVIOURS:
        (directory / label).mkdir(parents=True)
        for seat in range(seat_count):
            _draw_student(label, random.Random(seat)).save(
                directory / label / f"seat_g{seat:03}_.png"
            )


def _draw_student(label: str, rng: random.Random) -> Image.Image:
    background, shirt_color = (
        tuple(rng.randint(*bounds) for _ in "RGB") for bounds in ((150, 230), (0, 160))
    )
    x, skin_color = rng.randint(42, 54), (235, 190, 160)
    image = Image.new("RGB", (_IMAGE_SIZE, _IMAGE_SIZE), background)
    draw = ImageDraw.Draw(image)
    if label != EMPTY:
        top = 42 if label == "reading" else 24
        draw.rounded_rectangle((x - 20, 52, x + 20, 90), 8, shirt_color)
        draw.ellipse((x - 13, top, x + 13, top + 30), "black")
        draw.ellipse(
            (x - 10, top + (23 if label == "reading" else 7), x + 10, top + 30), skin_color
        )
    if label == "raising_hand":
        draw.line((x + 20, 60, x + 26, 14), shirt_color, 8)
    draw.rectangle((0, 78, _IMAGE_SIZE, _IMAGE_SIZE), (150, 105, 60))
    return image
