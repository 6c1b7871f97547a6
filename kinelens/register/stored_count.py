"""The model's count of one hole and its thumbnails, so that a review needs no model or footage."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np

from kinelens.analysis.recording.model import (
    Gap,
    Recording,
    ScoredSegment,
    SourceFile,
    Span,
    StepLimits,
)
from kinelens.analysis.recording.thumbnails import MIN_INTERVAL_SECONDS, Thumbnails
from kinelens.analysis.rods.count import Rod, RodCount
from kinelens.formats.archive import load_archive, save_archive

COUNT_FILE_NAME, THUMBNAIL_FILE_NAME = "count.npz", "thumbnails.npz"
_CLASSES = RodCount, Rod, Recording, SourceFile, ScoredSegment, Gap, Span, StepLimits
# Besides those of the steps and gaps. They illustrate the overview and the rods added in review.
_MAX_REGULAR_THUMBNAILS = 400


def save_count(directory: Path, count: RodCount, thumbnails: Thumbnails) -> None:
    save_archive(directory / COUNT_FILE_NAME, count)
    save_archive(directory / THUMBNAIL_FILE_NAME, _select_thumbnails(count, thumbnails))


def load_count(directory: Path) -> RodCount:
    return load_archive(directory / COUNT_FILE_NAME, _CLASSES, "Count the hole again.")


@contextmanager
def open_thumbnails(directory: Path) -> Iterator[Thumbnails]:
    advice = f"Delete {COUNT_FILE_NAME} beside it, and count the hole again."
    with Thumbnails() as thumbnails:
        for time, jpeg in load_archive(directory / THUMBNAIL_FILE_NAME, (), advice):
            thumbnails.add_jpeg(time, jpeg)
        yield thumbnails


def _select_thumbnails(count: RodCount, thumbnails: Thumbnails) -> list[tuple[float, bytes]]:
    seconds = count.recording.seconds
    slot_count = min(_MAX_REGULAR_THUMBNAILS, int(seconds / MIN_INTERVAL_SECONDS) + 1)
    steps = [step for rod in count.rods for step in rod.steps.values()]
    intervals = [
        *pairwise(np.linspace(0, seconds, slot_count + 1).tolist()),
        *((step.start, step.end) for step in steps),
        *((gap.start, gap.end) for gap in count.recording.gaps),
    ]
    jpegs = {(start + end) / 2: thumbnails.read_jpeg(start, end) for start, end in intervals}
    return sorted((time, jpeg) for time, jpeg in jpegs.items() if jpeg)
