"""A synthetic classroom in which each student is a square whose color encodes their behaviour.

The fake models classify colors, so the expected output is known. Like a real detector,
`ColorFinder` misses lowered heads.
"""

import numpy as np
from PIL import Image
from scipy import ndimage

from kinelens.analysis.lesson.models import CropClassifier, LessonModels
from kinelens.detection.boxes import as_boxes
from kinelens.detection.finder import Finder, Students
from kinelens.inference.lesson_setup import read_lesson_settings
from kinelens.media.writing import write_video
from kinelens.runs.config_files import CONFIG_DIRECTORY

COLORS = {
    "looking_up": (240, 20, 20),
    "reading": (20, 20, 240),
    "turning": (20, 240, 20),
    "standing": (240, 240, 20),
}
SIZE, HEAD_RADIUS = (384, 216), 6
SEATS = [(x, y) for y in (150, 80) for x in (90, 150, 210, 270)]
RULES = read_lesson_settings().rules
WCA = read_lesson_settings([CONFIG_DIRECTORY / "wca.yaml"]).rules


def _match_colors(pixels):
    return np.abs(pixels[..., None, :].astype(int) - list(COLORS.values())).max(axis=-1) < 70


class ColorFinder(Finder):
    def __init__(self, every_seconds: float = 0.0):
        self.every_seconds, self.call_count = every_seconds, 0

    def find(self, image):
        self.call_count += 1
        masks = np.delete(_match_colors(image), list(COLORS).index("reading"), axis=2)
        blobs = ndimage.find_objects(ndimage.label(masks.any(axis=2))[0])
        heads = as_boxes([(x.start, y.start, x.stop, y.stop) for y, x in blobs])
        heads = heads[(heads[:, 2:] - heads[:, :2]).min(axis=1) > 5]
        boxes = heads + np.array([-9, -6, 9, 14]) * image.shape[1] / SIZE[0]
        return Students(boxes, heads, np.ones(len(heads), bool))


def _classify_colors(crops):
    votes = _match_colors(crops[:, 5:10, 6:10]).mean(axis=(1, 2))
    votes = np.column_stack([votes, votes.max(axis=1) < 0.2]) + 0.001
    return (votes / votes.sum(axis=1, keepdims=True)).astype(np.float32)


def create_models(every_seconds=0.0, with_expressions=False, names=tuple(COLORS)):
    expression = CropClassifier(
        lambda crops: np.tile([0.9, 0.1], (len(crops), 1)), ["happiness", "anger"], 8
    )
    behaviour = CropClassifier(_classify_colors, [*names, "empty"], 16)
    return LessonModels(
        ColorFinder(every_seconds), behaviour, expression if with_expressions else None
    )


def draw_classroom(behaviours_by_position, room=0, shift=(0, 0), zoom=1.0):
    """`behaviours_by_position` maps (x, y) to a behaviour. `room` seeds the background texture."""
    texture = np.random.default_rng(room).integers(70, 170, (54, 96), dtype=np.uint8)
    image = np.array(Image.fromarray(texture).resize(SIZE, Image.Resampling.BICUBIC).convert("RGB"))
    for (x, y), label in behaviours_by_position.items():
        image[y - HEAD_RADIUS : y + HEAD_RADIUS, x - HEAD_RADIUS : x + HEAD_RADIUS] = COLORS[label]
    left, top = np.multiply(SIZE, (1 - 1 / zoom) / 2) - shift
    matrix = (1 / zoom, 0, left, 0, 1 / zoom, top)
    return np.array(Image.fromarray(image).transform(SIZE, Image.Transform.AFFINE, matrix))


def write_lesson_video(path, images, add_noise=True, size=SIZE):
    """Each image lasts two seconds, which is one sample. Black images get no sensor noise."""
    rng = np.random.default_rng(0)

    def generate_frames():
        for image in images:
            noise = rng.integers(0, 14, (54, 96, 1), dtype=np.uint8).repeat(4, 0).repeat(4, 1)
            frame = Image.fromarray(image + noise * (add_noise and bool(image.any())))
            yield from [np.asarray(frame.resize(size, Image.Resampling.NEAREST))] * 2

    write_video(path, generate_frames(), 1, g="2", preset="ultrafast")
    return path


def fill_seats(behaviour="looking_up"):
    return dict.fromkeys(SEATS, behaviour)
