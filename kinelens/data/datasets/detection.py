"""The detector's training data: random multi-scale crops of images with head boxes."""

import random
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageOps
from torch import Tensor
from torch.utils.data import Dataset

from kinelens.data.datasets.sampler import BatchPlan
from kinelens.data.transforms.camera import degrade_image, generate_distractors, jitter_color
from kinelens.detection.boxes import (
    Boxes,
    as_boxes,
    assign_faces,
    compute_centers,
    compute_sizes,
    contains_centers,
    estimate_head_boxes,
    make_square_boxes,
)
from kinelens.detection.finder import compute_input_size
from kinelens.media.images import read_rgb
from kinelens.networks.student_finder import FACE_TO_HEAD

# The corners of a typical face and upper body, as fractions of the head box.
_HEAD_TO_FACE = ((0.21, 0.3), (0.79, 0.92))
_HEAD_TO_BODY = ((-0.25, 0.0), (1.25, 1.6))
_INCOMPLETE_FRACTION = 0.15
_MIN_HEAD_SIZE = 13.0  # Of a crop's median head, in pixels.


class Annotation(IntEnum):
    """The boxes that were annotated for a person. The others are estimated from them."""

    HEAD = 0
    FACE = 1
    FACE_AND_BODY = 2
    BODY = 3


@dataclass(frozen=True)
class Scene:
    """An image's targets, one row per person.

    Args:
        boxes: The face, body and head boxes, shaped (N, 3, 4).
        annotations: Each person's `Annotation`.
        crowd_boxes: The areas that may hold people who have no row.
    """

    path: Path
    boxes: Boxes
    annotations: np.ndarray
    crowd_boxes: Boxes

    @classmethod
    def from_heads(cls, path: Path, heads: Boxes) -> Scene:
        """Every head in the image has a box."""
        boxes = [_map_boxes(heads, _HEAD_TO_FACE), _map_boxes(heads, _HEAD_TO_BODY), heads]
        return cls(path, np.stack(boxes, axis=1), np.full(len(heads), Annotation.HEAD), heads[:0])

    @classmethod
    def from_bodies(cls, path: Path, bodies: Boxes, groups: Boxes, faces: Boxes) -> Scene:
        """Some people may have no box. `groups` are boxes around several people."""
        face_indices = assign_faces(bodies, faces)
        faceless_bodies = np.delete(bodies, list(face_indices), axis=0)
        annotations = np.repeat(
            [Annotation.FACE, Annotation.BODY], [len(faces), len(faceless_bodies)]
        )
        annotations[list(face_indices.values())] = Annotation.FACE_AND_BODY
        faces = np.concatenate([faces, estimate_head_boxes(faceless_bodies)])
        heads = _map_boxes(faces, FACE_TO_HEAD)
        all_bodies = _map_boxes(heads, _HEAD_TO_BODY)
        all_bodies[list(face_indices.values())] = bodies[list(face_indices)]
        all_bodies[annotations == Annotation.BODY] = faceless_bodies
        surroundings = make_square_boxes(compute_centers(faces), 7 * compute_sizes(faces))
        boxes = np.stack([faces, all_bodies, heads], axis=1)
        return cls(path, boxes, annotations, np.concatenate([surroundings, groups]))

    @property
    def heads(self) -> Boxes:
        return self.boxes[:, 2]

    @property
    def is_complete(self) -> bool:
        """Whether every head has an annotated box."""
        return not len(self.crowd_boxes)


class SceneBatch(NamedTuple):
    """Crops, or one whole image.

    Args:
        pixels: uint8 RGB, shaped (B, 3, H, W).
        targets: NaN-padded rows (B, N, 13) of face, body and head boxes, and the `Annotation`.
        crowd_mask: (B, H, W), true within `Scene.crowd_boxes`.
        ids: For a whole image, its index in the split.
        scale: For a whole image, the factors by which its width and height were resized.
    """

    pixels: Tensor
    targets: Tensor
    crowd_mask: Tensor
    ids: list[int]
    scale: tuple[float, float] = (1.0, 1.0)


class WholeScenes(Dataset[SceneBatch]):
    """Yields one image per batch, resized as `StarterFinder` resizes it."""

    def __init__(self, scenes: list[Scene]) -> None:
        self._scenes = scenes

    def __getitem__(self, plan: BatchPlan) -> SceneBatch:
        scene = self._scenes[plan.ids[0]]
        image = read_rgb(scene.path)
        size = compute_input_size(*image.size, plan.shape.size)
        scale = (size[0] / image.width, size[1] / image.height)
        image, crowd_mask = image.resize(size, Image.Resampling.BILINEAR), np.zeros(size[::-1])
        sample = _Sample(image, scene.boxes * (scale * 2), scene.annotations, crowd_mask)
        return SceneBatch(*_stack_samples([sample]), plan.ids, scale)


