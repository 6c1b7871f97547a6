"""Synthetic faces for the demo, whose classes differ in the mouth, eyes and brows."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

DEMO_EXPRESSIONS = ("happiness", "neutral", "sadness", "surprise")
_IMAGE_SIZE = 96


def write_demo_faces(directory: Path, person_count: int = 100) -> None:
    """Every synthetic identity appears once in each class directory."""
    for label in DEMO_EXPRESSIONS:
        (directory / label).mkdir(parents=True)
        for person_index in range(person_count):
            image = _draw_face(label, np.random.default_rng(person_index))
            image.save(directory / label / f"face_g{person_index:03}_.png")


def _draw_face(label: str, rng: np.random.Generator) -> Image.Image:
    background, skin_color, line_color = (
        int(rng.integers(*bounds)) for bounds in ((20, 120), (150, 240), (0, 70))
    )
    x, y, mouth_radius = (int(value) for value in rng.integers((44, 44, 14), (53, 53, 21)))
    image = Image.new("L", (_IMAGE_SIZE, _IMAGE_SIZE), background)
    draw = ImageDraw.Draw(image)
    draw.ellipse((x - 38, y - 46, x + 38, y + 46), fill=skin_color)
    eye_radius = {"surprise": 7, "happiness": 2}.get(label, 4)
    for sign in (-1, 1):
        eye_x = x + 16 * sign
        draw.ellipse(
            (eye_x - 6, y - 10 - eye_radius, eye_x + 6, y - 10 + eye_radius), fill=line_color
        )
        inner_brow_y = y - 16 - eye_radius - 7 * (label == "sadness")
        draw.line(
            (eye_x - 8 * sign, inner_brow_y, eye_x + 8 * sign, y - 16 - eye_radius), line_color, 3
        )
    if label == "surprise":
        draw.ellipse((x - 8, y + 14, x + 8, y + 34), fill=line_color)
    elif label == "neutral":
        draw.line((x - mouth_radius, y + 24, x + mouth_radius, y + 24), line_color, 4)
    else:
        top, angles = (8, (0, 180)) if label == "happiness" else (19, (180, 360))
        draw.arc(
            (x - mouth_radius, y + top, x + mouth_radius, y + top + 22), *angles, line_color, 4
        )
    return image
