"""Per-frame analysis: detect and track students, then classify behaviours and expressions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from kinelens.analysis.lesson.camera import Camera, Pose
from kinelens.analysis.lesson.context import apply_context
from kinelens.analysis.lesson.models import CropClassifier, LessonModels
from kinelens.analysis.lesson.rules import Rules
from kinelens.analysis.lesson.tracking import Track, Tracker
from kinelens.analysis.lesson.user_boxes import resolve_regions, validate_seat_rows
from kinelens.analysis.recording.sampling import Sample
from kinelens.detection.boxes import Boxes, as_boxes, compute_sizes, contains_centers
from kinelens.detection.crops import EMPTY, crop_faces, crop_students
from kinelens.detection.finder import Students
from kinelens.errors import InputError
from kinelens.formats.seats import SeatRow
from kinelens.media.frame import Pixels
from kinelens.media.region import Region

# A track is vacant from this probability of `empty`, by whether the detector last matched it.
_EMPTY_THRESHOLD_DETECTED, _EMPTY_THRESHOLD_MISSED = 0.9, 0.5
_MOTION_THRESHOLD = 0.01
_UNIT_BOX = as_boxes([0, 0, 1, 1])


@dataclass(frozen=True)
class Observations:
    """One row per occupied track and sampled frame. Boxes are in source pixels.

    Args:
        track_ids: Indices into `FrameAnalyzer.track_ids`; seat numbers after `assign_seats`.
        behaviours: Probabilities (N, classes), without `empty`.
        is_face_eligible: Whether the face is large enough, and visible or turned away.
        expressions: Probabilities (N, classes), NaN where the face was not classified.
    """

    frame_indices: np.ndarray
    track_ids: np.ndarray
    boxes: Boxes
    heads: Boxes
    behaviours: np.ndarray
    is_face_eligible: np.ndarray
    expressions: np.ndarray

    def __len__(self) -> int:
        return len(self.frame_indices)

    def select_rows(self, indices: np.ndarray) -> Observations:
        return Observations(*(column[indices] for column in vars(self).values()))

    def get_frame_rows(self, frame_index: int) -> np.ndarray:
        return np.arange(*np.searchsorted(self.frame_indices, [frame_index, frame_index + 1]))


class FrameAnalyzer:
    """Analyzes the frames of one recording in order, and accumulates their observations."""

    def __init__(
        self,
        models: LessonModels,
        rules: Rules,
        excluded_regions: Sequence[Region],
        seat_rows: Sequence[SeatRow],
    ) -> None:
        self.behaviour_names = [name for name in models.behaviour.class_names if name != EMPTY]
        self.expression_names = models.expression.class_names if models.expression else []
        rules.validate_classes(self.behaviour_names, self.expression_names)
        self.camera = Camera()
        self.track_ids: dict[Track, int] = {}
        self.view_sizes: dict[int, tuple[int, int]] = {}
        self.excluded_boxes = as_boxes([])  # In normalized coordinates.
        self.detection_count = self.doubtful_count = 0
        self._models, self._rules = models, rules
        self._excluded_regions, self._seat_rows = excluded_regions, seat_rows
        self._trackers: dict[int, Tracker] = {}
        self._view_start_times: dict[int, float] = {}
        self._last_detection: tuple[float, Pose] | None = None
        self._frame_observations: list[Observations] = []
        self._yaws: list[float] = []  # Per observation, if the behaviour model predicts yaw.

    def analyze_frame(self, sample: Sample) -> tuple[Pose, Observations]:
        assert sample.image is not None
        pixels, source_size = sample.image, sample.display_size
        time = (sample.start + sample.end) / 2
        image = Image.fromarray(pixels)
        pose = self.camera.estimate_pose(image)
        if pose.view not in self._trackers:
            self._add_view(pose.view, pixels, source_size)
        tracker = self._trackers[pose.view]
        image_scale, view_scale = image.size * 2, self.view_sizes[pose.view] * 2
        if self._is_detection_due(time, pose):
            self._last_detection = time, pose
            detections = self._models.finder.find(pixels)
            detections = detections.select_rows(~self._is_excluded(detections.heads / image_scale))
            self.detection_count += len(detections)
            if detections.is_doubtful is not None:
                self.doubtful_count += int(detections.is_doubtful.sum())
            boxes = pose.transform_to_view(detections.boxes / image_scale) * view_scale
            heads = pose.transform_to_view(detections.heads / image_scale) * view_scale
            tracker.update_tracks(Students(boxes, heads, detections.face_seen))

        tracks = tracker.select_tracks()
        heads = pose.transform_to_frame(as_boxes([track.head_box for track in tracks]) / view_scale)
        boxes = pose.transform_to_frame(as_boxes([track.body_box for track in tracks]) / view_scale)
        behaviours, yaws, is_occupied = self._classify_behaviours(
            image, heads * image_scale, tracks
        )
        is_occupied &= contains_centers(_UNIT_BOX, heads)[0] & ~self._is_excluded(heads)
        tracks = [tracks[index] for index in np.flatnonzero(is_occupied)]
        tracker.update_occupancy(tracks)
        heads, boxes, behaviours = heads[is_occupied], boxes[is_occupied], behaviours[is_occupied]
        self._yaws += yaws[is_occupied].ravel().tolist()
        track_ids = [self.track_ids.setdefault(track, len(self.track_ids)) for track in tracks]
        observations = Observations(
            np.full(len(tracks), len(self._frame_observations)),
            np.array(track_ids, int),
            boxes.clip(0, 1) * (source_size * 2),
            heads * (source_size * 2),
            behaviours / behaviours.sum(axis=1, keepdims=True),
            *self._classify_expressions(image, heads, source_size, tracks, behaviours),
        )
        self._frame_observations.append(observations)
        return pose, observations

    def collect_observations(self) -> Observations:
        indices, boxes = np.zeros(0, int), as_boxes([])
        behaviours = np.zeros((0, len(self.behaviour_names)), np.float32)
        expressions = np.zeros((0, len(self.expression_names)), np.float32)
        empty_columns = indices, indices, boxes, boxes, behaviours, indices > 0, expressions
        frame_columns = (vars(observations).values() for observations in self._frame_observations)
        columns = map(np.concatenate, zip(empty_columns, *frame_columns, strict=True))
        return self._apply_context(Observations(*columns)) if self._yaws else Observations(*columns)

    def _apply_context(self, observations: Observations) -> Observations:
        behaviours = apply_context(
            observations.behaviours,
            np.array(self._yaws),
            observations.frame_indices,
            observations.track_ids,
            self.behaviour_names,
        )
        # Faces were selected by the earlier behaviours, so some are now averted or unclassified.
        is_averted, expressions = self._is_averted(behaviours), observations.expressions
        is_classified = np.isfinite(expressions).any(axis=1)
        return replace(
            observations,
            behaviours=behaviours,
            is_face_eligible=observations.is_face_eligible & (is_averted | is_classified),
            expressions=np.where(is_averted[:, None], np.nan, expressions),
        )

    def _is_averted(self, behaviours: np.ndarray) -> np.ndarray:
        averted_classes = [*self._rules.head_down, *self._rules.head_turned]
        return np.isin(self.behaviour_names, averted_classes)[behaviours.argmax(axis=1)]

    def _add_view(self, view: int, pixels: Pixels, source_size: tuple[int, int]) -> None:
        if not self.view_sizes:
            self.excluded_boxes = resolve_regions(self._excluded_regions, source_size)
        rows = [row for row in self._seat_rows if row.view == view]
        validate_seat_rows(rows, source_size, pixels, self._models.finder)
        tracks = [Track.from_seat_row(row, source_size) for row in rows]
        self.track_ids |= {track: index for index, track in enumerate(tracks, len(self.track_ids))}
        self.view_sizes[view], self._trackers[view] = source_size, Tracker(view, tracks)

    def _is_excluded(self, heads: Boxes) -> np.ndarray:
        return contains_centers(self.excluded_boxes, heads).any(axis=0)

    def _is_detection_due(self, time: float, pose: Pose) -> bool:
        view_age = time - self._view_start_times.setdefault(pose.view, time)
        if not self._last_detection:
            return True
        last_time, last_pose = self._last_detection
        motion = pose.transform_to_frame(_UNIT_BOX) - last_pose.transform_to_frame(_UNIT_BOX)
        # A new view has a shorter interval, so that one bad frame does not determine its seats.
        interval = min(self._models.finder.every_seconds, view_age / 2)
        has_moved = pose.view != last_pose.view or np.abs(motion).max() > _MOTION_THRESHOLD
        return bool(has_moved or time - last_time >= interval - 1e-6)

    def _classify_behaviours(
        self, image: Image.Image, heads: Boxes, tracks: list[Track]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the probabilities without `empty`, yaws (N, 0 or 1) and each track's occupancy."""
        classifier = self._models.behaviour
        outputs = _classify_crops(classifier, crop_students(image, heads, classifier.size))
        probabilities, yaws = np.hsplit(outputs, [len(classifier.class_names)])
        is_detected = np.array([track.is_detected for track in tracks], bool)
        is_empty_class = np.array(classifier.class_names) == EMPTY
        if not is_empty_class.any():
            return probabilities, yaws, is_detected
        thresholds = np.where(is_detected, _EMPTY_THRESHOLD_DETECTED, _EMPTY_THRESHOLD_MISSED)
        is_occupied = probabilities[:, is_empty_class].sum(axis=1) < thresholds
        return probabilities[:, ~is_empty_class], yaws, is_occupied

    def _classify_expressions(
        self,
        image: Image.Image,
        heads: Boxes,
        source_size: tuple[int, int],
        tracks: list[Track],
        behaviours: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the columns `is_face_eligible` and `expressions`. `heads` are normalized."""
        classifier, rules = self._models.expression, self._rules
        expressions = np.full((len(heads), len(self.expression_names)), np.nan, np.float32)
        if classifier is None:
            return np.zeros(len(heads), bool), expressions
        is_averted = self._is_averted(behaviours)
        is_eligible = compute_sizes(heads * (source_size * 2)) >= rules.least_face_pixels
        is_eligible &= is_averted | np.array([track.is_face_visible for track in tracks], bool)
        mask = is_eligible & ~is_averted
        crops = crop_faces(image, heads[mask] * (image.size * 2), classifier.size)
        if classifier.detect_faces and len(crops):  # A detector's face score can pass mere hair.
            has_face = is_eligible[mask] = classifier.detect_faces(crops)
            mask, crops = mask & is_eligible, crops[has_face]
        expressions[mask] = _classify_crops(classifier, crops)
        return is_eligible, expressions


def _classify_crops(classifier: CropClassifier, crops: Pixels) -> np.ndarray:
    if not len(crops):
        return np.zeros((0, len(classifier.class_names)), np.float32)
    probabilities = classifier.predict(crops)
    if not np.isfinite(probabilities).all():
        classes = ", ".join(classifier.class_names)
        raise InputError(f"The classifier of {classes} returned NaN: its training diverged.")
    return probabilities
