"""The detector's loss, training crops and metrics."""

from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from kinelens.data.datasets.detection import Annotation, Scene, SceneCrops
from kinelens.data.datasets.sampler import BatchPlan, BatchShape
from kinelens.detection.boxes import as_boxes, compute_centers, select_detections
from kinelens.detection.metrics import PrecisionRecallCurve, match_detections
from kinelens.networks.finder_loss import compute_finder_losses
from kinelens.networks.student_finder import decode_maps
from tests.classroom import COLORS, ColorFinder, draw_classroom, fill_seats


def test_minimizing_the_loss_recovers_the_targets():
    faces = as_boxes([[20, 20, 36, 40], [70, 50, 110, 100]])
    boxes = np.hstack(
        [faces, faces + np.array([-15, -8, 12, 30]), faces + np.array([-5, -9, 5, 3])]
    )
    annotations = [Annotation.FACE_AND_BODY] * 2
    targets = torch.tensor(np.column_stack([boxes, annotations]), dtype=torch.float32)[None]
    maps = torch.zeros(1, 14, 16, 16, requires_grad=True)
    optimizer = torch.optim.Adam([maps], 0.05)
    for step in range(120):
        optimizer.param_groups[0]["lr"] = 0.1 * (1 - step / 120)
        optimizer.zero_grad()
        losses = compute_finder_losses(maps, targets, torch.zeros(1, 128, 128, dtype=bool))
        sum(losses.values()).backward()
        optimizer.step()
    candidates = torch.cat(decode_maps(maps.detach()), dim=-1).flatten(0, 2).numpy()
    scores, *detected_boxes = select_detections(candidates, 0.6)
    assert np.sort(np.hstack(detected_boxes), axis=0) == pytest.approx(boxes, abs=2)
    assert (scores[:, 1] > 0.5).all()


def test_a_crop_without_heads_only_lowers_the_scores():
    maps = torch.zeros(1, 14, 4, 4, requires_grad=True)
    targets, crowd_mask = torch.full((1, 1, 13), torch.nan), torch.zeros(1, 32, 32, dtype=bool)
    sum(compute_finder_losses(maps, targets, crowd_mask).values()).backward()
    assert (maps.grad[:, 0] > 0).all()
    assert (maps.grad[:, 1:] == 0).all()


def test_augmentation_transforms_boxes_with_the_image(monkeypatch):
    for name in ("jitter_color", "degrade_image"):
        monkeypatch.setattr(f"kinelens.data.datasets.detection.{name}", lambda image, *_: image)
    pixels = draw_classroom(fill_seats())
    Image.fromarray(pixels).save("room.png")
    students = ColorFinder().find(pixels)
    scene = Scene.from_bodies(Path("room.png"), students.boxes, as_boxes([]), students.heads)
    batch, colors = SceneCrops([scene], 512)[BatchPlan([0] * 60, BatchShape(60, 1, 96), 0)], []
    for image, targets in zip(batch.pixels, batch.targets, strict=True):
        centers = compute_centers(targets[:, :4].numpy())
        visible_centers = centers[((centers > 0) & (centers < 95)).all(axis=1)].astype(int)
        colors += [image[:, y, x].tolist() for x, y in visible_centers]
    assert len(colors) > 20
    assert np.abs(np.subtract(colors, COLORS["looking_up"])).max() < 10


def test_metrics_count_a_duplicate_as_false():
    true_boxes = as_boxes([[0, 0, 10, 10], [20, 0, 30, 10], [40, 0, 50, 10], [60, 0, 70, 10]])
    boxes = as_boxes([[0, 0, 10, 10], [1, 0, 11, 10], [20, 0, 30, 10], [46, 0, 56, 10]])
    image = match_detections(np.array([0.9, 0.8, 0.7, 0.3]), boxes, true_boxes)
    assert image.is_matched.tolist() == [True, False, True, False]
    curve = PrecisionRecallCurve([image])
    assert curve.compute_metrics(0.4) == pytest.approx(
        {"ap": (1 + 2 / 3) / 4, "recall": 0.5, "precision": 2 / 3, "f1": 4 / 7, "accuracy": 0.4}
    )
    assert curve.find_best_threshold() == pytest.approx(0.5)
