"""Scoring a detector's boxes against annotated ones, as in PASCAL VOC."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinelens.detection.boxes import Boxes, compute_iou

MIN_IOU = 0.5
# A missed student biases a lesson's score, while the behaviour model rejects most false boxes.
_RECALL_WEIGHT = 4.0  # β² of the F-score.


class ImageDetections(NamedTuple):
    """One image's detections, by descending score. `true_count` is its number of annotations."""

    scores: NDArray[np.float64]
    boxes: Boxes
    is_matched: NDArray[np.bool_]
    true_count: int


def match_detections(
    scores: NDArray[np.float64], boxes: Boxes, true_boxes: Boxes, min_iou: float = MIN_IOU
) -> ImageDetections:
    """In order of descending `scores`, each box takes the free true box of the highest IoU."""
    iou, is_matched = compute_iou(boxes, true_boxes), np.zeros(len(boxes), bool)
    for index, row in enumerate(iou):
        if row.max(initial=0) >= min_iou:
            is_matched[index] = True
            iou[:, row.argmax()] = 0
    return ImageDetections(scores, boxes, is_matched, len(true_boxes))


class PrecisionRecallCurve:
    """The detections of several images, pooled."""

    def __init__(self, images: Sequence[ImageDetections]) -> None:
        scores = np.concatenate([image.scores for image in images])
        order = np.argsort(-scores, kind="stable")
        self._scores = scores[order]
        self._is_matched = np.concatenate([image.is_matched for image in images])[order]
        self._true_count = sum(image.true_count for image in images)

    def compute_metrics(self, threshold: float) -> dict[str, float]:
        """`accuracy` is TP / (TP + FP + FN). `ap` does not depend on `threshold`."""
        detection_count = int((self._scores >= threshold).sum())
        match_count = int(self._is_matched[:detection_count].sum())
        total_count = detection_count + self._true_count
        precisions = self._is_matched.cumsum() / np.arange(1, len(self._scores) + 1)
        envelope = np.maximum.accumulate(precisions[::-1])[::-1]
        return {
            "ap": float(envelope[self._is_matched].sum()) / max(self._true_count, 1),
            "recall": match_count / max(self._true_count, 1),
            "precision": match_count / max(detection_count, 1),
            "f1": 2 * match_count / max(total_count, 1),
            "accuracy": match_count / max(total_count - match_count, 1),
        }

    def find_best_threshold(self) -> float | None:
        """Return the threshold of the highest F2 score; None without a match."""
        if not self._is_matched.any():
            return None
        detection_counts = np.arange(1, len(self._scores) + 1)
        f_scores = self._is_matched.cumsum() / (
            _RECALL_WEIGHT * self._true_count + detection_counts
        )
        index = int(f_scores.argmax())
        # Halfway to the next score, so that rounding cannot drop the last detection.
        return float(np.append(self._scores, 0)[index : index + 2].mean())
