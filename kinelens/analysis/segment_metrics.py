"""Edit score and segmental F1 (Lea and others 2017) of per-frame labels."""

from collections.abc import Sequence

import numpy as np

from kinelens.analysis.ground_truth import F1_OVERLAPS, compute_segmental_f1
from kinelens.analysis.recording.model import Span
from kinelens.analysis.recording.viterbi import run_length_encode

F1_NAMES = {f"f1_{round(100 * min_iou)}": min_iou for min_iou in F1_OVERLAPS}


def compute_segment_metrics(
    predicted_labels: np.ndarray, labels: np.ndarray, sequence_starts: Sequence[int]
) -> dict[str, float]:
    """Score class indices (N,). The edit score is the mean over sequences; F1 pools them."""
    predicted_spans: list[Span] = []
    true_spans: list[Span] = []
    edit_scores = []
    for start, stop in zip(sequence_starts, [*sequence_starts[1:], len(labels)], strict=True):
        label_sequences = []
        for indices, spans in ((predicted_labels, predicted_spans), (labels, true_spans)):
            runs = list(run_length_encode(indices[start:stop]))
            spans += [Span(str(index), start + first, start + end) for index, first, end in runs]
            label_sequences.append(np.array([index for index, _, _ in runs]))
        edit_scores.append(
            1 - _compute_edit_distance(*label_sequences) / max(map(len, label_sequences))
        )
    return {
        "edit_score": float(np.mean(edit_scores)),
        **{
            name: compute_segmental_f1(predicted_spans, true_spans, min_iou)
            for name, min_iou in F1_NAMES.items()
        },
    }


def _compute_edit_distance(source: np.ndarray, target: np.ndarray) -> int:
    """Levenshtein distance, one vectorized row at a time."""
    row = offsets = np.arange(len(target) + 1)
    for symbol in source:
        row = np.r_[row[0] + 1, np.minimum(row[1:] + 1, row[:-1] + (target != symbol))]
        row = np.minimum.accumulate(row - offsets) + offsets  # Insertions.
    return int(row[-1])
