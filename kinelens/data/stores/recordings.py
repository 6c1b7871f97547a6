"""The labelled segments of whole recordings, as one sample per frame."""

import math
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from kinelens.data.stores.clips import ClipStore
from kinelens.data.windows import subsample_pauses
from kinelens.formats.clips import Clip
from kinelens.media.region import Region

_MIN_IDLE_SECONDS = 0.25  # A shorter interval between two segments is imprecise labelling.


class RecordingStore(ClipStore):
    """Inspects videos like `ClipStore`, but decodes nothing: features need the model's encoder."""

    def __init__(
        self, cache_dir: Path, *, step: float, region: Region | None, infer_frame_size: bool
    ) -> None:
        super().__init__(cache_dir, region=region, infer_frame_size=infer_frame_size)
        self.step = step

    def add_idle_clips(self, clips: list[Clip], idle_label: str) -> list[Clip]:
        """Add the time next to each segment, and an even sample of longer pauses."""
        segments_by_path = defaultdict(list)
        for clip in sorted(clips, key=lambda clip: clip.start):
            segments_by_path[clip.path].append(clip)
        pauses = []
        for path, segments in segments_by_path.items():
            covered_until = 0.0
            for segment in (*segments, replace(segments[-1], start=self._durations[path])):
                if segment.start - covered_until >= _MIN_IDLE_SECONDS:
                    pauses.append(
                        replace(segment, label=idle_label, start=covered_until, end=segment.start)
                    )
                covered_until = max(covered_until, segment.span[1])
        return clips + subsample_pauses(pauses, clips)

    def load(self, clips: list[Clip]) -> tuple[list[Clip], list[str]]:
        self._resolve_region_frame_size(clips)
        return clips, []

    def get_samples(self, clip: Clip) -> list[Clip]:
        """Return the time slices whose centers are in `clip`."""
        first, stop = (math.ceil(time / self.step - 0.5 - 1e-6) for time in clip.span)
        return [
            replace(clip, start=index * self.step, end=(index + 1) * self.step)
            for index in range(first, stop)
        ]
