"""Dividing labelled intervals into the windows in which long recordings are analysed."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from kinelens.formats.clips import Clip

# Annotated boundaries are imprecise, so this margin around a segment is not used as idle time.
_IDLE_MARGIN_SECONDS = 0.25
_MAX_IDLE_TO_LABELLED_RATIO = 2
_PAUSE_PART_SECONDS = 30.0


def split_clip(clip: Clip, max_seconds: float) -> list[Clip]:
    """Divide `clip` into equal intervals of at most `max_seconds`."""
    start, end = clip.span
    count = math.ceil((end - start) / max_seconds)
    step = (end - start) / count
    return [replace(clip, start=start + i * step, end=start + (i + 1) * step) for i in range(count)]


def get_center_window(clip: Clip, seconds: float) -> Clip:
    start, end = clip.span
    margin = max(end - start - seconds, 0) / 2
    return replace(clip, start=start + margin, end=end - margin)


def generate_idle_clips(
    segments: list[Clip], durations: Mapping[Path, float], label: str, window_seconds: float
) -> list[Clip]:
    """Return clips of the time before, between and after each recording's segments.

    Each takes the group and split of the adjacent segment. A mostly idle recording is subsampled
    evenly, to bound the size of the cache.
    """
    segments_by_path = defaultdict(list)
    for segment in segments:
        segments_by_path[segment.path].append(segment)
    idle_clips = []
    for path, file_segments in segments_by_path.items():
        file_segments.sort(key=lambda clip: clip.start)
        sentinel = replace(file_segments[-1], start=durations[path], end=None)
        candidates, labelled_end = [], 0.0
        for segment in (*file_segments, sentinel):
            start, end = labelled_end + _IDLE_MARGIN_SECONDS, segment.start - _IDLE_MARGIN_SECONDS
            if end - start >= window_seconds / 2:
                gap = replace(segment, label=label, start=start, end=end)
                candidates += split_clip(gap, 3 * window_seconds)
            labelled_end = max(labelled_end, segment.span[1])
        max_seconds = _MAX_IDLE_TO_LABELLED_RATIO * _sum_seconds(file_segments)
        idle_clips += candidates[:: max(math.ceil(_sum_seconds(candidates) / max_seconds), 1)]
    return idle_clips


def subsample_pauses(pauses: list[Clip], segments: list[Clip]) -> list[Clip]:
    """Keep both ends of each pause, and an even sample of the rest as long as `segments`."""
    adjacent_clips, distant_clips = [], []
    for pause in pauses:
        first, *others = split_clip(pause, _PAUSE_PART_SECONDS)
        adjacent_clips += [first, *others[-1:]]
        distant_clips += others[:-1]
    stride = math.ceil(len(distant_clips) * _PAUSE_PART_SECONDS / _sum_seconds(segments))
    return adjacent_clips + distant_clips[:: max(stride, 1)]


def _sum_seconds(clips: list[Clip]) -> float:
    return sum(clip.span[1] - clip.start for clip in clips)
