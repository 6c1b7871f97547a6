"""Long recordings spliced from labelled clips, with their ground truth."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kinelens.formats.clips import read_clip_sheet
from kinelens.formats.table import write_table
from kinelens.media.frame import Pixels
from kinelens.media.video import Video
from kinelens.media.writing import write_video

FRAME_RATE = 25
WIDTH, HEIGHT = 160, 120


@dataclass(frozen=True)
class Segment:
    """A clip played at `speed` and truncated to `max_seconds`. Black if `clip_path` is None."""

    label: str
    clip_path: Path | None
    speed: float = 1.0
    max_seconds: float = 60.0


class ClipSampler:
    """Samples one split's clips by class, without replacement until a class is exhausted."""

    def __init__(self, sheet: Path, split: str, seed: int) -> None:
        self.rng = random.Random(seed)
        self._paths: dict[str, list[Path]] = defaultdict(list)
        for clip in read_clip_sheet(sheet):
            if clip.split == split:
                self._paths[clip.label].append(clip.path)
        self._remaining_paths: dict[str, list[Path]] = defaultdict(list)

    @property
    def labels(self) -> list[str]:
        return sorted(self._paths)

    def sample_segment(self, label: str, max_seconds: float = 60.0) -> Segment:
        """Return the next clip of class `label`, at a speed between 0.7 and 1.4."""
        remaining_paths = self._remaining_paths[label]
        if not remaining_paths:
            remaining_paths += self.rng.sample(self._paths[label], len(self._paths[label]))
        return Segment(label, remaining_paths.pop(), 1.4 ** self.rng.uniform(-1, 1), max_seconds)


def write_recording(directory: Path, segments_by_file: Sequence[Sequence[Segment]]) -> list[Path]:
    """Write part1.mp4, part2.mp4, … and truth.csv, unless truth.csv already exists."""
    paths = [directory / f"part{index + 1}.mp4" for index in range(len(segments_by_file))]
    if (directory / "truth.csv").is_file():
        return paths
    truth_rows: list[tuple[str, str, float, float]] = []

    def generate_frames(file_name: str, segments: Sequence[Segment]) -> Iterator[Pixels]:
        end = 0
        for segment in segments:
            frames = _read_frames(segment)
            start, end = end, end + len(frames)
            if segment.clip_path:
                truth_rows.append((file_name, segment.label, start / FRAME_RATE, end / FRAME_RATE))
            yield from frames

    for path, segments in zip(paths, segments_by_file, strict=True):
        write_video(path, generate_frames(path.name, segments), FRAME_RATE, crf="23")
    write_table(directory / "truth.csv", ("path", "label", "start", "end"), truth_rows)
    return paths


def _read_frames(segment: Segment) -> list[Pixels]:
    max_frame_count = round(segment.max_seconds * FRAME_RATE)
    if segment.clip_path is None:
        return [np.zeros((HEIGHT, WIDTH, 3), np.uint8)] * max_frame_count
    with Video(segment.clip_path, threads=1) as video:
        frames = [frame.to_rgb(WIDTH, HEIGHT) for frame in video.read_frames()]
    indices = np.arange(0, len(frames) - 1, segment.speed)[:max_frame_count]
    return [frames[int(index)] for index in indices]
