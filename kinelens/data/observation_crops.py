"""Turning a corrected observations sheet or a labelled spot check into labelled crops."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from kinelens.console import create_progress_bar
from kinelens.data.stores.images import CropStore
from kinelens.detection.boxes import Boxes, as_boxes, estimate_head_boxes, match_boxes
from kinelens.detection.crops import crop_students
from kinelens.detection.finder import Finder
from kinelens.errors import InputError, raise_problems
from kinelens.formats.class_names import CLASS_SPELLINGS, UNCLEAR, resolve_class_name
from kinelens.formats.clips import Clip
from kinelens.formats.crop_sheet import CANDIDATE_SEPARATOR
from kinelens.formats.observations import ObservationRow, read_observation_sheet
from kinelens.formats.seats import Edges
from kinelens.media.clips import read_frames_at
from kinelens.media.files import IMAGES, compute_fingerprint
from kinelens.media.frame import restore_half_width
from kinelens.media.images import UnreadableImage, read_rgb
from kinelens.media.video import UnreadableVideo

logger = logging.getLogger(__name__)

MIN_LABEL_COUNT = 20
_HEAD_DOWN, _HEAD_DOWN_CLASSES = "head_down", ("reading", "writing")
_TIME_ROUNDING_SECONDS = 0.001
_MAX_FRAME_AGE_SECONDS = 2.0


def compute_observation_id(time: float, edges: Edges) -> float:
    """Return the decimal digits of the time in centiseconds, then of the box's left and top.

    It is the `start` of the observation's clip, and so identifies it in a checkpoint's
    `trained_on`, whichever sheet lists it.
    """
    left, top = (max(round(edge), 0) for edge in edges[:2])
    return float(round(time * 100) * 10**8 + left * 10**4 + top)


def read_labelled_rows(
    sheet: Path, class_names: Sequence[str], map_label: Callable[[str], str]
) -> list[tuple[ObservationRow, str]]:
    """Return the rows that a person checked, each with its class or its partial label.

    Args:
        class_names: The valid labels. If empty, the documented classes.
        map_label: Applied to a label before it is validated.
    """
    choices = list(class_names or CLASS_SPELLINGS)
    aliases = {UNCLEAR: ""}
    if _HEAD_DOWN not in class_names and set(_HEAD_DOWN_CLASSES) <= set(class_names):
        aliases[_HEAD_DOWN] = CANDIDATE_SEPARATOR.join(_HEAD_DOWN_CLASSES)

    @cache
    def resolve_label(text: str) -> str | None:
        name = text and resolve_class_name(map_label(text), [*choices, *aliases])
        return None if name is None else aliases.get(name, name)

    rows = read_observation_sheet(sheet)
    raise_problems(
        f"{sheet} has behaviours that are not among {', '.join(choices)}:",
        [f"{r.location}: '{r.behaviour}'" for r in rows if resolve_label(r.behaviour) is None],
        "Correct them, map them with --data.label_map, or list every class in --data.class_names.",
    )
    # Only a correction shows that a frame was checked. The others hold the model's own guesses.
    checked_frames = {
        (row.path, row.time)
        for row in rows
        if resolve_label(row.behaviour) != resolve_label(row.prediction)
    }
    labelled_rows, skipped_counts = [], defaultdict[str, int](int)
    for row in rows:
        if not row.behaviour:
            skipped_counts["not labelled"] += 1
        elif not (label := resolve_label(row.behaviour)):
            skipped_counts[f"labelled {UNCLEAR}"] += 1
        elif (row.path, row.time) not in checked_frames:
            skipped_counts["in frames with no correction"] += 1
        elif not row.edges:
            skipped_counts["without a box"] += 1
        else:
            labelled_rows.append((row, label))
    skipped_text = ", ".join(f"{count} {cause}" for cause, count in skipped_counts.items())
    if len(labelled_rows) < MIN_LABEL_COUNT:
        raise InputError(
            f"{sheet} has {len(labelled_rows)} checked rows; at least {MIN_LABEL_COUNT} are needed."
            + (f" Skipped rows: {skipped_text}." if skipped_text else "")
        )
    if skipped_text:
        logger.warning(f"{sheet.name}: using {len(labelled_rows)} rows. Skipped: {skipped_text}.")
    return labelled_rows


@dataclass(kw_only=True)
class ObservationCropExtractor:
    """Adds the crops of observations to `store`, from the recordings that their rows name.

    Args:
        finder: Locates the head in a row that has no head box.
    """

    finder: Finder | None
    store: CropStore

    def extract_clips(self, labelled_rows: Sequence[tuple[ObservationRow, str]]) -> list[Clip]:
        clips = []
        frames: dict[Path, dict[float, list[tuple[ObservationRow, Clip]]]] = {}
        for row, label in labelled_rows:
            assert row.edges
            start = compute_observation_id(row.time, row.edges)
            clips.append(Clip(row.path, label, start, start + 1, location=row.location))
            frames.setdefault(row.path, {}).setdefault(row.time, []).append((row, clips[-1]))
        with create_progress_bar("Reading frames", sum(map(len, frames.values())), "frame") as bar:
            for path, rows_by_time in frames.items():
                times = sorted(rows_by_time)
                try:
                    for time, image in zip(times, _read_images(path, times), strict=True):
                        self._add_crops(image, rows_by_time[time])
                        bar.update()
                except (UnreadableImage, UnreadableVideo) as error:
                    cause = getattr(error, "cause", error)
                    raise InputError(f"{rows_by_time[times[0]][0][1]}: {cause}") from None
                self.store.fingerprints[path] = compute_fingerprint(path)
        return clips

    def _add_crops(
        self, image: Image.Image | None, frame_rows: Sequence[tuple[ObservationRow, Clip]]
    ) -> None:
        rows, clips = zip(*frame_rows, strict=True)
        if image is None:
            raise InputError(f"{clips[0]} has no intact frame at {rows[0].time:g} s.")
        for row in rows:
            if row.edges[0] >= image.width or row.edges[1] >= image.height:
                raise InputError(
                    f"{row.location}: the box is outside the {image.width}×{image.height} frame."
                )
        crops = crop_students(image, self._locate_heads(image, rows), self.store.size)
        for clip, crop in zip(clips, crops, strict=True):
            self.store.add_crop(clip, crop)

    def _locate_heads(self, image: Image.Image, rows: Sequence[ObservationRow]) -> Boxes:
        boxes = as_boxes([row.edges for row in rows])
        heads = estimate_head_boxes(boxes)
        if self.finder and not all(row.head_edges for row in rows):
            students = self.finder.find(np.asarray(image))
            for row_index, student_index in match_boxes(boxes, students.boxes).items():
                heads[row_index] = students.heads[student_index]
        return as_boxes([row.head_edges or head for row, head in zip(rows, heads, strict=True)])


def _read_images(path: Path, times: Sequence[float]) -> Iterator[Image.Image | None]:
    """Yield the frame at each of `times` in its display size, or None if it is missing."""
    if IMAGES.includes(path):
        image = read_rgb(path)
        yield from [image.resize(restore_half_width(*image.size))] * len(times)
        return
    frames = read_frames_at(path, [time + _TIME_ROUNDING_SECONDS for time in times])
    for time, frame in zip(times, frames, strict=True):
        if frame is None or abs(frame.time - time) > _MAX_FRAME_AGE_SECONDS:
            yield None
        else:
            yield Image.fromarray(frame.to_rgb(*frame.display_size))
