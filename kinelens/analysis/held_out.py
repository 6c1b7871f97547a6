"""A model's frame accuracy on held-out segments, and its difference from another model's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from kinelens.analysis.labelling import merge_intervals
from kinelens.analysis.recording.model import TimeRange
from kinelens.analysis.recording.predictor import AnyPredictor
from kinelens.analysis.timeline import make_timeline
from kinelens.formats.clips import Clip

_STEP_SECONDS = 0.2
_CONTEXT_SECONDS = 30.0


@dataclass(frozen=True)
class HeldOutScores:
    """`is_correct` has one value per 0.2 s, and `clip_indices` the clip that each belongs to."""

    clips: Sequence[Clip]
    clip_indices: NDArray[np.int64]
    is_correct: NDArray[np.bool_]

    @property
    def accuracy(self) -> float:
        return round(float(self.is_correct.mean()), 4)

    @property
    def seconds(self) -> float:
        return round(len(self.is_correct) * _STEP_SECONDS, 1)

    def select_clips(self, clips: Sequence[Clip]) -> HeldOutScores:
        selected_clips = set(clips)
        mask = np.array([clip in selected_clips for clip in self.clips])[self.clip_indices]
        return replace(self, clip_indices=self.clip_indices[mask], is_correct=self.is_correct[mask])

    def compute_recalls(self) -> dict[str, float]:
        labels = np.array([clip.label for clip in self.clips])[self.clip_indices]
        return {
            str(label): round(float(self.is_correct[labels == label].mean()), 4)
            for label in np.unique(labels)
        }


def score_held_out_clips(predictor: AnyPredictor, clips: Sequence[Clip]) -> HeldOutScores:
    """Score the timeline of the footage around `clips`. No time is left uncertain."""
    rows = {}
    for path in dict.fromkeys(clip.path for clip in clips):
        intervals = merge_intervals(
            (max(clip.start - _CONTEXT_SECONDS, 0), clip.span[1] + _CONTEXT_SECONDS)
            for clip in clips
            if clip.path == path
        )
        timelines = (
            make_timeline(path, predictor, min_confidence=0, time_range=TimeRange(*interval))
            for interval in intervals
        )
        rows[path] = [row[1:4] for timeline in timelines for row in timeline.rows()]
    masks = []
    for clip in clips:
        step_count = max(round((clip.span[1] - clip.start) / _STEP_SECONDS), 1)
        times = np.linspace(*clip.span, 2 * step_count + 1)[1::2]
        masks.append(mask := np.zeros(step_count, bool))
        for start, end, label in rows[clip.path]:
            if label == clip.label and start < clip.span[1] and end > clip.start:
                mask |= (start <= times) & (times < end)
    clip_indices = np.repeat(np.arange(len(clips)), [len(mask) for mask in masks])
    return HeldOutScores(clips, clip_indices, np.concatenate(masks))
