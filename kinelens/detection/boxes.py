"""Geometry of bounding boxes, which are rows of (left, top, right, bottom)."""

import numpy as np
from numpy.typing import NDArray

Boxes = NDArray[np.float64]

# A seated student's face size and its offset from the top of their box, in box widths.
_FACE_SIZE, _FACE_OFFSET = 0.4, 0.42
NMS_IOU = 0.35


def as_boxes(rows: object) -> Boxes:
    return np.asarray(rows, np.float64).reshape(-1, 4)


def compute_centers(boxes: Boxes) -> NDArray[np.float64]:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def compute_sizes(boxes: Boxes) -> NDArray[np.float64]:
    """Return sqrt(width × height) of each box."""
    return np.sqrt((boxes[..., 2:] - boxes[..., :2]).clip(min=0).prod(axis=-1))


def make_square_boxes(centers: NDArray[np.float64], sizes: NDArray[np.float64]) -> Boxes:
    half_sizes = np.asarray(sizes)[..., None] / 2
    return np.concatenate([centers - half_sizes, centers + half_sizes], axis=-1)


def compute_iou(boxes_a: Boxes, boxes_b: Boxes) -> NDArray[np.float64]:
    """Return the pairwise intersection over union, shaped (len(boxes_a), len(boxes_b))."""
    top_left = np.maximum(boxes_a[:, None, :2], boxes_b[:, :2])
    bottom_right = np.minimum(boxes_a[:, None, 2:], boxes_b[:, 2:])
    intersection = (bottom_right - top_left).clip(min=0).prod(axis=2)
    union = compute_sizes(boxes_a)[:, None] ** 2 + compute_sizes(boxes_b) ** 2 - intersection
    return intersection / union.clip(min=1e-9)


def compute_center_distances(boxes_a: Boxes, boxes_b: Boxes) -> NDArray[np.float64]:
    """Return the pairwise center distances, normalized by each pair's mean box size."""
    offsets = compute_centers(boxes_a)[:, None] - compute_centers(boxes_b)
    mean_sizes = (compute_sizes(boxes_a)[:, None] + compute_sizes(boxes_b)) / 2
    return np.linalg.norm(offsets, axis=2) / mean_sizes.clip(min=1e-9)


def contains_centers(boxes_a: Boxes, boxes_b: Boxes) -> NDArray[np.bool_]:
    """Return whether each of `boxes_a` contains the center of each of `boxes_b`."""
    centers = compute_centers(boxes_b)
    is_inside = (boxes_a[:, None, :2] <= centers) & (centers <= boxes_a[:, None, 2:])
    return is_inside[..., 0] & is_inside[..., 1]


def solve_assignment(affinity: NDArray[np.float64]) -> dict[int, int]:
    """Map rows to columns one to one, maximizing total affinity. Only positive entries match."""
    if not (affinity > 0).any():
        return {}
    from scipy.optimize import linear_sum_assignment  # Slow to import, and a still needs none.

    pairs = zip(*linear_sum_assignment(affinity.clip(min=0), maximize=True), strict=True)
    return {int(row): int(column) for row, column in pairs if affinity[row, column] > 0}


def match_boxes(true_boxes: Boxes, detected_boxes: Boxes, min_iou: float = 0.3) -> dict[int, int]:
    iou = compute_iou(true_boxes, detected_boxes)
    return solve_assignment(np.where(iou >= min_iou, iou, 0))


def select_detections(
    candidates: np.ndarray, threshold: float
) -> tuple[NDArray[np.float64], Boxes, Boxes, Boxes]:
    """Apply the score `threshold` and non-maximum suppression to a detector's candidates.

    Each of `candidates` (N, 14) has a student and a face logit, and the boxes of the face, the
    body and the whole head. Returns those four, with probabilities for logits, by descending score.
    """
    scores = (1 + np.tanh(candidates[:, :2].astype(np.float64) / 2)) / 2  # The sigmoid.
    indices = np.flatnonzero(scores[:, 0] >= threshold)
    indices = indices[np.argsort(-scores[indices, 0], kind="stable")]
    heads, boxes, full_heads = map(as_boxes, np.split(candidates[:, 2:], 3, axis=1))
    rows = []
    while len(indices):
        rows.append(indices[0])
        iou = compute_iou(full_heads[indices[:1]], full_heads[indices[1:]])[0]
        indices = indices[1:][iou <= NMS_IOU]
    return scores[rows], heads[rows], boxes[rows], full_heads[rows]


def estimate_head_boxes(boxes: Boxes) -> Boxes:
    """Return the typical face box within each body box, for students with no detected face."""
    widths = np.minimum(boxes[:, 2] - boxes[:, 0], boxes[:, 3] - boxes[:, 1])
    centers = np.stack([compute_centers(boxes)[:, 0], boxes[:, 1] + _FACE_OFFSET * widths], axis=1)
    return make_square_boxes(centers, _FACE_SIZE * widths)


def assign_faces(boxes: Boxes, faces: Boxes) -> dict[int, int]:
    """Map each body box to the face nearest its typical position: it may contain several."""
    distances = compute_center_distances(estimate_head_boxes(boxes), faces)
    return solve_assignment((1.5 - distances) * contains_centers(boxes, faces))