class SceneCrops(Dataset[SceneBatch]):
    """Yields augmented crops. They depend on the plan's seed, and not on its item indices.

    Args:
        inference_size: The `size` at which the detector will run.
    """

    def __init__(self, scenes: list[Scene], inference_size: int) -> None:
        self._scenes, self._inference_size = scenes, inference_size
        # A crowded image has more to learn from. Incomplete images share a fixed fraction.
        is_complete = np.array([scene.is_complete for scene in scenes])
        weights = np.sqrt([len(scene.heads) + 2 for scene in scenes]) * is_complete
        weights *= (1 - _INCOMPLETE_FRACTION) / max(float(weights.sum()), 1)
        weights[~is_complete] = _INCOMPLETE_FRACTION / max(int((~is_complete).sum()), 1)
        self._cumulative_weights = weights.cumsum().tolist()

    def __getitem__(self, plan: BatchPlan) -> SceneBatch:
        rng = random.Random(plan.seed)
        scenes = rng.choices(self._scenes, cum_weights=self._cumulative_weights, k=len(plan.ids))
        samples = [self._crop_scene(scene, plan.shape.size, rng) for scene in scenes]
        return SceneBatch(*_stack_samples(samples), [])

    def _crop_scene(self, scene: Scene, size: int, rng: random.Random) -> _Sample:
        image = read_rgb(scene.path)
        input_width, _ = compute_input_size(*image.size, self._inference_size)
        window = _sample_window(scene.heads, image.size, input_width / image.width, size, rng)
        top_left, scale = np.tile(window[:2], 2), np.tile(size / (window[2:] - window[:2]), 2)
        boxes, crowd_boxes, image_box = (
            (edges - top_left) * scale
            for edges in (scene.boxes, scene.crowd_boxes, (0, 0, *image.size))
        )
        image = image.crop(tuple(window.tolist())).resize((size, size), Image.Resampling.BILINEAR)
        image_mask = _draw_mask(image_box[None], size)
        if image_mask.getextrema() != (255, 255):
            image = Image.composite(image, generate_distractors(size, rng), image_mask)
        crowd_mask = np.minimum(np.asarray(_draw_mask(crowd_boxes, size)), np.asarray(image_mask))
        if rng.random() < 0.5:
            image, crowd_mask = ImageOps.mirror(image), crowd_mask[:, ::-1]
            boxes = boxes[..., [2, 1, 0, 3]] * (-1, 1, -1, 1) + (size, 0) * 2
        # A head whose center is just outside the crop still reaches into it.
        is_near = contains_centers(as_boxes([-24, -24, size + 24, size + 24]), boxes[:, 2])[0]
        if rng.random() < 0.6:
            image = jitter_color(image, rng)
        if rng.random() < 0.5 and is_near.any():
            image = degrade_image(image, 0.7 * compute_sizes(boxes[is_near, 0]).min(), rng)
        return _Sample(image, boxes[is_near], scene.annotations[is_near], crowd_mask)


class _Sample(NamedTuple):
    image: Image.Image
    boxes: Boxes
    annotations: np.ndarray
    crowd_mask: np.ndarray


def _stack_samples(samples: list[_Sample]) -> tuple[Tensor, Tensor, Tensor]:
    row_count = max(1, *(len(sample.boxes) for sample in samples))
    targets = np.full((len(samples), row_count, 13), np.nan, np.float32)
    for rows, (_, boxes, annotations, _) in zip(targets, samples, strict=True):
        rows[: len(boxes)] = np.column_stack([boxes.reshape(-1, 12), annotations])
    pixels = torch.from_numpy(np.stack([np.asarray(sample.image) for sample in samples]))
    crowd_mask = np.stack([sample.crowd_mask for sample in samples]) > 128
    return pixels.movedim(-1, 1), torch.from_numpy(targets), torch.from_numpy(crowd_mask)


def _sample_window(
    heads: Boxes, image_size: tuple[int, int], scale: float, crop_size: int, rng: random.Random
) -> Boxes:
    """Return a window in integer pixels, usually around a head and near the inference `scale`."""
    smallest_scale, largest_scale = 0.4 * scale, 1.3 * scale
    center = np.array([rng.uniform(0, length) for length in image_size])
    if len(heads):
        smallest_scale = max(smallest_scale, _MIN_HEAD_SIZE / np.median(compute_sizes(heads)))
        largest_scale = max(largest_scale, 1.5 * smallest_scale)
        center = center if rng.random() < 0.2 else compute_centers(rng.choice(heads))
    scale = smallest_scale * (largest_scale / smallest_scale) ** rng.random()
    extent = np.array([1.2 ** rng.uniform(-1, 1), 1]) * crop_size / scale
    top_left = center - extent * (rng.uniform(0.1, 0.9), rng.uniform(0.1, 0.9))
    slack = image_size - extent
    top_left = top_left.clip(
        np.minimum(slack, 0) - 0.05 * extent, np.maximum(slack, 0) + 0.05 * extent
    )
    return np.concatenate([top_left.round(), top_left.round() + np.ceil(extent)])


def _map_boxes(boxes: Boxes, corners: tuple[tuple[float, float], ...]) -> Boxes:
    """Return the boxes whose `corners` are given as fractions of `boxes`."""
    return np.tile(boxes[:, :2], 2) + np.ravel(corners) * np.tile(boxes[:, 2:] - boxes[:, :2], 2)


def _draw_mask(boxes: Boxes, size: int) -> Image.Image:
    mask = Image.new("L", (size, size))
    draw = ImageDraw.Draw(mask)
    for box in boxes.round().tolist():
        draw.rectangle(box, 255)
    return mask
