"""Crops of a lesson's students, grouped by predicted class for a user to correct."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from kinelens.analysis.lesson.assessment import Lesson
from kinelens.analysis.lesson.footage import DEFAULT_STEP_SECONDS, estimate_footage_seconds
from kinelens.analysis.lesson.frame_analyzer import Observations
from kinelens.analysis.lesson.snapshots import encode_jpeg
from kinelens.analysis.recording.model import TimeRange
from kinelens.analysis.recording.sampling import Sample
from kinelens.detection.boxes import Boxes
from kinelens.detection.crops import EMPTY, crop_faces, crop_students, sample_background_boxes
from kinelens.errors import InputError
from kinelens.media.files import compute_fingerprint

_CROP_SIZE = 160
_FRAME_COUNT = 60  # With 30 students, about an hour of labelling.
_MIN_GROUP_COUNT = 3  # One for each split.


def choose_crop_step(files: Sequence[Path], time_range: TimeRange) -> float | None:
    seconds = estimate_footage_seconds(files, time_range)
    step = min((seconds or 0.0) / _FRAME_COUNT, 600)
    return step if step > DEFAULT_STEP_SECONDS else None


class CropCollector:
    """Buffers a crop of every observation, because seats are assigned after the last frame."""

    def __init__(self, is_face_mode: bool) -> None:
        self._is_face_mode = is_face_mode
        self._student_crops: list[dict[bytes, bytes]] = []  # Per frame, keyed by head box.
        self._background_crops: list[list[bytes]] = []

    def add_frame(self, sample: Sample, observations: Observations) -> None:
        assert sample.image is not None
        image, heads = Image.fromarray(sample.image), observations.heads
        scale = np.divide(image.size * 2, sample.display_size * 2)
        crop_heads = crop_faces if self._is_face_mode else crop_students

        def encode_crops(boxes: Boxes) -> list[bytes]:
            crops = crop_heads(image, boxes * scale, _CROP_SIZE)
            return [encode_jpeg(Image.fromarray(crop), _CROP_SIZE) for crop in crops]

        seed = str(len(self._student_crops))
        background = sample_background_boxes(observations.boxes, heads, sample.display_size, seed)
        self._student_crops.append(dict(zip(map(bytes, heads), encode_crops(heads), strict=True)))
        self._background_crops.append([] if self._is_face_mode else encode_crops(background[:2]))

    def write_crops(self, lesson: Lesson, directory: Path) -> dict[str, int]:
        """Write one subdirectory per class, and return each one's crop count.

        `_gN_` in a file name is its split group: the recording or, with too few, the seat.
        """
        observations, paths = lesson.observations, [file.path for file in lesson.recording.files]
        labels = lesson.expressions if self._is_face_mode else lesson.behaviours
        if not any(labels):
            target = "face of sufficient size" if self._is_face_mode else "seated student"
            raise InputError(f"{paths[0]}: no {target} was detected.")
        file_ids = {path: int(compute_fingerprint(path)[:6], 16) for path in paths}
        frame_indices = np.unique(observations.frame_indices).tolist()
        file_count = len({lesson.frames[index].path for index in frame_indices})
        names = lesson.expression_names if self._is_face_mode else [*lesson.behaviour_names, EMPTY]
        for name in names:
            (directory / name).mkdir(parents=True)

        def write_crop(label: str, prefix: str, frame_index: int, seat: int, jpeg: bytes) -> None:
            frame = lesson.frames[frame_index]
            seat_group = f"{file_ids[paths[0]]}{seat:03}"
            group = seat_group if file_count < _MIN_GROUP_COUNT else file_ids[frame.path]
            (directory / label / f"{prefix}_g{group}_{frame.time:08.1f}s.jpg").write_bytes(jpeg)

        columns = observations.frame_indices, observations.track_ids, observations.heads
        for label, frame_index, seat, head in zip(labels.tolist(), *columns, strict=True):
            if label:
                jpeg = self._student_crops[frame_index][bytes(head)]
                write_crop(label, f"seat{seat:03}", frame_index, seat, jpeg)
        for frame_index in frame_indices:
            for index, jpeg in enumerate(self._background_crops[frame_index]):
                seat = lesson.seats[(2 * frame_index + index) % len(lesson.seats)].number
                write_crop(EMPTY, f"background{index}", frame_index, seat, jpeg)
        return {name: len(list((directory / name).iterdir())) for name in names}
