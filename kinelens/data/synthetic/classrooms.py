"""Synthetic classroom images with head boxes, for the detector's demo."""

import random
from pathlib import Path

from PIL import Image, ImageDraw

from kinelens.formats.boxes import AnnotatedImage, Box
from kinelens.formats.coco import write_coco

_WIDTH, _HEIGHT = 256, 144


def write_demo_classrooms(directory: Path, room_count: int = 20) -> None:
    """Write annotations.json, and a directory of three images per room."""
    images = []
    for room_index in range(room_count):
        rng, room_directory = random.Random(room_index), directory / f"room_{room_index:02}"
        room_directory.mkdir(parents=True)
        wall_color = tuple(rng.randint(130, 230) for _ in "RGB")
        images += [_draw_room(room_directory / f"{i}.png", wall_color, rng) for i in range(3)]
    write_coco(directory / "annotations.json", images)


def _draw_room(path: Path, wall_color: tuple[int, ...], rng: random.Random) -> AnnotatedImage:
    image, boxes = Image.new("RGB", (_WIDTH, _HEIGHT), wall_color), []
    draw = ImageDraw.Draw(image)
    for row_top, size in ((12, 16), (50, 20), (92, 25)):
        for column_left in rng.sample(range(8, _WIDTH - 40, 42), 4):
            left, top = column_left + rng.randint(0, 10), row_top + rng.randint(-5, 5)
            right, bottom = left + size, top + 1.15 * size
            shirt_color = tuple(rng.randint(0, 160) for _ in "RGB")
            draw.rounded_rectangle((left - 5, bottom - 2, right + 5, bottom + size), 5, shirt_color)
            draw.ellipse((left, top, right, bottom), "black")
            hairline = top + size * rng.uniform(0.3, 0.8)
            draw.ellipse((left + 3, hairline, right - 3, bottom), (235, 190, 160))
            boxes.append(Box("head", (left, top, right, bottom), ""))
    image.save(path)
    return AnnotatedImage(path, boxes, image.size)
