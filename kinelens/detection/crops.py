"""Cropping students and faces from an image.

Crops depend on the head box only: the shape of an annotated body box leaks its label.
"""

import random

import numpy as np
from PIL import Image

from kinelens.detection.boxes import (
    Boxes,
    as_boxes,
    compute_center_distances,
    compute_centers,
    compute_sizes,
    contains_centers,
    make_square_boxes,
)
from kinelens.media.frame import Pixels

EMPTY = "empty"
"""The class of a crop with no student at its center."""

# In face sizes. The crop includes a raised hand and the desk.
_STUDENT_CROP_SIZE, _STUDENT_CROP_OFFSET = 4.0, 0.3
_FACE_CROP_SIZE = 1.1  # Matches FERPlus's crops.


def crop_students(image: Image.Image, heads: Boxes, size: int) -> Pixels:
    """Return RGB crops (N, size, size, 3), padded with black outside the image."""
    head_sizes = compute_sizes(heads)
    centers = compute_centers(heads) + np.outer(head_sizes, (0, _STUDENT_CROP_OFFSET))
    return _crop_boxes(image, make_square_boxes(centers, _STUDENT_CROP_SIZE * head_sizes), size)


def crop_faces(image: Image.Image, heads: Boxes, size: int) -> Pixels:
    boxes = make_square_boxes(compute_centers(heads), _FACE_CROP_SIZE * compute_sizes(heads))
    return _crop_boxes(image, boxes, size)


def _crop_boxes(image: Image.Image, boxes: Boxes, size: int) -> Pixels:
    crops = np.empty((len(boxes), size, size, 3), np.uint8)
    for crop, (left, top, right, bottom) in zip(crops, boxes.round().tolist(), strict=True):
        patch = image.crop((left, top, max(right, left + 1), max(bottom, top + 1)))
        crop[:] = np.asarray(patch.resize((size, size), Image.Resampling.BILINEAR))
    return crops


def sample_background_boxes(boxes: Boxes, heads: Boxes, size: tuple[int, int], seed: str) -> Boxes:
    """Sample head-sized squares that contain no student, at random offsets from `heads`."""
    if not len(heads):
        return heads
    rng = np.random.default_rng(random.Random(seed).getrandbits(32))
    anchors = heads[rng.integers(len(heads), size=40)]
    sizes = compute_sizes(anchors)
    offsets = rng.normal(size=(len(anchors), 2)) * rng.choice([2, 2, 4, 10], (len(anchors), 1))
    candidates = make_square_boxes(compute_centers(anchors) + offsets * sizes[:, None], sizes)
    is_background = compute_center_distances(candidates, heads).min(axis=1) > 1.6
    is_background &= ~contains_centers(boxes, candidates).any(axis=0)
    return candidates[is_background & contains_centers(as_boxes([0, 0, *size]), candidates)[0]]
